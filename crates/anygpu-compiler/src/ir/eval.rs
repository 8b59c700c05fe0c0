//! What each pure operation computes.

use super::{BinaryOp, Op, Type, UnaryOp, Value};

impl Op {
    /// The bits of its result, which has type `ty`, if `known` gives those of enough operands.
    pub(crate) fn evaluate(&self, ty: Type, known: impl Fn(Value) -> Option<u32>) -> Option<u32> {
        let float = |value| known(value).map(f32::from_bits);
        match *self {
            Self::Constant(bits) => Some(bits),
            Self::Unary(UnaryOp::Not, a) if ty == Type::Bool => Some(known(a)? ^ 1),
            Self::Unary(op, a) => Some(unary(op, known(a)?)),
            Self::Binary(op, a, b) => binary(op, known(a)?, known(b)?),
            Self::MulAdd(a, b, c) => Some(float(a)?.mul_add(float(b)?, float(c)?).to_bits()),
            Self::Select(condition, a, b) => known(if known(condition)? != 0 { a } else { b }),
            _ => None,
        }
    }
}

fn unary(op: UnaryOp, a: u32) -> u32 {
    let x = f32::from_bits(a);
    match op {
        UnaryOp::Not => !a,
        UnaryOp::CountOnes => a.count_ones(),
        UnaryOp::LeadingZeros => a.leading_zeros(),
        UnaryOp::ReverseBits => a.reverse_bits(),
        UnaryOp::FNeg => (-x).to_bits(),
        UnaryOp::FAbs => x.abs().to_bits(),
        UnaryOp::Sqrt => x.sqrt().to_bits(),
        UnaryOp::Floor => x.floor().to_bits(),
        UnaryOp::Ceil => x.ceil().to_bits(),
        UnaryOp::Trunc => x.trunc().to_bits(),
        UnaryOp::Round => x.round_ties_even().to_bits(),
        UnaryOp::SToF => (a.cast_signed() as f32).to_bits(),
        UnaryOp::UToF => (a as f32).to_bits(),
        UnaryOp::FToS => (x as i32).cast_unsigned(),
        UnaryOp::FToU => x as u32,
        UnaryOp::ToBits | UnaryOp::FromBits => a,
    }
}

fn binary(op: BinaryOp, a: u32, b: u32) -> Option<u32> {
    let (i, j) = (a.cast_signed(), b.cast_signed());
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::SDiv => i.checked_div(j)?.cast_unsigned(),
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SRem => i.checked_rem(j)?.cast_unsigned(),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a.checked_shl(b)?,
        BinaryOp::UShr => a.checked_shr(b)?,
        BinaryOp::SShr => i.checked_shr(b)?.cast_unsigned(),
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::SMin => i.min(j).cast_unsigned(),
        BinaryOp::SMax => i.max(j).cast_unsigned(),
        BinaryOp::FAdd => (x + y).to_bits(),
        BinaryOp::FSub => (x - y).to_bits(),
        BinaryOp::FMul => (x * y).to_bits(),
        BinaryOp::FDiv => (x / y).to_bits(),
        BinaryOp::FMin => x.min(y).to_bits(),
        BinaryOp::FMax => x.max(y).to_bits(),
        BinaryOp::Eq => (a == b).into(),
        BinaryOp::ULt => (a < b).into(),
        BinaryOp::SLt => (i < j).into(),
        BinaryOp::FEq => (x == y).into(),
        BinaryOp::FLt => (x < y).into(),
        BinaryOp::FLe => (x <= y).into(),
    })
}
