//! Putting values into the source.

use std::rc::Rc;

use naga::{Scalar, Span};

use super::folder::{Folded, Folder, Known, Table};
use super::value::{Data, Fault, Value};
use crate::edits::bytes;
use crate::error::Diagnostic;
use crate::eval::{self, Number};
use crate::front::long_arrays::{self, MAX_PIECE};
use crate::front::split;
use crate::front::syntax::{Expression, ExpressionKind};
use crate::front::types::{Type, is_float, is_integer};
use crate::limits::MAX_EXPANDED_CONSTANTS;

impl<'s> Folder<'_, 's> {
    /// Puts the value of `expression` in its place.
    pub(super) fn write(&mut self, expression: &Expression<'s>, known: &Known) -> Folded<()> {
        let (span, value) = (expression.span, self.needed(known)?);
        self.count_copy(value, span)?;
        self.types.note_constant(span, value.ty.clone());
        if value.operand().is_none() && value.ty.scalar().is_some_and(Scalar::is_abstract) {
            self.abstract_composites.insert(bytes(span), known.clone());
        }
        let keeps_its_text = match (&expression.kind, &value.data) {
            // naga cannot read every float in hexadecimal.
            (ExpressionKind::Literal(text), _) => {
                !(value.ty.scalar().is_some_and(is_float) && text.contains(['x', 'X']))
            }
            // Keeping the name lets all the uses of a table share one copy.
            (ExpressionKind::Name(_), Data::Parts(..)) => {
                value.prints_as_constant() && !value.has_zeros()
            }
            _ => false,
        };
        if !keeps_its_text {
            let text = self.text(value, &value.ty, span)?;
            self.edits.replace(span, format!("({text})"));
        }
        Ok(())
    }

    /// The value of `known`. A fault is an error, unless the code is never evaluated.
    fn needed<'k>(&self, known: &'k Known) -> Folded<&'k Value> {
        if self.is_skipped { Ok(&known.value) } else { known.valid() }
    }

    /// Writes `expression` again as a `ty`, if it is an abstract array or the like. naga does not
    /// convert every such value, and what a helper makes is concrete already.
    pub(super) fn write_as(&mut self, expression: &Expression<'s>, ty: &Type) -> Folded<()> {
        let span = expression.span;
        let known = self.abstract_composites.remove(&bytes(span));
        if let Some(Known { value, .. }) = known.filter(|it| it.value.ty.converts_to(ty)) {
            let text = self.text(&value, ty, span)?;
            self.edits.replace(span, format!("({text})"));
        }
        Ok(())
    }

    /// If `expression` is a constant integer or a vector of them, writes `number` for each. This is
    /// for a value that is never used, and that naga might refuse as a divisor or an index.
    pub(super) fn write_harmless(&mut self, expression: &Expression<'s>, number: i128) {
        if let Some(&Type::Numeric(scalar, shape)) = self.types.of_constant(expression)
            && is_integer(scalar)
        {
            let bits = Number::from_integer(scalar, number).bits;
            let value = Value::computed(scalar, shape, |all| eval::fill(all, |_| bits));
            self.edits.replace(expression.span, format!("({value})"));
        }
    }

    /// `value` as WGSL for a `ty`, which it converts to. This declares the helpers that it calls.
    pub(super) fn text(&mut self, value: &Value, ty: &Type, span: Span) -> Folded<String> {
        split::declare(&mut self.helpers, ty, span);
        let (Data::Parts(parts, _), true) = (&value.data, value.has_long()) else {
            let mut fault = Fault::default();
            let converted = value.coerce(ty, &mut fault);
            return match fault.0.filter(|_| !self.is_skipped) {
                Some(message) => Err(Diagnostic::invalid(message, span)),
                None => Ok(converted.as_ref().unwrap_or(value).to_string()),
            };
        };
        match ty.concrete() {
            Type::Array(element, _) if value.is_long() => self.table(parts, &element, span),
            Type::Array(element, _) => self.array(parts, &element, span),
            _ => {
                let members = parts.iter().map(|part| self.text(part, &part.ty, span));
                Ok(format!("{ty}({})", members.collect::<Folded<Vec<_>>>()?.join(",")))
            }
        }
    }

    fn array(&mut self, elements: &[Value], ty: &Type, span: Span) -> Folded<String> {
        let elements = elements.iter().map(|element| self.text(element, ty, span));
        Ok(format!("array({})", elements.collect::<Folded<Vec<_>>>()?.join(",")))
    }

    /// A long array. Its pieces are named constants where they can be, so that its uses share them.
    fn table(&mut self, elements: &Rc<[Value]>, ty: &Type, span: Span) -> Folded<String> {
        let key = (elements.as_ptr(), ty.to_string());
        if let Some(table) = self.tables.get(&key) {
            return Ok(table.text.clone());
        }
        let mut pieces = Vec::new();
        for piece in elements.chunks(MAX_PIECE) {
            let mut text = self.array(piece, ty, span)?;
            if piece.iter().all(Value::prints_as_constant) {
                let stem = format!("table{} piece{}", self.tables.len(), pieces.len());
                text = self.helpers.declare(&stem, span, |name| format!("const {name} = {text};"));
            }
            pieces.push(text);
        }
        let join = long_arrays::join(&mut self.helpers, ty, elements.len(), span);
        let text = format!("{join}({})", pieces.join(","));
        self.tables.insert(key, Table { _elements: elements.clone(), text: text.clone() });
        Ok(text)
    }

    /// Counts a copy of `value` against the limit. Without one, a few lines such as `const b =
    /// array(a, a);` could exhaust memory.
    pub(super) fn count_copy(&mut self, value: &Value, span: Span) -> Folded<()> {
        self.copied = self.copied.saturating_add(value.size() - 1);
        if self.copied <= MAX_EXPANDED_CONSTANTS {
            return Ok(());
        }
        let message =
            format!("copies of constants pass the limit of {MAX_EXPANDED_CONSTANTS} elements");
        Err(Diagnostic::limit(message, span))
    }
}
