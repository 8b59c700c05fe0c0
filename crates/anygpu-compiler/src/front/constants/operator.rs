//! Operators on constants: the types that they take, and what WGSL makes an error.
//!
//! Each gives `None` for types that it does not take.

use naga::{BinaryOperator, Scalar, ScalarKind, UnaryOperator};

use super::value::{Fault, Value};
use crate::eval::{self, Number};
use crate::front::types::{Shape, Type, arithmetic_shape, common, is_float, is_integer};

pub(super) fn unary(op: UnaryOperator, value: &Value, fault: &mut Fault) -> Option<Value> {
    let (operand, shape) = value.operand().filter(|(_, shape)| !shape.is_matrix())?;
    let scalar = operand.scalar;
    let takes = match op {
        UnaryOperator::Negate => !matches!(scalar.kind, ScalarKind::Bool | ScalarKind::Uint),
        UnaryOperator::LogicalNot => scalar == Scalar::BOOL,
        UnaryOperator::BitwiseNot => is_integer(scalar),
    };
    if op == UnaryOperator::Negate && scalar == Scalar::ABSTRACT_INT {
        operand.numbers().for_each(|it| check_abstract(-it.integer(), fault));
    }
    let bits = operand.numbers().map(|it| eval::unary(op, it).bits);
    takes.then(|| Value::numeric(scalar, shape, bits.collect()))
}

pub(super) fn binary(
    op: BinaryOperator,
    left: &Value,
    right: &Value,
    fault: &mut Fault,
) -> Option<Value> {
    use BinaryOperator::*;
    let ((a, a_shape), (b, b_shape)) = (left.operand()?, right.operand()?);
    let (scalar, right) = if matches!(op, ShiftLeft | ShiftRight) {
        (a.scalar, right.coerce(&Type::Numeric(Scalar::U32, b_shape), fault)?)
    } else {
        let scalar = common([a.scalar, b.scalar])?;
        (scalar, right.convert(scalar, fault))
    };
    let is_bool = scalar == Scalar::BOOL;
    let alike = (a_shape == b_shape && !a_shape.is_matrix()).then_some(a_shape);
    let (gives, shape) = match op {
        Add | Subtract | Multiply | Divide | Modulo if !is_bool => {
            (scalar, arithmetic_shape(op, a_shape, b_shape)?)
        }
        Equal | NotEqual => (Scalar::BOOL, alike?),
        Less | LessEqual | Greater | GreaterEqual if !is_bool => (Scalar::BOOL, alike?),
        And | InclusiveOr if !is_float(scalar) => (scalar, alike?),
        ExclusiveOr | ShiftLeft | ShiftRight if is_integer(scalar) => (scalar, alike?),
        LogicalAnd | LogicalOr if is_bool => (scalar, alike.filter(|&it| it == Shape::Scalar)?),
        _ => return None,
    };

    let left = left.convert(scalar, fault);
    let (a, b) = (left.operand()?.0, right.operand()?.0);
    let mut result = Value::computed(gives, shape, |bits| eval::binary(op, a, b, bits));
    if is_integer(gives) {
        (0..shape.len()).for_each(|index| check_integers(op, a.at(index), b.at(index), fault));
    }
    if (op, scalar) == (ShiftRight, Scalar::ABSTRACT_INT) {
        // An abstract integer has no width, so its shift count does not wrap.
        let shifted = |index| (a.at(index).integer() >> b.bits[index].min(63)) as u64;
        result = Value::computed(gives, shape, |bits| eval::fill(bits, shifted));
    }
    check_finite(&result, &[left.clone(), right.clone()], fault);
    Some(result)
}

/// Checks for the integer operations that are errors in a constant. A concrete sum or product is
/// not one: it wraps, as it does at run time.
fn check_integers(op: BinaryOperator, left: Number, right: Number, fault: &mut Fault) {
    use BinaryOperator::*;
    let (a, b, is_abstract) = (left.integer(), right.integer(), left.scalar.is_abstract());
    let exact = match op {
        Add if is_abstract => a + b,
        Subtract if is_abstract => a - b,
        Multiply if is_abstract => a * b,
        Divide | Modulo if b == 0 => return fault.when(true, || "division by zero".into()),
        Divide | Modulo => a / b,
        ShiftLeft | ShiftRight if !is_abstract && b >= left.width().into() => {
            return fault.when(true, || format!("a shift by {b} of {} bits", left.width()));
        }
        ShiftLeft => a << b.min(64),
        _ => return,
    };
    check_fits(exact, left.scalar, fault);
}

pub(super) fn check_abstract(exact: i128, fault: &mut Fault) {
    check_fits(exact, Scalar::ABSTRACT_INT, fault);
}

fn check_fits(exact: i128, scalar: Scalar, fault: &mut Fault) {
    fault.when(Number::from_integer(scalar, exact).integer() != exact, || {
        format!("the result overflows `{}`", Type::Numeric(scalar, Shape::Scalar))
    });
}

/// It is an error for finite operands to give an infinity or a NaN. Only a bitcast may make one.
pub(super) fn check_finite(result: &Value, operands: &[Value], fault: &mut Fault) {
    fault.when(!result.is_finite() && operands.iter().all(Value::is_finite), || {
        format!("the result is not a finite `{}`", result.ty)
    });
}
