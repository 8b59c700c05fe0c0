//! Where each value is: in an expression, in the memory that it came from, or in a copy.

use naga::{AddressSpace, Expression, Handle, Type};

use super::Rewritten;
use super::function::{Old, Rewriter};
use super::lifetimes::Time;
use crate::build::{Source, Value};
use crate::error::Diagnostic;
use crate::limits::INLINED_LOCAL_BYTES;
use crate::{CompileErrorKind, operands};

impl Rewriter<'_, '_> {
    /// Finds a place for `old`, where it is emitted.
    pub(super) fn evaluate(&mut self, old: Old) -> Rewritten<()> {
        let end = self.lifetimes.end(old);
        let source = match (&self.old.expressions[old], self.large_type(old)) {
            _ if self.sources.contains_key(&old) => return Ok(()),
            (&Expression::Load { pointer }, Some(_)) => {
                let memory = self.value(pointer)?;
                return self.load(old, memory, pointer, end);
            }
            (Expression::Compose { components, .. }, Some(ty)) if !self.is_table(old) => {
                let target = match self.initializers.get(&old) {
                    Some(&local) => self.new.declare(Expression::LocalVariable(local)),
                    None => self.temporary(ty, end)?,
                };
                for (index, &component) in (0..).zip(components) {
                    let part = self.new.member(target, index);
                    self.store(part, component)?;
                }
                Ok(Source::Memory(target))
            }
            (&Expression::Access { base, index }, _) => {
                let index = self.value(index)?;
                self.part(old, base, |base| Expression::Access { base, index })
            }
            (&Expression::AccessIndex { base, index }, _) => {
                self.part(old, base, |base| Expression::AccessIndex { base, index })
            }
            _ => self.with_new_operands(old).map(|copy| Source::Value(self.new.emit(copy))),
        };
        self.sources.insert(old, source?);
        Ok(())
    }

    /// Has `old` stand for what `memory` holds now, until `end`. That is all or part of what `pointer`
    /// pointed at, and no more of it is read than must be before it changes.
    fn load(&mut self, old: Old, memory: Value, pointer: Old, end: Time) -> Rewritten<()> {
        let source = match (self.large_type(old), self.lifetimes.only_parts(old)) {
            (None, _) => Source::Value(self.new.load(memory)),
            _ if !self.lifetimes.is_written(pointer, self.now, end) => Source::Memory(memory),
            (Some(ty), None) => Source::Memory(self.copy(Source::Memory(memory), ty, end)?),
            (_, Some(parts)) => {
                return parts.into_iter().try_for_each(|(index, part)| {
                    let memory = self.new.member(memory, index);
                    self.load(part, memory, pointer, end)
                });
            }
        };
        self.sources.insert(old, source);
        Ok(())
    }

    /// A variable that nothing else needs from now `until` that time.
    pub(super) fn temporary(&mut self, ty: Handle<Type>, until: Time) -> Rewritten<Value> {
        if let Some(free) = self.temporaries.iter_mut().find(|it| it.1 == ty && it.2 < self.now) {
            free.2 = until;
            return Ok(free.0);
        }
        let source = self.shared.source;
        self.own_bytes +=
            u64::from(source.types[ty].inner.try_size(source.to_ctx()).unwrap_or(u32::MAX));
        self.check_bytes()?;
        let pointer = self.new.temporary(AddressSpace::Function, ty);
        self.temporaries.push((pointer, ty, until));
        Ok(pointer)
    }

    pub(super) fn check_bytes(&self) -> Rewritten<()> {
        let total = self.own_bytes + self.callee_bytes;
        if total <= INLINED_LOCAL_BYTES {
            return Ok(());
        }
        let message = format!(
            "copies of large values need {total} bytes of local memory; the limit is {INLINED_LOCAL_BYTES}"
        );
        Err(Diagnostic::new(CompileErrorKind::Limit, message).at(self.new.span, ""))
    }

    /// Where `old` is. One that no `Emit` covers is copied when it is first needed.
    pub(super) fn source(&mut self, old: Old) -> Rewritten<Source> {
        if let Some(&source) = self.sources.get(&old) {
            return Ok(source);
        }
        let (copy, is_large) = (self.with_new_operands(old)?, self.large_type(old).is_some());
        let place = match copy {
            Expression::ZeroValue(_) if is_large => return Ok(Source::Zero),
            Expression::FunctionArgument(_) if is_large => Source::Memory,
            _ => Source::Value,
        };
        let source = place(self.new.expressions.append(copy, self.old.expressions.get_span(old)));
        self.sources.insert(old, source);
        Ok(source)
    }

    fn part(
        &mut self,
        old: Old,
        whole: Old,
        access: impl FnOnce(Value) -> Expression,
    ) -> Rewritten<Source> {
        let whole = self.source(whole)?;
        let part = self.new.part(whole, access);
        if self.large_type(old).is_some() || matches!(part, Source::Value(_)) {
            return Ok(part);
        }
        let ty = self.new.type_handle(&self.info[old].ty);
        Ok(Source::Value(self.new.read(part, ty)))
    }

    /// Whether `old` is made of literals alone, so that the source text bounds its size.
    pub(super) fn is_table(&mut self, old: Old) -> bool {
        match self.old.expressions[old] {
            Expression::Literal(_) | Expression::Constant(_) => true,
            Expression::ZeroValue(ty) => !self.new.is_large(ty),
            // A `let` could double it.
            Expression::Compose { ref components, .. } => components
                .iter()
                .all(|&it| !self.old.named_expressions.contains_key(&it) && self.is_table(it)),
            _ => false,
        }
    }

    pub(super) fn store(&mut self, target: Value, value: Old) -> Rewritten<()> {
        let (source, ty) = (self.source(value)?, self.new.type_handle(&self.info[value].ty));
        self.new.copy(target, source, ty);
        Ok(())
    }

    /// A pointer to a copy of `source`, which lasts `until` that time.
    pub(super) fn copy(
        &mut self,
        source: Source,
        ty: Handle<Type>,
        until: Time,
    ) -> Rewritten<Value> {
        let target = self.temporary(ty, until)?;
        self.new.copy(target, source, ty);
        Ok(target)
    }

    pub(super) fn value(&mut self, old: Old) -> Rewritten<Value> {
        match self.source(old)? {
            Source::Value(value) => Ok(value),
            _ => Err(self.unsupported(old)),
        }
    }

    fn with_new_operands(&mut self, old: Old) -> Rewritten<Expression> {
        let mut copy = self.old.expressions[old].clone();
        for operand in operands::of_expression(&mut copy).ok_or_else(|| self.unsupported(old))? {
            *operand = self.value(*operand)?;
        }
        Ok(copy)
    }

    pub(super) fn large_type(&mut self, old: Old) -> Option<Handle<Type>> {
        self.info[old].ty.handle().filter(|&ty| self.new.is_large(ty))
    }

    fn unsupported(&self, old: Old) -> Diagnostic {
        Diagnostic::unsupported("this expression", self.old.expressions.get_span(old))
    }
}
