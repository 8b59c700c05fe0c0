//! Loads and stores. Linear addresses get one bounds check for the gang, and then whole vectors.

use anygpu_compiler::ir::{self, Address, Bound, Space, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, Value, types};

use super::address::Detour;
use super::lanes::{Holder, Lanes};
use super::simd::{Vectors, vector_type};
use super::{Emitter, FLAGS};
use crate::plan::{Shape, VECTOR_LANES};

impl Emitter<'_> {
    pub(super) fn load(&mut self, address: &Address, ty: Type, shape: Shape) -> Lanes {
        let in_memory = vector_type(ty);
        let mut parts = match self.lane_bytes(address) {
            _ if shape.is_uniform() => self.load_uniform(address, in_memory.lane_type()),
            Some(lane_bytes) => self.load_linear(address, in_memory, lane_bytes),
            None => self.gather(address, in_memory),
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

    fn load_uniform(&mut self, address: &Address, ty: cl::Type) -> Vectors {
        let (origin, mut outside) = (self.origin(address), Detour::default());
        let result = Holder::new(&mut self.simd, (ty, 1));
        let place = self.first_address(address, origin, &mut outside);
        let word = self.simd.ins().load(ty, FLAGS, place, origin.offset);
        result.set(&mut self.simd, &[word]);
        self.rejoin(outside, |this| result.clear(&mut this.simd));
        result.finish(&mut self.simd)
    }

    /// Idle lanes load too, which is harmless once they are known to be in bounds.
    fn load_linear(&mut self, address: &Address, ty: cl::Type, lane_bytes: i32) -> Vectors {
        let (origin, mut uneven) = (self.origin(address), Detour::default());
        let result = Holder::new(&mut self.simd, (ty, self.plan.gang.vectors()));
        let first = self.first_address(address, origin, &mut uneven);
        let vectors = match lane_bytes {
            4 => self.simd.load_vectors(ty, first, origin.offset),
            _ => self
                .simd
                .load_lanes(ty, |_, lane| (first, origin.offset + lane as i32 * lane_bytes)),
        };
        result.set(&mut self.simd, &vectors);
        self.rejoin(uneven, |this| {
            let vectors = this.load_each(address, ty);
            result.set(&mut this.simd, &vectors);
        });
        result.finish(&mut self.simd)
    }

    /// Without a branch: a lane that fails its check reads element zero, and drops what it read.
    fn gather(&mut self, address: &Address, ty: cl::Type) -> Vectors {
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
            (place, origin.offset + if origin.is_private { word } else { 0 })
        });
        let Some(inside) = inside else { return words };
        self.simd.each(|simd, at| {
            let inside = simd.cast(ty, inside[at]);
            simd.ins().band(words[at], inside)
        })
    }

    pub(super) fn store(&mut self, address: &Address, value: ir::Value) {
        let Some(lane_bytes) = self.lane_bytes(address) else {
            return self.store_each(address, value);
        };
        let (origin, mut uneven) = (self.origin(address), Detour::default());
        let first = self.first_address(address, origin, &mut uneven);
        let is_own =
            matches!(self.function.memory(address.memory).space, Space::Workgroup | Space::Private);
        if lane_bytes == 0
            && self.shape(value).is_uniform()
            && self.function.ty(value) != Type::Bool
        {
            let word = self.first_lane(value);
            self.simd.ins().store(FLAGS, word, first, origin.offset);
        } else if lane_bytes == 4 && is_own {
            self.store_blended(value, first, origin.offset);
        } else {
            self.require_every_lane(&mut uneven);
            let vectors = self.vectors(value);
            self.store_spaced(&vectors, first, origin.offset, lane_bytes);
        }
        self.rejoin(uneven, |this| this.store_each(address, value));
    }

    /// Rewrites the idle lanes' words too, so it is only for memory that no other thread sees.
    fn store_blended(&mut self, value: ir::Value, first: Value, offset: i32) {
        let (new, mut partial) = (self.vectors(value), Detour::default());
        self.require_every_lane(&mut partial);
        self.simd.store_vectors(&new, first, offset);
        self.rejoin(partial, |this| {
            let running = this.running();
            let (running, ty) = (this.simd.unpack(running), this.simd.type_of(new[0]));
            let old = this.simd.load_vectors(ty, first, offset);
            let blended = this.simd.each(|simd, at| simd.blend(running[at], new[at], old[at]));
            this.simd.store_vectors(&blended, first, offset);
        });
    }

    fn store_spaced(&mut self, vectors: &[Value], first: Value, offset: i32, lane_bytes: i32) {
        if lane_bytes == 4 {
            return self.simd.store_vectors(vectors, first, offset);
        }
        for lane in 0..self.plan.gang.lanes {
            let vector = self.simd.cast(types::F32X4, vectors[(lane / VECTOR_LANES) as usize]);
            let word = self.simd.ins().extractlane(vector, (lane % VECTOR_LANES) as u8);
            self.simd.ins().store(FLAGS, word, first, offset + lane as i32 * lane_bytes);
        }
    }

    pub(super) fn require_every_lane(&mut self, otherwise: &mut Detour) {
        if !self.all_running {
            let running = self.running();
            let is_full = self.simd.is_every_lane(running);
            self.require(is_full, otherwise);
        }
    }
}
