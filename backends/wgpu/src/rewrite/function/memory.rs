//! Loads, stores and atomics, which have no effect outside their view.

use anygpu_compiler::build::{Builder, Value};
use anygpu_compiler::copy::{Copier, Old};
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, Handle, Scalar, Statement, Type,
    TypeInner,
};

use super::rewriter::{Result, Rewriter};
use crate::rewrite::atomics;

impl Rewriter<'_> {
    pub(super) fn load(&mut self, old: Old, pointer: Old) -> Result<Value> {
        let (guard, flat) = (self.guards.get(&pointer).copied(), self.flat.get(&pointer).copied());
        let (place, ty) = (self.value(pointer)?, self.type_handle(old));
        if self.is_float_in_word(pointer) {
            let word = self.new.load(place);
            return Ok(self.new.bitcast(word, TypeInner::Scalar(Scalar::F32)));
        }
        let load = |new: &mut Builder<'_>| match flat {
            Some(memory) => memory.load(new, place, ty),
            None => new.load(place),
        };
        let Some(condition) = guard else { return Ok(load(&mut self.new)) };
        let zero = self.new.declare(Expression::ZeroValue(ty));
        if self.type_of(old).vector_size_and_scalar().is_some() {
            // An index out of bounds was replaced by 0, and wgpu keeps even that inside the
            // binding. So the load is safe without a branch.
            let accept = load(&mut self.new);
            return Ok(self.new.emit(Expression::Select { condition, accept, reject: zero }));
        }
        let outcome = self.new.variable(ty, zero);
        self.new.if_then(condition, |new| {
            let value = load(new);
            new.store(outcome, value);
        });
        Ok(self.new.load(outcome))
    }

    pub(super) fn store(&mut self, pointer: Old, old: Old) -> Result<()> {
        let flat = self.flat.get(&pointer).copied().map(|memory| (memory, self.type_handle(old)));
        let (place, mut value) = (self.value(pointer)?, self.value(old)?);
        if self.is_float_in_word(pointer) {
            value = self.new.bitcast(value, TypeInner::Scalar(Scalar::U32));
        }
        self.guarded(pointer, |new| match flat {
            Some((memory, ty)) => memory.store(new, place, value, ty),
            None => new.store(place, value),
        });
        Ok(())
    }

    /// Outside its view an atomic acts as on a zero that never changes.
    pub(super) fn atomic(
        &mut self,
        pointer: Old,
        mut fun: AtomicFunction,
        operand: Old,
        result: Option<Old>,
    ) -> Result<()> {
        let (place, value) = (self.value(pointer)?, self.value(operand)?);
        if let AtomicFunction::Exchange { compare: Some(expected) } = &mut fun {
            *expected = self.value(*expected)?;
        }
        let (flat, is_word) = (self.flat.get(&pointer).copied(), self.is_float_in_word(pointer));
        let scalar = self.type_of(operand).scalar();
        let declared = result.map(|old| self.old.expressions[old].clone());
        let apply = |new: &mut Builder<'_>| {
            let held = flat.map(|memory| memory.atomic(new, place));
            if let Some((held, scalar)) =
                held.or(is_word.then_some((place, Scalar::U32))).zip(scalar)
            {
                return Some(atomics::atomic(new, held, scalar, fun, value));
            }
            let result = declared.map(|result| new.declare(result));
            new.push(Statement::Atomic { pointer: place, fun, value, result });
            result
        };

        let Some(old) = result.filter(|_| self.guards.contains_key(&pointer)) else {
            let mut given = None;
            self.guarded(pointer, |new| given = apply(new));
            self.new.values.extend(result.zip(given));
            return Ok(());
        };
        let outcome = self.outcome_on_zero(old, fun);
        self.guarded(pointer, |new| {
            if let Some(given) = apply(new) {
                new.store(outcome, given);
            }
        });
        let given = self.new.load(outcome);
        self.new.values.insert(old, given);
        Ok(())
    }

    /// Whether `pointer` points at a float that was [retyped](atomics::retype_workgroup_floats).
    pub(super) fn is_float_in_word(&self, pointer: Old) -> bool {
        matches!(*self.type_of(pointer), TypeInner::Pointer { base, space: AddressSpace::WorkGroup }
            if self.source.types[base].inner == TypeInner::Atomic(Scalar::F32))
    }

    /// `workgroupUniformLoad` of such a float.
    pub(super) fn load_float_uniformly(&mut self, pointer: Old, old: Old) -> Result<()> {
        let (pointer, ty) =
            (self.value(pointer)?, self.new.unnamed_type(TypeInner::Scalar(Scalar::U32)));
        let result = self.new.declare(Expression::WorkGroupUniformLoadResult { ty });
        self.new.push(Statement::WorkGroupUniformLoad { pointer, result });
        let float = self.new.bitcast(result, TypeInner::Scalar(Scalar::F32));
        self.new.values.insert(old, float);
        Ok(())
    }

    /// A variable that holds the `result` which `fun` has on a zero.
    fn outcome_on_zero(&mut self, result: Old, fun: AtomicFunction) -> Value {
        let ty = self.type_handle(result);
        let zero = self.new.declare(Expression::ZeroValue(ty));
        let outcome = self.new.variable(ty, zero);
        // Exchanging a zero must succeed, or the usual retry loop would never end.
        if let AtomicFunction::Exchange { compare: Some(expected) } = fun {
            let [old_value, exchanged] = [0, 1].map(|index| self.new.member(outcome, index));
            let zero = self.new.load(old_value);
            let is_expected = self.new.binary(zero, BinaryOperator::Equal, expected);
            self.new.store(exchanged, is_expected);
        }
        outcome
    }

    /// Runs what `access` writes only if `pointer` is within its view.
    fn guarded(&mut self, pointer: Old, access: impl FnOnce(&mut Builder<'_>)) {
        match self.guards.get(&pointer) {
            Some(&guard) => self.new.if_then(guard, access),
            None => access(&mut self.new),
        }
    }

    fn type_handle(&mut self, old: Old) -> Handle<Type> {
        self.new.type_handle(&self.info[old].ty)
    }
}
