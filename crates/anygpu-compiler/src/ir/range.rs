//! Bounds on 32-bit integers, from their operations alone.
//!
//! No branch condition is used, so a bound holds wherever the value is computed, even ahead of a
//! branch or in an inactive SIMD lane.

use super::{BinaryOp, Builtin, Function, Op, Type, UnaryOp, Value};

/// The least and the greatest that an integer can be, read as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) min: u32,
    pub(crate) max: u32,
}

impl Range {
    pub(super) const ANY: Self = Self::up_to(u32::MAX);

    pub(crate) const fn up_to(max: u32) -> Self {
        Self { min: 0, max }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Ranges that do not meet describe code that never runs, so either will do.
    pub(crate) fn intersection(self, other: Self) -> Self {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        if min <= max { Self { min, max } } else { self }
    }

    /// Whether it means the same read as signed.
    pub(crate) fn is_non_negative(self) -> bool {
        self.max.cast_signed() >= 0
    }

    pub(super) fn of(op: &Op, workgroup_size: [u32; 3], range: impl Fn(Value) -> Self) -> Self {
        match *op {
            Op::Constant(bits) => Self { min: bits as u32, max: bits as u32 },
            Op::Builtin(Builtin::LocalId(axis)) => Self::up_to(workgroup_size[axis] - 1),
            Op::Builtin(Builtin::LocalIndex) => {
                Self::up_to(workgroup_size.into_iter().fold(1, u32::saturating_mul) - 1)
            }
            Op::Builtin(Builtin::GroupCount(_)) => Self { min: 1, max: u32::MAX },
            Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros, _) => Self::up_to(32),
            Op::Binary(op, a, b) => Self::of_binary(op, range(a), range(b)).unwrap_or(Self::ANY),
            Op::Select(_, a, b) => range(a).union(range(b)),
            _ => Self::ANY,
        }
    }

    /// `None` where the operation may or may not wrap.
    fn of_binary(op: BinaryOp, a: Self, b: Self) -> Option<Self> {
        let (min, max) = match op {
            BinaryOp::Add => match (a.min.overflowing_add(b.min), a.max.overflowing_add(b.max)) {
                ((min, always_wraps), (max, may_wrap)) if always_wraps == may_wrap => (min, max),
                _ => return None,
            },
            BinaryOp::Sub => (a.min.checked_sub(b.max)?, a.max - b.min),
            BinaryOp::Mul => (a.min.checked_mul(b.min)?, a.max.checked_mul(b.max)?),
            BinaryOp::UDiv => (a.min.checked_div(b.max)?, a.max / b.min.max(1)),
            BinaryOp::URem => (0, a.max.min(b.max.checked_sub(1)?)),
            BinaryOp::And => (0, a.max.min(b.max)),
            BinaryOp::Or => (a.min.max(b.min), all_bits_up_to(a.max | b.max)),
            BinaryOp::Xor => (0, all_bits_up_to(a.max | b.max)),
            BinaryOp::Shl => {
                let max = a.max.checked_mul(1_u32.checked_shl(b.max)?)?;
                (a.min << b.min, max)
            }
            BinaryOp::UShr => (a.min.checked_shr(b.max)?, a.max >> b.min),
            BinaryOp::UMin => (a.min.min(b.min), a.max.min(b.max)),
            BinaryOp::UMax => (a.min.max(b.min), a.max.max(b.max)),
            BinaryOp::SMax if b.is_non_negative() => (b.min, i32::MAX.cast_unsigned()),
            _ => return None,
        };
        Some(Self { min, max })
    }
}

impl Function {
    /// The bounds of each value, by its index.
    pub(crate) fn ranges(&self) -> Vec<Range> {
        let mut ranges: Vec<Range> = Vec::with_capacity(self.values().len());
        for value in self.values() {
            ranges.push(self.range(value, |operand| ranges[operand.index()]));
        }
        ranges
    }

    /// The bounds of `value`, given those of its operands.
    pub(crate) fn range(&self, value: Value, operands: impl Fn(Value) -> Range) -> Range {
        match self.ty(value) {
            Type::I32 => Range::of(self.op(value), self.workgroup_size, operands),
            _ => Range::ANY,
        }
    }
}

fn all_bits_up_to(highest: u32) -> u32 {
    u32::MAX.checked_shr(highest.leading_zeros()).unwrap_or(0)
}
