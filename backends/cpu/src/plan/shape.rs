//! How a value differs across the lanes of a gang.

use anygpu_compiler::ir::{
    AtomicOp, BinaryOp, Builtin, Function, Op, Space, SubgroupOp, Type, Value,
};

use super::Gang;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Lane `i` holds `first + i * step`, with wrapping, so one scalar stands for all. The low
    /// `zeros` bits of `first` are zero. Only an `I32` has a step.
    Linear { step: u32, zeros: u32 },
    /// Nothing is known.
    Varying,
}

impl Shape {
    pub(crate) const UNIFORM: Self = Self::Linear { step: 0, zeros: 0 };

    pub(crate) fn step(self) -> Option<u32> {
        match self {
            Self::Linear { step, .. } => Some(step),
            Self::Varying => None,
        }
    }

    pub(crate) fn is_uniform(self) -> bool {
        self.step() == Some(0)
    }

    /// Whether the lanes count up by one from a multiple of their number, and so cannot wrap.
    pub(crate) fn is_aligned_run(self, gang: &Gang) -> bool {
        matches!(self, Self::Linear { step: 1, zeros } if zeros >= gang.lanes.ilog2())
    }

    /// The shape of something that is one or the other in the whole gang.
    pub(super) fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Linear { step, zeros }, Self::Linear { step: same, zeros: others })
                if step == same =>
            {
                Self::Linear { step, zeros: zeros.min(others) }
            }
            _ => Self::Varying,
        }
    }

    /// The shape of `value`, given those of its operands.
    pub(super) fn of(
        function: &Function,
        gang: &Gang,
        value: Value,
        shape: impl Fn(Value) -> Self,
    ) -> Self {
        let op = function.op(value);
        let run = Self::Linear { step: 1, zeros: gang.lanes.ilog2() };
        match *op {
            Op::Constant(bits) if function.ty(value) == Type::I32 => {
                return Self::Linear { step: 0, zeros: (bits as u32).trailing_zeros() };
            }
            Op::Builtin(Builtin::LocalIndex) => return run,
            Op::Builtin(Builtin::LocalId(_)) if !gang.is_in_one_row() => return Self::Varying,
            Op::Builtin(Builtin::LocalId(0)) => return run,
            Op::Select(condition, a, b) if shape(condition).is_uniform() => {
                return shape(a).either(shape(b));
            }
            Op::Binary(op, a, b) if function.ty(value) == Type::I32 => {
                if let Some(linear) =
                    Self::of_integers(op, shape(a), shape(b), function.word(b), gang)
                {
                    return linear;
                }
            }
            Op::Load(ref address) if function.memory(address.memory).space == Space::Private => {
                return Self::Varying;
            }
            Op::Atomic(op, ..) if op != AtomicOp::Load => return Self::Varying,
            Op::Subgroup { op: SubgroupOp::Scan { .. }, .. } => return Self::Varying,
            Op::Subgroup { op: SubgroupOp::Shuffle(source), .. } if !shape(source).is_uniform() => {
                return Self::Varying;
            }
            Op::Subgroup { .. } => return Self::UNIFORM,
            _ => {}
        }
        let uniform = op.operands().into_iter().all(|operand| shape(operand).is_uniform());
        if uniform { Self::UNIFORM } else { Self::Varying }
    }

    /// Where it is linear, the operation on the first lanes gives the first lane of the result.
    fn of_integers(
        op: BinaryOp,
        a: Self,
        b: Self,
        constant: Option<u32>,
        gang: &Gang,
    ) -> Option<Self> {
        let (Self::Linear { step, zeros }, Self::Linear { step: b_step, zeros: b_zeros }) = (a, b)
        else {
            return None;
        };
        let (aligned, lane_bits) = (a.is_aligned_run(gang), gang.lanes - 1);
        let (step, zeros) = match (op, constant) {
            (BinaryOp::Add, _) => (step.wrapping_add(b_step), zeros.min(b_zeros)),
            (BinaryOp::Sub, _) => (step.wrapping_sub(b_step), zeros.min(b_zeros)),
            (BinaryOp::Mul, Some(factor)) => (step.wrapping_mul(factor), zeros + b_zeros),
            (BinaryOp::Mul, None) if step == 0 && b_step == 0 => (0, zeros + b_zeros),
            (BinaryOp::Shl, Some(count)) => (step << count, zeros + count),
            // Splitting an index into a row and a column, where no gang spans two rows.
            (BinaryOp::UShr, Some(count)) if aligned && count >= gang.lanes.ilog2() => (0, 0),
            (BinaryOp::UDiv, Some(width)) if aligned && width & lane_bits == 0 => (0, 0),
            (BinaryOp::URem, Some(width)) if aligned && width & lane_bits == 0 => {
                (1, gang.lanes.ilog2())
            }
            (BinaryOp::And, Some(mask)) if aligned && mask & lane_bits == lane_bits => (1, zeros),
            (BinaryOp::And, Some(mask)) if aligned && mask & lane_bits == 0 => (0, zeros),
            _ => return None,
        };
        Some(Self::Linear { step, zeros: zeros.min(32) })
    }
}
