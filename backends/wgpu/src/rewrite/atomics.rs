//! Atomics that are held as words: in a flat binding whose atomics are of several types, and for
//! `atomic<f32>` in workgroup memory, which wgpu never asks of an adapter.

use anygpu_compiler::build::{Builder, Value};
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, Handle, MathFunction, Module,
    PredeclaredType, Scalar, Span, Statement, Type, TypeInner,
};
use rustc_hash::FxHashMap;

use super::loops::limit_iterations;

/// Makes each `atomic<f32>` in workgroup memory an `atomic<u32>`. Returns whether there were any.
pub(super) fn retype_workgroup_floats(module: &mut Module) -> bool {
    let mut changed = FxHashMap::default();
    for handle in module.types.iter().map(|(handle, _)| handle).collect::<Vec<_>>() {
        let mut ty = module.types[handle].clone();
        let retype = |part: &mut Handle<Type>| *part = changed.get(part).copied().unwrap_or(*part);
        match &mut ty.inner {
            TypeInner::Atomic(scalar @ Scalar::F32) => *scalar = Scalar::U32,
            TypeInner::Array { base, .. } => retype(base),
            TypeInner::Struct { members, .. } => {
                members.iter_mut().for_each(|it| retype(&mut it.ty))
            }
            _ => {}
        }
        if ty != module.types[handle] {
            changed.insert(handle, module.types.insert(ty, Span::UNDEFINED));
        }
    }
    let mut has_any = false;
    for (_, variable) in module.global_variables.iter_mut() {
        if variable.space == AddressSpace::WorkGroup
            && let Some(&ty) = changed.get(&variable.ty)
        {
            (variable.ty, has_any) = (ty, true);
        }
    }
    has_any
}

/// Applies `fun` to the `scalar` in an atomic whose own type is `held`, and returns its result.
pub(super) fn atomic(
    new: &mut Builder<'_>,
    (pointer, held): (Value, Scalar),
    scalar: Scalar,
    fun: AtomicFunction,
    operand: Value,
) -> Value {
    use AtomicFunction as F;
    if scalar == held {
        return apply(new, pointer, scalar, fun, operand);
    }
    let math =
        |fun| move |arg| Expression::Math { fun, arg, arg1: Some(operand), arg2: None, arg3: None };
    let binary = |op| move |left| Expression::Binary { op, left, right: operand };
    let word = to_word(new, operand);
    let old = match fun {
        F::Exchange { compare: Some(expected) } => {
            let expected = to_word(new, expected);
            let [old, exchanged] = compare_exchange(new, pointer, expected, word);
            let components = vec![new.bitcast(old, TypeInner::Scalar(scalar)), exchanged];
            let ty = exchange_result(new, scalar);
            return new.emit(Expression::Compose { ty, components });
        }
        F::Min => update(new, pointer, scalar, math(MathFunction::Min)),
        F::Max => update(new, pointer, scalar, math(MathFunction::Max)),
        F::Add if scalar == Scalar::F32 => {
            update(new, pointer, scalar, binary(BinaryOperator::Add))
        }
        F::Subtract if scalar == Scalar::F32 => {
            update(new, pointer, scalar, binary(BinaryOperator::Subtract))
        }
        // These give the same bits for any type.
        F::Add
        | F::Subtract
        | F::And
        | F::ExclusiveOr
        | F::InclusiveOr
        | F::Exchange { compare: None } => apply(new, pointer, Scalar::U32, fun, word),
    };
    new.bitcast(old, TypeInner::Scalar(scalar))
}

fn apply(
    new: &mut Builder<'_>,
    pointer: Value,
    scalar: Scalar,
    fun: AtomicFunction,
    value: Value,
) -> Value {
    let comparison = matches!(fun, AtomicFunction::Exchange { compare: Some(_) });
    let ty = match comparison {
        true => exchange_result(new, scalar),
        false => new.unnamed_type(TypeInner::Scalar(scalar)),
    };
    let result = new.declare(Expression::AtomicResult { ty, comparison });
    new.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
    result
}

/// Replaces the `scalar` in a word by `next` of it, and returns the word as it was.
fn update(
    new: &mut Builder<'_>,
    pointer: Value,
    scalar: Scalar,
    next: impl FnOnce(Value) -> Expression,
) -> Value {
    let (ty, first) = (new.unnamed_type(TypeInner::Scalar(Scalar::U32)), new.load(pointer));
    let seen = new.variable(ty, first);
    let mut body = new.nested(|new| {
        let expected = new.load(seen);
        let old = new.bitcast(expected, TypeInner::Scalar(scalar));
        let wanted = new.emit(next(old));
        let wanted = to_word(new, wanted);
        let [found, exchanged] = compare_exchange(new, pointer, expected, wanted);
        new.store(seen, found);
        new.if_then(exchanged, |new| new.push(Statement::Break));
    });
    limit_iterations(new, &mut body);
    new.push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
    new.load(seen)
}

/// The old word, and whether it was exchanged.
fn compare_exchange(
    new: &mut Builder<'_>,
    pointer: Value,
    expected: Value,
    wanted: Value,
) -> [Value; 2] {
    let fun = AtomicFunction::Exchange { compare: Some(expected) };
    let result = apply(new, pointer, Scalar::U32, fun, wanted);
    [0, 1].map(|index| new.member(result, index))
}

fn exchange_result(new: &mut Builder<'_>, scalar: Scalar) -> Handle<Type> {
    new.module.generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(scalar))
}

fn to_word(new: &mut Builder<'_>, value: Value) -> Value {
    new.bitcast(value, TypeInner::Scalar(Scalar::U32))
}
