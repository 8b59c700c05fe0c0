//! Forming pointers that stay inside their view, or their fixed-size array.

use anygpu_compiler::build::Value;
use anygpu_compiler::copy::{Copier, Old};
use naga::proc::IndexableLength;
use naga::{BinaryOperator, Expression, Literal, Scalar, TypeInner};

use super::rewriter::{Result, Rewriter, View};
use crate::rewrite::flat::{FlatMemory, part_offset, stride_of};

impl Rewriter<'_> {
    /// Reads from the header where each view is, once and outside any loop.
    pub(super) fn read_views(&mut self) {
        let header = self.context.header;
        for (old, expression) in self.old.expressions.iter() {
            let Expression::GlobalVariable(variable) = *expression else { continue };
            let described = header.views.iter().find(|(slot, _)| slot.variable == variable);
            let Some(&(slot, member)) = described else { continue };
            if !self.views.contains_key(&variable) {
                let view = self.hidden(header.handle, member);
                let [skipped, len] = [0, 1].map(|index| self.new.member(view, index));
                self.views.insert(variable, View { skipped, len });
            }
            if let Some(element) = slot.flat {
                let array = self.new.declare(Expression::GlobalVariable(variable));
                self.flat.insert(old, FlatMemory { array, element });
                self.new.values.insert(old, self.views[&variable].skipped);
            }
        }
    }

    /// Converts an index to `u32`. One that is negative or too large ends up out of bounds.
    pub(super) fn unsigned(&mut self, index: Old) -> Result<Value> {
        let value = self.value(index)?;
        let narrow = match self.type_of(index).scalar() {
            Some(Scalar::U32) => return Ok(value),
            Some(Scalar::I64 | Scalar::U64) => {
                let wide = self.new.convert(value, Scalar::U64);
                let max = self.new.declare(Expression::Literal(Literal::U64(u32::MAX.into())));
                self.new.min(wide, max)
            }
            Some(Scalar::I16) => self.new.convert(value, Scalar::I32),
            _ => value,
        };
        Ok(self.new.convert(narrow, Scalar::U32))
    }

    /// `base[index]`, which is the original's `old`.
    pub(super) fn element(&mut self, old: Old, base: Old, index: Value) -> Result<Value> {
        let is_flat = self.inherit(old, base);
        let index = match self.length_of(base) {
            Some(IndexableLength::Known(len)) => {
                let last = self.new.u32(len.saturating_sub(1));
                self.new.min(index, last)
            }
            Some(IndexableLength::Dynamic) => {
                // The index is checked before the view's offset is added. Otherwise -1 would wrap
                // round to the element before the view.
                let view = self.view(base)?;
                let condition = self.new.binary(index, BinaryOperator::Less, view.len);
                self.guards.insert(old, condition);
                let accept = match is_flat {
                    true => index,
                    false => self.new.binary(index, BinaryOperator::Add, view.skipped),
                };
                let reject = self.new.u32(0);
                self.new.emit(Expression::Select { condition, accept, reject })
            }
            None => return Err(self.new.unsupported("an index into this type")),
        };
        let whole = self.value(base)?;
        if !is_flat {
            return Ok(self.new.emit(Expression::Access { base: whole, index }));
        }
        let stride = self.measure(base, stride_of)?;
        let offset = self.new.binary(index, BinaryOperator::Multiply, stride);
        Ok(self.new.binary(whole, BinaryOperator::Add, offset))
    }

    /// As [`element`](Self::element), for an index that is known to be within bounds.
    pub(super) fn member(&mut self, old: Old, base: Old, index: u32) -> Result<Value> {
        let whole = self.value(base)?;
        if !self.inherit(old, base) {
            return Ok(self.new.member(whole, index));
        }
        let offset = self.measure(base, |ty| part_offset(ty, index))?;
        Ok(self.new.binary(whole, BinaryOperator::Add, offset))
    }

    /// Gives `part` the guard and the flat binding of `whole`, and returns whether it has the latter.
    fn inherit(&mut self, part: Old, whole: Old) -> bool {
        let flat = self.flat.get(&whole).copied();
        self.guards.extend(self.guards.get(&whole).map(|&guard| (part, guard)));
        self.flat.extend(flat.map(|memory| (part, memory)));
        flat.is_some()
    }

    /// A number of bytes that follows from the type which `pointer` points at.
    fn measure(
        &mut self,
        pointer: Old,
        bytes: impl FnOnce(&TypeInner) -> Option<u32>,
    ) -> Result<Value> {
        let pointee = self.type_of(pointer).pointer_base_type();
        let bytes = pointee.and_then(|ty| bytes(ty.inner_with(&self.source.types)));
        let bytes = bytes.ok_or_else(|| self.new.unsupported("a part of this type"))?;
        Ok(self.new.u32(bytes))
    }

    pub(super) fn view(&self, array: Old) -> Result<View> {
        let view = self.old.originating_global(array).and_then(|global| self.views.get(&global));
        view.copied()
            .ok_or_else(|| self.new.unsupported("passing a runtime-sized array to a function"))
    }

    pub(super) fn is_runtime_array(&self, base: Old) -> bool {
        matches!(self.length_of(base), Some(IndexableLength::Dynamic))
    }

    fn length_of(&self, base: Old) -> Option<IndexableLength> {
        self.type_of(base).indexable_length_resolved(self.source).ok()
    }
}
