//! WGSL's operators and conversions, with the results that it defines for their edge cases.

use naga::{BinaryOperator, Expression, RelationalFunction, ScalarKind, TypeInner, UnaryOperator};

use super::math::{Number, componentwise, linear};
use crate::ir::{BinaryOp, UnaryOp};

/// The scalars of `expression`'s result. `kinds` are those of its first operand and of its result.
pub(super) fn apply<'m>(
    expression: &Expression,
    types: &[&TypeInner],
    (from, to): (ScalarKind, ScalarKind),
    operands: &[Vec<Number<'m>>],
) -> Option<Vec<Number<'m>>> {
    let first = operands[0].iter().copied();
    Some(match *expression {
        Expression::Unary { op: UnaryOperator::Negate, .. } => first.map(|x| -x).collect(),
        Expression::Unary { .. } => first.map(|x| !x).collect(),
        Expression::As { .. } => first.map(|x| convert(x, from, to)).collect(),
        Expression::Bitcast { .. } => match (from == ScalarKind::Float, to == ScalarKind::Float) {
            (true, false) => first.map(Number::to_bits).collect(),
            (false, true) => first.map(Number::to_float_bitwise).collect(),
            _ => first.collect(),
        },
        Expression::Relational { fun: RelationalFunction::All, .. } => {
            vec![first.reduce(|a, b| a & b)?]
        }
        Expression::Relational { fun: RelationalFunction::Any, .. } => {
            vec![first.reduce(|a, b| a | b)?]
        }
        Expression::Select { .. } => {
            componentwise(operands, |it| Some(it[0].select(it[1], it[2])))?
        }
        Expression::Binary { op, .. } => match inner_dimension(op, types) {
            Some(inner) => linear::product(&operands[0], &operands[1], inner)?,
            None => componentwise(operands, |it| Some(binary(op, from, it[0], it[1])))?,
        },
        _ => return None,
    })
}

/// The length of the sums, where `op` is a product of linear algebra.
fn inner_dimension(op: BinaryOperator, types: &[&TypeInner]) -> Option<usize> {
    use TypeInner::{Matrix, Vector};
    match (op, types[0], types[1]) {
        (
            BinaryOperator::Multiply,
            Matrix { columns: inner, .. },
            Matrix { .. } | Vector { .. },
        )
        | (BinaryOperator::Multiply, Vector { size: inner, .. }, Matrix { .. }) => {
            Some(*inner as usize)
        }
        _ => None,
    }
}

fn binary<'m>(op: BinaryOperator, kind: ScalarKind, a: Number<'m>, b: Number<'m>) -> Number<'m> {
    use BinaryOperator::*;
    use ScalarKind::{Bool, Float, Sint};
    match (op, kind) {
        (Add, _) => a + b,
        (Subtract, _) => a - b,
        (Multiply, _) => a * b,
        (Divide, Float) => a / b,
        (Modulo, Float) => a - b * (a / b).trunc(),
        // Dividing by one instead gives what WGSL asks: the dividend, and no remainder.
        (Divide | Modulo, Sint) => {
            let undefined = b.eq(0) | (a.eq(1 << 31) & b.eq(u32::MAX));
            let op = if op == Divide { BinaryOp::SDiv } else { BinaryOp::SRem };
            a.binary(op, undefined.select(1, b))
        }
        (Divide, _) => a.binary(BinaryOp::UDiv, b.max(1)),
        (Modulo, _) => a.binary(BinaryOp::URem, b.max(1)),
        (And | LogicalAnd, _) => a & b,
        (InclusiveOr | LogicalOr, _) => a | b,
        (ExclusiveOr, _) | (NotEqual, Bool) => a ^ b,
        (ShiftLeft, _) => a << (b & 31),
        (ShiftRight, Sint) => a.binary(BinaryOp::SShr, b & 31),
        (ShiftRight, _) => a >> (b & 31),
        (Equal, Bool) => !(a ^ b),
        (Equal, _) => a.eq(b),
        (NotEqual, _) => !a.eq(b),
        (Less, Sint) => a.binary(BinaryOp::SLt, b),
        (Less, _) => a.lt(b),
        (LessEqual, Float) => a.le(b),
        (LessEqual, _) => !binary(Less, kind, b, a),
        (Greater, _) => binary(Less, kind, b, a),
        (GreaterEqual, _) => binary(LessEqual, kind, b, a),
    }
}

fn convert(x: Number<'_>, from: ScalarKind, to: ScalarKind) -> Number<'_> {
    use ScalarKind::{Bool, Float, Sint, Uint};
    // A float saturates at the last integer that it can hold exactly, not at the type's maximum.
    match (from, to) {
        (Float, Sint) => x.at_most(2_f32.powi(31).next_down()).unary(UnaryOp::FToS),
        (Float, Uint) => x.at_most(2_f32.powi(32).next_down()).unary(UnaryOp::FToU),
        (Float, Bool) => !x.eq(0.0),
        (Sint | Uint, Bool) => !x.eq(0),
        (Sint, Float) => x.unary(UnaryOp::SToF),
        (Uint, Float) => x.unary(UnaryOp::UToF),
        (Bool, Float) => x.select(1.0, 0.0),
        (Bool, Sint | Uint) => x.select(1, 0),
        _ => x,
    }
}
