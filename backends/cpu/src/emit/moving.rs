//! Scalars and vectors to and from memory. An `F16` has two bytes there, and four in a lane.

use anygpu_compiler::ir::Type;
use cranelift_codegen::ir::{self as cl, InstBuilder, StackSlotData, StackSlotKind, Value, types};

use super::simd::{Simd, Vectors, lane_type};
use super::{FLAGS, POINTER};

/// The integer that holds a lane's bits.
pub(super) fn bits_type(ty: Type) -> cl::Type {
    if ty.is_wide() { types::I64 } else { types::I32 }
}

impl Simd<'_> {
    /// The address of room for a value in each lane, on the stack. Each use takes rows from 0.
    pub(super) fn stack_row(&mut self, row: usize) -> Value {
        while self.stack_rows.len() <= row {
            let slot = self.new_slot();
            self.stack_rows.push(slot);
        }
        let slot = self.stack_rows[row];
        self.ins().stack_addr(POINTER, slot, 0)
    }

    /// As [`Self::stack_row`], for one that no other use takes.
    pub(super) fn new_row(&mut self) -> Value {
        let slot = self.new_slot();
        self.ins().stack_addr(POINTER, slot, 0)
    }

    fn new_slot(&mut self) -> cl::StackSlot {
        let (bytes, alignment) =
            (self.gang.lanes * Type::I64.bytes(), self.gang.width.bytes().ilog2() as u8);
        self.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            bytes,
            alignment,
        ))
    }

    /// One `ty`, as a `held`, which is as wide as its lane.
    pub(super) fn load_scalar(
        &mut self,
        ty: Type,
        held: cl::Type,
        base: Value,
        offset: i32,
    ) -> Value {
        match ty {
            Type::F16 => self.ins().uload16(types::I32, FLAGS, base, offset),
            _ => self.ins().load(held, FLAGS, base, offset),
        }
    }

    pub(super) fn store_scalar(&mut self, ty: Type, scalar: Value, base: Value, offset: i32) {
        match ty {
            Type::F16 => self.ins().istore16(FLAGS, scalar, base, offset),
            _ => self.ins().store(FLAGS, scalar, base, offset),
        };
    }

    /// A whole gang's vectors, as [`Self::store_vectors`] left them.
    pub(super) fn load_vectors(&mut self, ty: cl::Type, base: Value, offset: i32) -> Vectors {
        self.each_of(ty, |simd, vector| {
            let offset = offset + simd.vector_offset(vector);
            simd.ins().load(ty, FLAGS, base, offset)
        })
    }

    pub(super) fn store_vectors(&mut self, vectors: &[Value], base: Value, offset: i32) {
        for (vector, &value) in vectors.iter().enumerate() {
            let offset = offset + self.vector_offset(vector);
            self.ins().store(FLAGS, value, base, offset);
        }
    }

    /// A `ty` for each lane, `lane_bytes` apart.
    pub(super) fn load_spaced(
        &mut self,
        ty: Type,
        first: Value,
        offset: i32,
        lane_bytes: i32,
    ) -> Vectors {
        match ty {
            _ if lane_bytes == 0 => {
                let shared = self.load_scalar(ty, lane_type(ty), first, offset);
                let splat = self.splat(shared);
                self.ramp(splat, 0)
            }
            _ if lane_bytes != ty.bytes() as i32 => {
                self.load_lanes(ty, |_, lane| (first, offset + lane as i32 * lane_bytes))
            }
            Type::F16 => self.each(|simd, vector| {
                let offset = offset + simd.vector_offset(vector) / 2;
                simd.ins().uload16x4(FLAGS, first, offset)
            }),
            _ => self.load_vectors(self.vector_type(ty), first, offset),
        }
    }

    pub(super) fn store_spaced(
        &mut self,
        ty: Type,
        vectors: &[Value],
        first: Value,
        offset: i32,
        lane_bytes: i32,
    ) {
        match ty {
            _ if lane_bytes != ty.bytes() as i32 => {
                let vectors: Vectors =
                    vectors.iter().map(|&it| self.cast(self.carrier(ty), it)).collect();
                for (lane, scalar) in (0..).zip(self.scalars(&vectors)) {
                    self.store_scalar(ty, scalar, first, offset + lane * lane_bytes);
                }
            }
            Type::F16 => {
                for (vector, &words) in vectors.iter().enumerate() {
                    let halves = self.ins().unarrow(words, words);
                    let halves = self.cast(types::F64X2, halves);
                    let halves = self.ins().extractlane(halves, 0);
                    let offset = offset + self.vector_offset(vector) / 2;
                    self.ins().store(FLAGS, halves, first, offset);
                }
            }
            _ => self.store_vectors(vectors, first, offset),
        }
    }

    /// Vectors of the scalars at `place(lane)`, which is an address and an offset.
    pub(super) fn load_lanes(
        &mut self,
        ty: Type,
        mut place: impl FnMut(&mut Self, u32) -> (Value, i32),
    ) -> Vectors {
        let carrier = self.carrier(ty);
        let count = carrier.lane_count();
        self.each_of(carrier, |simd, vector| {
            let mut load = |simd: &mut Self, lane| {
                let (base, offset) = place(simd, vector as u32 * count + lane);
                simd.load_scalar(ty, carrier.lane_type(), base, offset)
            };
            let first = load(simd, 0);
            let mut gathered = simd.ins().scalar_to_vector(carrier, first);
            for lane in 1..count {
                let scalar = load(simd, lane);
                gathered = simd.ins().insertlane(gathered, scalar, lane as u8);
            }
            simd.cast(simd.vector_type(ty), gathered)
        })
    }

    /// The vector that single lanes are moved in. As floats, they skip the integer registers.
    fn carrier(&self, ty: Type) -> cl::Type {
        self.filled_with(match ty.bytes() {
            2 => types::I32,
            4 => types::F32,
            _ => types::F64,
        })
    }

    pub(super) fn vector_offset(&self, vector: usize) -> i32 {
        vector as i32 * self.gang.width.bytes() as i32
    }
}
