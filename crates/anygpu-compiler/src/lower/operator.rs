//! WGSL's operators and conversions, with the results that it defines for their edge cases.

use naga::{BinaryOperator, Expression, RelationalFunction, ScalarKind, TypeInner, UnaryOperator};

use super::conversion::{bitcast, convert, ir_type_of};
use super::math::remainder::remainder;
use super::math::{componentwise, linear, roots};
use crate::ir::{BinaryOp, Number};

/// The scalars of `expression`'s result. `from` and `to` are the scalar types of its first operand
/// and of its result.
pub(super) fn apply<'m>(
    expression: &Expression,
    types: &[&TypeInner],
    (from, to): (naga::Scalar, naga::Scalar),
    operands: &[Vec<Number<'m>>],
) -> Option<Vec<Number<'m>>> {
    let first = operands[0].iter().copied();
    Some(match *expression {
        Expression::Unary { op: UnaryOperator::Negate, .. } => first.map(|x| -x).collect(),
        Expression::Unary { op: UnaryOperator::LogicalNot | UnaryOperator::BitwiseNot, .. } => {
            first.map(|x| !x).collect()
        }
        Expression::As { target, .. } => first.map(|x| convert(x, from, target)).collect(),
        Expression::Bitcast { .. } => bitcast(&operands[0], ir_type_of(to))?,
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

fn binary<'m>(op: BinaryOperator, of: naga::Scalar, a: Number<'m>, b: Number<'m>) -> Number<'m> {
    use BinaryOperator::*;
    use ScalarKind::{Bool, Float, Sint};
    let top = 8 * u32::from(of.width) - 1;
    match (op, of.kind) {
        (Add, _) => a + b,
        (Subtract, _) => a - b,
        (Multiply, _) => a * b,
        // Only a correctly rounded `f32` quotient is sure to round to the right `f16`.
        (Divide, Float) if of == naga::Scalar::F16 => a / b,
        (Divide, Float) => roots::quotient(a, b),
        (Modulo, Float) => remainder(a, b),
        // For a zero divisor and for `MIN / -1`, WGSL wants the dividend and no remainder. Dividing
        // by one gives both.
        (Divide | Modulo, Sint) => {
            let undefined = b.eq(0) | (a.eq(a.literal(a.ty(), a.ty().sign_bit())) & (!b).eq(0));
            let op = if op == Divide { BinaryOp::SDiv } else { BinaryOp::SRem };
            a.binary(op, undefined.select(1, b))
        }
        (Divide, _) => a.binary(BinaryOp::UDiv, b.max(1)),
        (Modulo, _) => a.binary(BinaryOp::URem, b.max(1)),
        (And | LogicalAnd, _) => a & b,
        (InclusiveOr | LogicalOr, _) => a | b,
        (ExclusiveOr, _) | (NotEqual, Bool) => a ^ b,
        (ShiftLeft, _) => a << (b & top),
        (ShiftRight, Sint) => a.binary(BinaryOp::SShr, b & top),
        (ShiftRight, _) => a >> (b & top),
        (Equal, Bool) => !(a ^ b),
        (Equal, _) => a.eq(b),
        (NotEqual, _) => !a.eq(b),
        (Less, Sint) => a.binary(BinaryOp::SLt, b),
        (Less, _) => a.lt(b),
        (LessEqual, Float) => a.le(b),
        (LessEqual, _) => !binary(Less, of, b, a),
        (Greater, _) => binary(Less, of, b, a),
        (GreaterEqual, _) => binary(LessEqual, of, b, a),
    }
}
