//! Indexing, with its bounds: a runtime-sized array is checked, and anything else is clamped.

use std::rc::Rc;

use super::Lowering;
use super::datum::{Datum, Place};
use crate::ir::{self, Address, BinaryOp, Bound, MemoryId, Op, Space, Value};
use crate::types::{Sequence, Type};

/// A value with up to this many scalars is indexed by selects, and a larger one through memory.
const MOST_SELECTED: u64 = 16;

impl Lowering<'_> {
    /// A member, or an element at a constant index, of a value or of what a pointer points at.
    pub(super) fn part(&mut self, base: &Datum, index: u32) -> Option<Datum> {
        let Datum::Pointer(place) = base else { return base.parts().get(index as usize).cloned() };
        match place.ty.part(index) {
            Some((offset, ty)) => Some(Datum::pointer(place.address.plus(offset), ty)),
            None => {
                let index = self.builder.int(index);
                self.element_pointer(place, index, false)
            }
        }
    }

    pub(super) fn element_pointer(
        &mut self,
        place: &Place,
        index: Value,
        signed: bool,
    ) -> Option<Datum> {
        let Type::Sequence(all) = &place.ty else { return None };
        let bound = match all.len {
            Some(len) => Bound::Clamped(len - 1),
            None if signed => {
                // Read as unsigned, a negative index could land inside a very long array.
                let (len, most) = (self.length(place), self.builder.int(1 << 31));
                Bound::Checked(self.builder.binary(BinaryOp::UMin, len, most))
            }
            None => Bound::Checked(self.length(place)),
        };
        Some(Datum::pointer(place.address.indexed(index, all.stride, bound), &all.element))
    }

    pub(super) fn length(&mut self, array: &Place) -> Value {
        self.builder.define(ir::Type::I32, Op::Length(array.address.memory))
    }

    /// An element of a value of type `ty`.
    pub(super) fn element(
        &mut self,
        parts: &Rc<[Datum]>,
        ty: &Type,
        index: Value,
    ) -> Option<Datum> {
        let Type::Sequence(all) = ty else { return None };
        let last = parts.len().checked_sub(1)?;
        if let Some(index) = self.builder.function().constant(index) {
            return Some(parts[last.min(index as usize)].clone());
        }
        if ty.scalar_count() <= MOST_SELECTED {
            return self.select_element(parts, all, index);
        }
        let memory = self.table(parts, ty).unwrap_or_else(|| {
            let memory = self.add_memory(None, Space::Private, ty);
            self.store(&Address::of(memory), ty, &Datum::Parts(Rc::clone(parts)));
            memory
        });
        let element = Address::of(memory).indexed(index, all.stride, Bound::Clamped(last as u32));
        Some(self.load(&element, &all.element))
    }

    fn select_element(&mut self, parts: &[Datum], all: &Sequence, index: Value) -> Option<Datum> {
        let (last, others) = parts.split_last()?;
        let mut chosen = last.scalars();
        for (position, part) in (0..).zip(others) {
            let position = self.builder.int(position);
            let is_it = self.builder.binary(BinaryOp::Eq, index, position);
            for (chosen, candidate) in chosen.iter_mut().zip(part.scalars()) {
                *chosen = self.builder.select(is_it, candidate, *chosen);
            }
        }
        Datum::assemble(&all.element, &mut chosen.into_iter())
    }

    /// Constant memory that holds `parts`, if they are all constant.
    fn table(&mut self, parts: &Rc<[Datum]>, ty: &Type) -> Option<MemoryId> {
        if let Some((_, memory)) = self.tables.get(&parts.as_ptr()) {
            return Some(*memory);
        }
        let mut words = vec![0; ty.size() as usize / 4];
        for ((offset, _), scalar) in ty.scalars().zip(Datum::Parts(Rc::clone(parts)).scalars()) {
            words[offset as usize / 4] = self.builder.function().constant(scalar)?;
        }
        let memory = self.add_memory(Some("table"), Space::Constant(words), ty);
        self.tables.insert(parts.as_ptr(), (Rc::clone(parts), memory));
        Some(memory)
    }
}
