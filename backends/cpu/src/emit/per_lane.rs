//! Accesses made by one running lane after another: atomics, scatters, and the edges of arrays.

use anygpu_compiler::ir::{self, Address, AtomicOp, BinaryOp, Space, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, MemFlagsData, Value, types};

use super::address::Detour;
use super::lanes::Holder;
use super::moving::bits_type;
use super::simd::{Simd, Vectors, vector_type};
use super::{Emitter, FLAGS};

/// Where the loop finds one lane of a value.
enum Source {
    Linear { first: Value, step: u32 },
    Row(Value, cl::Type),
}

impl Source {
    fn read(&self, simd: &mut Simd<'_>, lane: Value) -> Value {
        match *self {
            Self::Linear { first, step: 0 } => first,
            Self::Linear { first, step } => {
                let rise = simd.scale(lane, step.into());
                simd.ins().iadd(first, rise)
            }
            Self::Row(row, bits) => {
                let place = simd.element(row, lane, bits.bytes().into());
                simd.ins().load(bits, FLAGS, place, 0)
            }
        }
    }
}

impl Emitter<'_> {
    pub(super) fn load_each(&mut self, address: &Address, ty: Type) -> Vectors {
        let results = self.for_each_lane((address, ty), &[], true, |simd, place, _| {
            simd.load_scalar(ty, bits_type(ty), place, 0)
        });
        self.simd.load_vectors(vector_type(ty), results, 0)
    }

    pub(super) fn store_each(&mut self, address: &Address, value: ir::Value) {
        let ty = self.function.ty(value);
        self.for_each_lane((address, ty), &[value], false, |simd, place, operands| {
            simd.store_scalar(ty, operands[0], place, 0);
            operands[0]
        });
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        address: &Address,
        operand: ir::Value,
    ) -> Vectors {
        // One thread runs a whole workgroup, so its memory needs no locked instruction.
        let is_own = self.function.memory(address.memory).space == Space::Workgroup;
        let expected =
            if let AtomicOp::CompareExchange(expected) = op { expected } else { operand };
        let operands = &[operand, expected][..1 + usize::from(expected != operand)];
        let ty = self.function.ty(operand);
        let results = self.for_each_lane((address, ty), operands, true, |simd, place, operands| {
            let update = if is_own { update_plainly } else { update_atomically };
            update(simd, op, place, operands[0], operands[operands.len() - 1])
        });
        self.simd.load_vectors(vector_type(ty), results, 0)
    }

    /// Calls `access` in a loop, with each running lane's address and the bits of its `operands`.
    /// If `gives` is set, the returned row holds its results, or zero where a bounds check failed.
    fn for_each_lane(
        &mut self,
        (address, ty): (&Address, Type),
        operands: &[ir::Value],
        gives: bool,
        access: impl FnOnce(&mut Simd<'_>, Value, &[Value]) -> Value,
    ) -> Value {
        let (origin, results) = (self.origin(address), self.simd.stack_row(0));
        let values =
            address.indices.iter().map(|index| index.value).chain(operands.iter().copied());
        let sources: Vec<_> =
            values.enumerate().map(|(at, value)| self.source(value, at + 1)).collect();
        let (index_sources, operand_sources) = sources.split_at(address.indices.len());
        let (left, running) = (Holder::new(&mut self.simd, (types::I32, 1)), self.running());
        left.set(&mut self.simd, &[running]);
        let (top, done) = (self.simd.create_block(), self.simd.create_block());
        self.simd.jump(top);
        self.simd.switch_to_block(top);

        let bits = left.get(&mut self.simd)[0];
        let lane = self.simd.ins().ctz(bits);
        let give = |simd: &mut Simd<'_>, word| {
            if gives {
                let result = simd.element(results, lane, bits_type(ty).bytes().into());
                simd.ins().store(FLAGS, word, result, 0);
            }
        };
        let mut outside = Detour::default();
        let mut place = if origin.is_private {
            self.simd.element(origin.base, lane, ty.bytes().into())
        } else {
            origin.base
        };
        for (index, source) in address.indices.iter().zip(index_sources) {
            let value = source.read(&mut self.simd, lane);
            let value = self.bound_scalar(value, index.bound, &mut outside);
            place = self.simd.element(place, value, u64::from(index.stride) * origin.spread);
        }
        let place = self.simd.ins().iadd_imm_s(place, i64::from(origin.offset));
        let operands: Vectors =
            operand_sources.iter().map(|it| it.read(&mut self.simd, lane)).collect();
        let word = access(&mut self.simd, place, &operands);
        give(&mut self.simd, word);
        self.rejoin(outside, |this| {
            let zero = this.simd.constant(bits_type(ty), 0);
            give(&mut this.simd, zero);
        });

        let below = self.simd.ins().iadd_imm_s(bits, -1);
        let rest = self.simd.ins().band(bits, below);
        left.set(&mut self.simd, &[rest]);
        self.simd.ins().brif(rest, top, &[], done, &[]);
        self.simd.seal_block(top);
        self.simd.enter(done);
        left.release(&mut self.simd);
        results
    }

    fn source(&mut self, value: ir::Value, row: usize) -> Source {
        if let (Some(step), Type::I32) = (self.shape(value).step(), self.function.ty(value)) {
            return Source::Linear { first: self.first_lane(value), step };
        }
        let (vectors, row) = (self.vectors(value), self.simd.stack_row(row));
        self.simd.store_vectors(&vectors, row, 0);
        Source::Row(row, bits_type(self.function.ty(value)))
    }
}

