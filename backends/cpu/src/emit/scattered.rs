//! Accesses at unrelated addresses, written out for each lane with no loop and no branch.

use anygpu_compiler::ir::{self, Address, Bound, Type};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::address::{Detour, Origin};
use super::per_lane::Access;
use super::simd::{Simd, Vectors};
use super::{Emitter, FLAGS};

/// Each lane's address, made safe to read: a lane that fails its check has element zero.
pub(super) struct Places {
    origin: Origin,
    element_bytes: u32,
    /// The stack row and the stride of each index that is not in the origin's base already.
    rows: Vec<(Value, u64)>,
    /// The lanes that passed, where there is a check.
    pub(super) inside: Option<Vectors>,
}

impl Places {
    /// An address and an offset.
    pub(super) fn of(&self, simd: &mut Simd<'_>, lane: u32) -> (Value, i32) {
        let place = self.rows.iter().fold(self.origin.base, |place, &(row, stride)| {
            let index = simd.ins().uload32(FLAGS, row, 4 * lane as i32);
            let bytes = simd.scale(index, stride);
            simd.ins().iadd(place, bytes)
        });
        let own = if self.origin.is_private { lane * self.element_bytes } else { 0 };
        (place, self.origin.offset + own as i32)
    }
}

impl Emitter<'_> {
    /// To pass its check, a lane needs `reach` more elements after its own.
    pub(super) fn places(&mut self, address: &Address, ty: Type, reach: u32) -> Places {
        let (mut origin, mut rows, mut inside) = (self.origin(address), Vec::new(), None);
        for index in &address.indices {
            let stride = u64::from(index.stride) * origin.spread;
            if self.shape(index.value).is_uniform() && !matches!(index.bound, Bound::Checked(_)) {
                let first = self.first_lane(index.value);
                let bounded = self.bound_scalar(first, index.bound, &mut Detour::default());
                origin.base = self.simd.element(origin.base, bounded, stride);
            } else {
                let (indices, passed) = self.bound_vectors(index, reach);
                let row = self.simd.stack_row(rows.len());
                self.simd.store_vectors(&indices, row, 0);
                rows.push((row, stride));
                inside = inside.or(passed);
            }
        }
        Places { origin, element_bytes: ty.bytes(), rows, inside }
    }

    /// A lane that fails its check drops what it read.
    pub(super) fn gather(&mut self, address: &Address, ty: Type) -> Vectors {
        let places = self.places(address, ty, 0);
        let words = self.simd.load_lanes(ty, |simd, lane| places.of(simd, lane));
        let Some(inside) = places.inside else { return words };
        let inside = if ty.is_wide() { self.simd.spread(&inside) } else { inside };
        self.simd.each_of(self.simd.vector_type(ty), |simd, at| {
            let inside = simd.cast(simd.vector_type(ty), inside[at]);
            simd.ins().band(words[at], inside)
        })
    }

    /// Calls `access` for each lane, as [`Self::for_each_lane`] does but for its results. Where
    /// some lane is idle or out of bounds, it leaves the work to that loop.
    pub(super) fn scatter(
        &mut self,
        (address, ty): (&Address, Type),
        operands: &[ir::Value],
        access: impl Access,
    ) {
        if self.is_serial || self.plan.is_large {
            self.for_each_lane((address, ty), operands, false, access);
            return;
        }
        let mut uneven = Detour::default();
        self.require_every_lane(&mut uneven);
        let places = self.places(address, ty, 0);
        if let Some(inside) = &places.inside {
            let inside = self.simd.pack(inside);
            let is_all = self.simd.is_every_lane(inside);
            self.require(is_all, &mut uneven);
        }
        let sources = self.sources(operands.iter().copied(), places.rows.len());
        for lane in 0..self.plan.gang.lanes {
            let operands: Vectors = sources.iter().map(|it| it.of(&mut self.simd, lane)).collect();
            let (base, offset) = places.of(&mut self.simd, lane);
            let place = self.simd.ins().iadd_imm_s(base, i64::from(offset));
            access(&mut self.simd, place, &operands);
        }
        self.rejoin(uneven, |this| _ = this.for_each_lane((address, ty), operands, false, access));
    }
}
