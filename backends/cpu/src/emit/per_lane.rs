//! Accesses made by one running lane after another: atomics, scatters, and the edges of arrays.

use anygpu_compiler::ir::{self, Address, AtomicOp, BinaryOp, Space, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, MemFlagsData, Value, types};

use super::address::Detour;
use super::lanes::Holder;
use super::simd::{Simd, Vectors};
use super::{Emitter, FLAGS};

/// Where the loop finds one lane of a value.
enum Source {
    Linear { first: Value, step: u32 },
    Row(Value),
}

impl Source {
    fn read(&self, simd: &mut Simd<'_>, lane: Value) -> Value {
        match *self {
            Self::Linear { first, step: 0 } => first,
            Self::Linear { first, step } => {
                let rise = simd.scale(lane, step.into());
                simd.ins().iadd(first, rise)
            }
            Self::Row(row) => {
                let place = simd.element(row, lane, 4);
                simd.ins().load(types::I32, FLAGS, place, 0)
            }
        }
    }
}

impl Emitter<'_> {
    pub(super) fn load_each(&mut self, address: &Address, ty: cl::Type) -> Vectors {
        let results = self.for_each_lane(address, &[], true, |simd, place, _| {
            simd.ins().load(types::I32, FLAGS, place, 0)
        });
        self.simd.load_vectors(ty, results, 0)
    }

    pub(super) fn store_each(&mut self, address: &Address, value: ir::Value) {
        self.for_each_lane(address, &[value], false, |simd, place, operands| {
            simd.ins().store(FLAGS, operands[0], place, 0);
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
        let results = self.for_each_lane(address, operands, true, |simd, place, operands| {
            let update = if is_own { update_plainly } else { update_atomically };
            update(simd, op, place, operands[0], operands[operands.len() - 1])
        });
        self.simd.load_vectors(types::I32X4, results, 0)
    }

    /// Calls `access` in a loop, with each running lane's address and the bits of its `operands`.
    /// If `gives` is set, the returned row holds its results, or zero where a bounds check failed.
    fn for_each_lane(
        &mut self,
        address: &Address,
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
                let result = simd.element(results, lane, 4);
                simd.ins().store(FLAGS, word, result, 0);
            }
        };
        let mut outside = Detour::default();
        let mut place =
            if origin.is_private { self.simd.element(origin.base, lane, 4) } else { origin.base };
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
            let zero = this.simd.int(0);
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
        Source::Row(row)
    }
}

fn update_plainly(
    simd: &mut Simd<'_>,
    op: AtomicOp,
    place: Value,
    operand: Value,
    expected: Value,
) -> Value {
    let old = simd.ins().load(types::I32, FLAGS, place, 0);
    let new = match op {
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
    simd.ins().atomic_rmw(types::I32, flags, op, place, operand)
}
