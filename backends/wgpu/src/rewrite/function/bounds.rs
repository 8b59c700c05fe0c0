//! Keeping every access inside its view, or its fixed-size array.

use anygpu_compiler::build::Value;
use anygpu_hal::Result;
use naga::proc::IndexableLength;
use naga::{AtomicFunction, BinaryOperator, Expression, Handle, Literal, Scalar, Statement, Type};

use super::{Old, Rewriter, View};
use crate::device::unsupported;

impl Rewriter<'_> {
    /// An index as a `u32`. A negative or wider one is past the end of anything.
    pub(super) fn unsigned(&mut self, index: Old) -> Result<Value> {
        let value = self.value(index)?;
        let narrow = match self.type_of(index).scalar() {
            Some(Scalar::U32) => return Ok(value),
            Some(Scalar::I64 | Scalar::U64) => {
                let wide = self.new.convert(value, Scalar::U64);
                let most = self.new.declare(Expression::Literal(Literal::U64(u32::MAX.into())));
                self.new.min(wide, most)
            }
            _ => value,
        };
        Ok(self.new.convert(narrow, Scalar::U32))
    }

    pub(super) fn element(&mut self, old: Old, base: Old, index: Value) -> Result<Value> {
        let index = match self.length_of(base) {
            Some(IndexableLength::Known(len)) => {
                self.inherit_guard(old, base);
                let last = self.new.u32(len.saturating_sub(1));
                self.new.min(index, last)
            }
            Some(IndexableLength::Dynamic) => {
                // Checked before it is moved, or -1 would wrap round to the view's neighbour.
                let view = self.view(base)?;
                let condition = self.new.binary(index, BinaryOperator::Less, view.len);
                self.guards.insert(old, condition);
                let accept = self.new.binary(index, BinaryOperator::Add, view.skipped);
                let reject = self.new.u32(0);
                self.new.emit(Expression::Select { condition, accept, reject })
            }
            None => return Err(unsupported("an index into this type")),
        };
        let base = self.value(base)?;
        Ok(self.new.emit(Expression::Access { base, index }))
    }

    pub(super) fn load(&mut self, old: Old, pointer: Old) -> Result<Value> {
        let guard = self.guards.get(&pointer).copied();
        let pointer = self.value(pointer)?;
        let Some(condition) = guard else { return Ok(self.new.load(pointer)) };
        if self.type_of(old).vector_size_and_scalar().is_some() {
            // A stray pointer is to element 0, which every binding has, so this needs no branch.
            let accept = self.new.load(pointer);
            let (_, reject) = self.zero(old);
            return Ok(self.new.emit(Expression::Select { condition, accept, reject }));
        }
        let outcome = self.zeroed_variable(old);
        self.new.when(condition, |new| {
            let value = new.load(pointer);
            new.store(outcome, value);
        });
        Ok(self.new.load(outcome))
    }

    /// Outside its view an atomic acts as on a zero that never changes.
    pub(super) fn guarded_atomic(
        &mut self,
        guard: Value,
        atomic: Statement,
        result: Old,
    ) -> Result<()> {
        let outcome = self.zeroed_variable(result);
        // Exchanging a zero must succeed, or the usual retry loop would never end.
        if let Statement::Atomic {
            fun: AtomicFunction::Exchange { compare: Some(expected) }, ..
        } = atomic
        {
            let [old_value, exchanged] = [0, 1].map(|index| self.new.member(outcome, index));
            let zero = self.new.load(old_value);
            let is_expected = self.new.binary(zero, BinaryOperator::Equal, expected);
            self.new.store(exchanged, is_expected);
        }
        let within = self.value(result)?;
        self.new.when(guard, |new| {
            new.push(atomic);
            new.store(outcome, within);
        });
        let value = self.new.load(outcome);
        self.values.insert(result, value);
        Ok(())
    }

    pub(super) fn inherit_guard(&mut self, part: Old, whole: Old) {
        if let Some(&guard) = self.guards.get(&whole) {
            self.guards.insert(part, guard);
        }
    }

    pub(super) fn view(&self, array: Old) -> Result<View> {
        let view = self.old.originating_global(array).and_then(|global| self.views.get(&global));
        view.copied().ok_or_else(|| unsupported("passing a runtime-sized array to a function"))
    }

    /// The type of `like`, and its zero.
    fn zero(&mut self, like: Old) -> (Handle<Type>, Value) {
        let ty = self.new.type_handle(&self.info[like].ty);
        (ty, self.new.declare(Expression::ZeroValue(ty)))
    }

    fn zeroed_variable(&mut self, like: Old) -> Value {
        let (ty, zero) = self.zero(like);
        self.new.variable(ty, zero)
    }

    pub(super) fn is_runtime_array(&self, base: Old) -> bool {
        matches!(self.length_of(base), Some(IndexableLength::Dynamic))
    }

    fn length_of(&self, base: Old) -> Option<IndexableLength> {
        self.type_of(base).indexable_length_resolved(self.source).ok()
    }
}
