//! 64-bit lanes. They take twice as many vectors, so what mixes widths must regroup its lanes.

use anygpu_compiler::ir::{Type, UnaryOp};
use cranelift_codegen::ir::{self as cl, InstBuilder, Value, types};

use super::simd::{Simd, Vectors};

impl Simd<'_> {
    /// Each 32-bit lane in both words of a 64-bit one. A mask stays a mask.
    pub(super) fn spread(&mut self, vectors: &[Value]) -> Vectors {
        let halves = vectors.iter().flat_map(|&vector| [(vector, 0), (vector, 2)]);
        let spread =
            |(vector, first)| self.pick_words(vector, vector, [first, first, first + 1, first + 1]);
        halves.map(spread).collect()
    }

    /// `a` in the lanes where `mask` is true, and `b` in the others, at either width.
    pub(super) fn blend_all(&mut self, mask: &[Value], a: &[Value], b: &[Value]) -> Vectors {
        let mask = if mask.len() < a.len() { self.spread(mask) } else { mask.into() };
        (0..a.len()).map(|at| self.blend(mask[at], a[at], b[at])).collect()
    }

    /// As [`Self::blend_all`], with these bits in the other lanes.
    pub(super) fn keep_lanes(&mut self, mask: &[Value], vectors: &[Value], bits: u64) -> Vectors {
        let ty = self.type_of(vectors[0]);
        let others = vec![self.constant(ty, bits); vectors.len()];
        self.blend_all(mask, vectors, &others)
    }

    /// The low word of each 64-bit lane.
    pub(super) fn low_words(&mut self, vectors: &[Value]) -> Vectors {
        vectors.chunks(2).map(|pair| self.pick_words(pair[0], pair[1], [0, 2, 4, 6])).collect()
    }

    /// A conversion to or from a 64-bit type that changes more than the meaning of the bits.
    pub(super) fn convert_wide(&mut self, op: UnaryOp, to: Type, from: &[Value]) -> Vectors {
        let halves = from.iter().flat_map(|&vector| [(vector, false), (vector, true)]);
        match op {
            UnaryOp::Wrap => self.low_words(from),
            UnaryOp::SExtend | UnaryOp::UExtend => halves
                .map(|(vector, upper)| match (op == UnaryOp::SExtend, upper) {
                    (true, false) => self.ins().swiden_low(vector),
                    (true, true) => self.ins().swiden_high(vector),
                    (false, false) => self.ins().uwiden_low(vector),
                    (false, true) => self.ins().uwiden_high(vector),
                })
                .collect(),
            UnaryOp::FToF(Type::F64) => halves
                .map(|(vector, upper)| {
                    let low =
                        if upper { self.pick_words(vector, vector, [2, 3, 2, 3]) } else { vector };
                    let low = self.cast(types::F32X4, low);
                    self.ins().fvpromote_low(low)
                })
                .collect(),
            UnaryOp::FToF(_) => from
                .chunks(2)
                .map(|pair| {
                    let [low, high] = [pair[0], pair[1]].map(|it| self.ins().fvdemote(it));
                    let joined = self.pick_words(low, high, [0, 1, 4, 5]);
                    self.cast(types::F32X4, joined)
                })
                .collect(),
            _ => {
                let lanes: Vec<_> =
                    self.scalars(from).into_iter().map(|x| self.unary(op, x)).collect();
                self.vectors_of(self.vector_type(to), &lanes)
            }
        }
    }

    /// Each lane by itself.
    pub(super) fn scalars(&mut self, vectors: &[Value]) -> Vec<Value> {
        let count = self.type_of(vectors[0]).lane_count() as u8;
        let lanes = vectors.iter().flat_map(|&vector| (0..count).map(move |lane| (vector, lane)));
        lanes.map(|(vector, lane)| self.ins().extractlane(vector, lane)).collect()
    }

    /// The inverse of [`Self::scalars`].
    pub(super) fn vectors_of(&mut self, ty: cl::Type, scalars: &[Value]) -> Vectors {
        let join = |lanes: &[Value]| {
            let first = self.ins().scalar_to_vector(ty, lanes[0]);
            let others = (1..).zip(&lanes[1..]);
            others
                .fold(first, |vector, (lane, &scalar)| self.ins().insertlane(vector, scalar, lane))
        };
        scalars.chunks(ty.lane_count() as usize).map(join).collect()
    }
}
