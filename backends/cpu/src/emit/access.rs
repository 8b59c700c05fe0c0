//! Loads and stores. Linear addresses get one bounds check for the gang, and then whole vectors.

use anygpu_compiler::ir::{self, Address, Bound, Space, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::address::Detour;
use super::lanes::{Holder, Lanes};
use super::simd::{Vectors, vector_type};
use super::{Emitter, FLAGS};
use crate::plan::Shape;

impl Emitter<'_> {
    pub(super) fn load(&mut self, address: &Address, ty: Type, shape: Shape) -> Lanes {
        let mut parts = match self.lane_bytes(address, ty) {
            _ if shape.is_uniform() => self.load_uniform(address, ty),
            Some(lane_bytes) => self.load_linear(address, ty, lane_bytes),
            None => self.gather(address, ty),
        };
        if ty == Type::Bool {
            for part in &mut parts {
                let ty = self.simd.type_of(*part);
                let zero = self.simd.constant(ty, 0);
                *part = self.simd.ins().icmp(IntCC::NotEqual, *part, zero);
            }
        }
        if shape.is_uniform() {
            Lanes::linear(&mut self.simd, parts[0])
        } else {
            Lanes::Vectors(parts)
        }
    }

    fn load_uniform(&mut self, address: &Address, ty: Type) -> Vectors {
        let (origin, mut outside) = (self.origin(address), Detour::default());
        let result = Holder::new(&mut self.simd, (vector_type(ty).lane_type(), 1));
        let place = self.first_address(address, origin, &mut outside);
        let word = self.simd.load_scalar(ty, result.ty, place, origin.offset);
        result.set(&mut self.simd, &[word]);
        self.rejoin(outside, |this| result.clear(&mut this.simd));
        result.finish(&mut self.simd)
    }

    /// Idle lanes load too, which is harmless once they are known to be in bounds.
    fn load_linear(&mut self, address: &Address, ty: Type, lane_bytes: i32) -> Vectors {
        let (origin, mut uneven) = (self.origin(address), Detour::default());
        let storage = (vector_type(ty), self.simd.count_of(vector_type(ty)));
        let result = Holder::new(&mut self.simd, storage);
        let first = self.first_address(address, origin, &mut uneven);
        let vectors = self.simd.load_spaced(ty, first, origin.offset, lane_bytes);
        result.set(&mut self.simd, &vectors);
        self.rejoin(uneven, |this| {
            let vectors = this.load_each(address, ty);
            result.set(&mut this.simd, &vectors);
        });
        result.finish(&mut self.simd)
    }

    /// Without a branch: a lane that fails its check reads element zero, and drops what it read.
    fn gather(&mut self, address: &Address, ty: Type) -> Vectors {
        let origin = self.origin(address);
        let (mut base, mut rows, mut inside) = (origin.base, Vec::new(), None);
        for index in &address.indices {
            let stride = u64::from(index.stride) * origin.spread;
            if self.shape(index.value).is_uniform() && !matches!(index.bound, Bound::Checked(_)) {
                let first = self.first_lane(index.value);
                let bounded = self.bound_scalar(first, index.bound, &mut Detour::default());
                base = self.simd.element(base, bounded, stride);
            } else {
                let (indices, passed) = self.bound_vectors(index);
                let row = self.simd.stack_row(rows.len());
                self.simd.store_vectors(&indices, row, 0);
                rows.push((row, stride));
                inside = inside.or(passed);
            }
        }
        let words = self.simd.load_lanes(ty, |simd, lane| {
            let word = 4 * lane as i32;
            let place = rows.iter().fold(base, |place, &(row, stride)| {
                let index = simd.ins().uload32(FLAGS, row, word);
                let bytes = simd.scale(index, stride);
                simd.ins().iadd(place, bytes)
            });
            (place, origin.offset + if origin.is_private { (lane * ty.bytes()) as i32 } else { 0 })
        });
        let Some(inside) = inside else { return words };
        let inside = if ty.is_wide() { self.simd.spread(&inside) } else { inside };
        self.simd.each_of(vector_type(ty), |simd, at| {
            let inside = simd.cast(vector_type(ty), inside[at]);
            simd.ins().band(words[at], inside)
        })
    }

    pub(super) fn store(&mut self, address: &Address, value: ir::Value) {
        let ty = self.function.ty(value);
        let Some(lane_bytes) = self.lane_bytes(address, ty) else {
            return self.store_each(address, value);
        };
        let (origin, mut uneven) = (self.origin(address), Detour::default());
        let first = self.first_address(address, origin, &mut uneven);
        let is_own =
            matches!(self.function.memory(address.memory).space, Space::Workgroup | Space::Private);
        if lane_bytes == 0 && self.shape(value).is_uniform() && ty != Type::Bool {
            let word = self.first_lane(value);
            self.simd.store_scalar(ty, word, first, origin.offset);
        } else if lane_bytes == ty.bytes() as i32 && is_own {
            self.store_blended(value, first, origin.offset);
        } else {
            self.require_every_lane(&mut uneven);
            let vectors = self.vectors(value);
            self.simd.store_spaced(ty, &vectors, first, origin.offset, lane_bytes);
        }
        self.rejoin(uneven, |this| this.store_each(address, value));
    }

    /// Rewrites the idle lanes' scalars too, so it is only for memory that no other thread sees.
    fn store_blended(&mut self, value: ir::Value, first: Value, offset: i32) {
        let (ty, new, mut partial) =
            (self.function.ty(value), self.vectors(value), Detour::default());
        let lane_bytes = ty.bytes() as i32;
        self.require_every_lane(&mut partial);
        self.simd.store_spaced(ty, &new, first, offset, lane_bytes);
        self.rejoin(partial, |this| {
            let running = this.running();
            let running = this.simd.unpack(running);
            let old = this.simd.load_spaced(ty, first, offset, lane_bytes);
            let blended = this.simd.blend_all(&running, &new, &old);
            this.simd.store_spaced(ty, &blended, first, offset, lane_bytes);
        });
    }

    pub(super) fn require_every_lane(&mut self, otherwise: &mut Detour) {
        if !self.all_running {
            let running = self.running();
            let is_full = self.simd.is_every_lane(running);
            self.require(is_full, otherwise);
        }
    }
}
