//! Built-in functions of constants.
//!
//! Each gives `None` for types that it does not take.

use std::array;

use naga::{MathFunction, Scalar};

use super::operator::{check_abstract, check_finite};
use super::value::{Fault, Value};
use crate::eval;
use crate::front::signature::Signature;
use crate::front::types::{Shape, Type, common};

pub(super) fn call(signature: Signature, given: &[Value], fault: &mut Fault) -> Option<Value> {
    let function = signature.function;
    let types = given.iter().map(|it| it.operand().map(|(operand, shape)| (operand.scalar, shape)));
    let types: Vec<_> = types.collect::<Option<_>>()?;
    let t = signature.select(&types)?;
    let coerced = signature.parameters.iter().zip(types).zip(given).map(|((term, ty), value)| {
        let (scalar, shape) = term.resolve(t, ty);
        value.coerce(&Type::Numeric(scalar, shape), fault)
    });
    let arguments: Vec<_> = coerced.collect::<Option<_>>()?;

    let ty = signature.gives(t);
    let Type::Numeric(gives, result_shape) = ty else {
        return Some(Value { ty, ..arguments[0].clone() });
    };
    let operands: Vec<_> = arguments.iter().filter_map(Value::operand).collect();
    let operands = array::from_fn(|index| operands.get(index).unwrap_or(&operands[0]).0);
    let mut bits = vec![0; result_shape.len()];
    eval::builtin(function, operands, &mut bits)?;
    let result = Value::numeric(gives, result_shape, bits.into());
    check_arguments(function, operands, fault);
    if function != MathFunction::Unpack2x16float {
        check_finite(&result, &arguments, fault);
    }
    Some(result)
}

/// Checks for arguments that have a defined result at run time, but are an error in a constant.
fn check_arguments(function: MathFunction, [a, b, c, d]: [eval::Value<'_>; 4], fault: &mut Fault) {
    let is_abstract = a.scalar == Scalar::ABSTRACT_INT;
    let any = |x: eval::Value<'_>, op, y: eval::Value<'_>| {
        x.numbers().zip(y.numbers()).any(|(x, y)| eval::combine(op, x, y) != 0)
    };
    let mut field = |offset: eval::Value<'_>, count: eval::Value<'_>| {
        let (end, width) = (offset.bits[0] + count.bits[0], a.at(0).width());
        fault.when(end > width.into(), || format!("the field ends at bit {end} of {width}"));
    };
    match function {
        MathFunction::ExtractBits => field(b, c),
        MathFunction::InsertBits => field(c, d),
        MathFunction::Clamp => fault.when(any(b, naga::BinaryOperator::Greater, c), || {
            "the low end is above the high end".into()
        }),
        MathFunction::SmoothStep => {
            fault.when(any(a, naga::BinaryOperator::Equal, b), || "the edges are equal".into());
        }
        MathFunction::Abs if is_abstract => {
            a.numbers().for_each(|it| check_abstract(it.integer().abs(), fault));
        }
        MathFunction::Dot if is_abstract => {
            let products = a.numbers().zip(b.numbers()).map(|(a, b)| a.integer() * b.integer());
            check_abstract(products.fold(0, i128::saturating_add), fault);
        }
        _ => {}
    }
}

/// `all` or `any`.
pub(super) fn relational(wants_all: bool, given: &[Value]) -> Option<Value> {
    let [only @ Value { ty: Type::Numeric(Scalar::BOOL, _), .. }] = given else { return None };
    let mut truths = only.numbers().map(|it| it.bits != 0);
    Some(if wants_all { truths.all(|it| it) } else { truths.any(|it| it) }.into())
}

pub(super) fn select(given: &[Value], fault: &mut Fault) -> Option<Value> {
    let [reject, accept, condition] = given else { return None };
    let (condition, conditions) = condition.operand().filter(|it| it.0.scalar == Scalar::BOOL)?;
    let scalar = common([reject.ty.scalar()?, accept.ty.scalar()?])?;
    let (reject, accept) = (reject.convert(scalar, fault), accept.convert(scalar, fault));
    let ((reject, shape), (accept, other)) = (reject.operand()?, accept.operand()?);
    let pick = |index| if condition.at(index).bits == 0 { reject } else { accept }.bits[index];
    (shape == other && !shape.is_matrix() && [Shape::Scalar, shape].contains(&conditions))
        .then(|| Value::computed(scalar, shape, |bits| eval::fill(bits, pick)))
}