fn update_plainly(
    simd: &mut Simd<'_>,
    op: AtomicOp,
    place: Value,
    operand: Value,
    expected: Value,
) -> Value {
    let ty = simd.type_of(operand);
    let old = simd.ins().load(ty, FLAGS, place, 0);
    let new = match op {
        AtomicOp::Combine(BinaryOp::FAdd) => add_as_floats(simd, old, operand),
        AtomicOp::Combine(op) => simd.binary(op, old, operand),
        AtomicOp::CompareExchange(_) => {
            let matches = simd.ins().icmp(IntCC::Equal, old, expected);
            simd.ins().select(matches, operand, old)
        }
        _ => operand,
    };
    simd.ins().store(FLAGS, new, place, 0);
    old
}

fn update_atomically(
    simd: &mut Simd<'_>,
    op: AtomicOp,
    place: Value,
    operand: Value,
    expected: Value,
) -> Value {
    let flags = MemFlagsData::trusted();
    let op = match op {
        AtomicOp::CompareExchange(_) => {
            return simd.ins().atomic_cas(flags, place, expected, operand);
        }
        AtomicOp::Combine(BinaryOp::FAdd) => return add_float_atomically(simd, place, operand),
        AtomicOp::Combine(BinaryOp::Add) => AtomicRmwOp::Add,
        AtomicOp::Combine(BinaryOp::Sub) => AtomicRmwOp::Sub,
        AtomicOp::Combine(BinaryOp::And) => AtomicRmwOp::And,
        AtomicOp::Combine(BinaryOp::Or) => AtomicRmwOp::Or,
        AtomicOp::Combine(BinaryOp::Xor) => AtomicRmwOp::Xor,
        AtomicOp::Combine(BinaryOp::UMin) => AtomicRmwOp::Umin,
        AtomicOp::Combine(BinaryOp::UMax) => AtomicRmwOp::Umax,
        AtomicOp::Combine(BinaryOp::SMin) => AtomicRmwOp::Smin,
        AtomicOp::Combine(BinaryOp::SMax) => AtomicRmwOp::Smax,
        _ => AtomicRmwOp::Xchg,
    };
    let ty = simd.type_of(operand);
    simd.ins().atomic_rmw(ty, flags, op, place, operand)
}

fn add_as_floats(simd: &mut Simd<'_>, a: Value, b: Value) -> Value {
    let [a, b] = [a, b].map(|bits| simd.cast(types::F32, bits));
    let sum = simd.ins().fadd(a, b);
    simd.cast(types::I32, sum)
}

/// No instruction does it, so it retries until no other thread has come between.
fn add_float_atomically(simd: &mut Simd<'_>, place: Value, operand: Value) -> Value {
    let (retry, done) = (simd.create_block(), simd.create_block());
    let assumed = simd.append_block_param(retry, types::I32);
    let first = simd.ins().load(types::I32, FLAGS, place, 0);
    simd.ins().jump(retry, &[first.into()]);
    simd.switch_to_block(retry);
    let sum = add_as_floats(simd, assumed, operand);
    let found = simd.ins().atomic_cas(MemFlagsData::trusted(), place, assumed, sum);
    let took = simd.ins().icmp(IntCC::Equal, found, assumed);
    simd.ins().brif(took, done, &[], retry, &[found.into()]);
    simd.seal_block(retry);
    simd.enter(done);
    found
}
