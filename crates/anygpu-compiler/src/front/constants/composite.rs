//! Putting constants together, and taking them apart.
//!
//! Each function gives `None` for types that it does not take.

use std::rc::Rc;

use naga::{MathFunction, Scalar};

use super::value::{Bits, Data, Fault, Value};
use crate::eval;
use crate::front::types::{Shape, Split, Type, common, converts, is_float, swizzle};

/// `ty(arguments)`, for a constructible type.
pub(super) fn construct(ty: &Type, arguments: &[Value], fault: &mut Fault) -> Option<Value> {
    let parts: Option<Rc<[Value]>> = match ty {
        _ if arguments.is_empty() => return Some(Value::zero(ty)),
        &Type::Numeric(scalar, shape) => return numeric(scalar, shape, arguments, fault),
        Type::Array(element, Some(len)) if *len as usize == arguments.len() => {
            arguments.iter().map(|it| it.coerce(element, fault)).collect()
        }
        Type::Struct(it) if it.members.len() == arguments.len() => {
            arguments.iter().zip(&it.members).map(|(it, (_, ty))| it.coerce(ty, fault)).collect()
        }
        _ => None,
    };
    Some(Value::composite(ty.clone(), parts?))
}

/// The type that `array(…)` makes of `arguments`, or a vector or matrix of this `shape` does.
pub(super) fn infer(shape: Option<Shape>, arguments: &[Value]) -> Option<Type> {
    let scalar = common(arguments.iter().filter_map(|it| it.ty.scalar()));
    let Some(shape) = shape else {
        let first = &arguments.first()?.ty;
        let element = scalar.map_or_else(|| first.clone(), |scalar| first.with_scalar(scalar));
        return Some(Type::Array(Rc::new(element), u32::try_from(arguments.len()).ok()));
    };
    match scalar {
        None if arguments.is_empty() && !shape.is_matrix() => Some(Scalar::ABSTRACT_INT),
        Some(Scalar::ABSTRACT_INT) if shape.is_matrix() => Some(Scalar::ABSTRACT_FLOAT),
        _ => scalar.filter(|&scalar| is_float(scalar) || !shape.is_matrix()),
    }
    .map(|scalar| Type::Numeric(scalar, shape))
}

fn numeric(scalar: Scalar, shape: Shape, arguments: &[Value], fault: &mut Fault) -> Option<Value> {
    let operands: Vec<_> = arguments.iter().map(Value::operand).collect::<Option<_>>()?;
    if matches!(operands[..], [(_, only)] if only == shape) {
        return Some(arguments[0].convert(scalar, fault));
    }
    let are_all = |wanted| operands.iter().all(|&(_, shape)| shape == wanted);
    let fits = match shape {
        Shape::Scalar => false,
        Shape::Vector(_) => !operands.iter().any(|(_, shape)| shape.is_matrix()),
        Shape::Matrix { rows, .. } => are_all(Shape::Scalar) || are_all(Shape::Vector(rows)),
    };
    if !fits || !operands.iter().all(|(operand, _)| converts(operand.scalar, scalar)) {
        return None;
    }
    let mut bits = Bits::new();
    for argument in arguments {
        bits.extend(argument.convert(scalar, fault).numbers().map(|it| it.bits));
    }
    if let (&[only], Shape::Vector(len)) = (&bits[..], shape) {
        bits.resize(len, only);
    }
    (bits.len() == shape.len()).then(|| Value::numeric(scalar, shape, bits))
}

/// `base[index]`.
pub(super) fn element(base: &Value, index: &Value, fault: &mut Fault) -> Option<Value> {
    let len = match base.ty {
        Type::Array(_, len) => len? as usize,
        Type::Numeric(_, Shape::Vector(len) | Shape::Matrix { columns: len, .. }) => len,
        _ => return None,
    };
    let index = index.as_integer()?;
    let within = usize::try_from(index).ok().filter(|&index| index < len);
    fault.when(within.is_none(), || format!("index {index} is out of bounds for `{}`", base.ty));
    base.part(within.unwrap_or(0))
}

/// `base.name`.
pub(super) fn member(base: &Value, name: &str) -> Option<Value> {
    match (&base.ty, &base.data) {
        (Type::Struct(it), _) => base.part(it.members.iter().position(|it| it.0 == name)?),
        (&Type::Numeric(scalar, Shape::Vector(_)), Data::Bits(bits)) => {
            let picked = swizzle(name)?.into_iter().map(|index| bits.get(index).copied());
            let picked: Bits = picked.collect::<Option<_>>()?;
            Some(Value::numeric(scalar, Shape::with_len(picked.len()), picked))
        }
        (&Type::Split(split, scalar, shape), Data::Bits(bits)) => {
            let function =
                if split == Split::Modf { MathFunction::Modf } else { MathFunction::Frexp };
            let mut both = vec![0; 2 * shape.len()];
            eval::builtin(function, [eval::Value { scalar, bits, columns: None }; 4], &mut both)?;
            let (fractions, others) = both.split_at(shape.len());
            Some(match (split, name) {
                (_, "fract") => Value::numeric(scalar, shape, fractions.into()),
                (Split::Modf, "whole") => Value::numeric(scalar, shape, others.into()),
                (Split::Frexp, "exp") => {
                    let exponent =
                        if scalar.is_abstract() { Scalar::ABSTRACT_INT } else { Scalar::I32 };
                    Value::numeric(Scalar::I32, shape, others.into())
                        .convert(exponent, &mut Fault::default())
                }
                _ => return None,
            })
        }
        _ => None,
    }
}

/// `bitcast<ty>(value)`.
pub(super) fn bitcast(ty: &Type, value: &Value, fault: &mut Fault) -> Option<Value> {
    let &Type::Numeric(scalar, shape) = ty else { return None };
    let is_large = |it: eval::Number| it.integer() > i32::MAX.into();
    let is_wide = scalar.width == 8 && value.operand()?.1 == shape;
    let value = match value.ty.scalar()? {
        Scalar::ABSTRACT_INT if is_wide => value.convert(Scalar::I64, fault),
        Scalar::ABSTRACT_FLOAT if is_wide => value.convert(Scalar::F64, fault),
        Scalar::ABSTRACT_INT if value.numbers().any(is_large) => value.convert(Scalar::U32, fault),
        _ => value.concrete(fault),
    };
    let (operand, from) = value.operand()?;
    let bytes = |scalar: Scalar, shape: Shape| {
        (scalar != Scalar::BOOL && !shape.is_matrix())
            .then(|| usize::from(scalar.width) * shape.len())
    };
    (bytes(operand.scalar, from)? == bytes(scalar, shape)?)
        .then(|| Value::computed(scalar, shape, |bits| eval::bitcast(operand, scalar, bits)))
}
