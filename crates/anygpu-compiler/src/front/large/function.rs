//! Rewriting one function, by copying it in the order that it runs.

use std::mem;

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Barrier, Block, Expression, Function, FunctionArgument, Handle, LocalVariable,
    Module, Statement, SwitchCase, Type, TypeInner,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lifetimes::{Lifetimes, Time};
use crate::build::{Builder, Source, Value};
use crate::error::Diagnostic;
use crate::operands;

/// An expression of the function being copied.
type Old = Handle<Expression>;
type Rewritten<T> = Result<T, Diagnostic>;

struct Rewriter<'a> {
    source: &'a Module,
    old: &'a Function,
    info: &'a FunctionInfo,
    lifetimes: Lifetimes<'a>,
    new: Builder<'a>,
    /// Where each expression is. Only a large one can be anything but a value.
    sources: FxHashMap<Old, Source>,
    /// Pointers to whole variables in the `function` space, which a call can take as they are.
    passable: FxHashSet<Value>,
    /// The variables that hold copies, each with its type and the time until which it is needed.
    temporaries: Vec<(Value, Handle<Type>, Time)>,
    /// The expressions that are built in place, as the first value of a variable.
    initializers: FxHashMap<Old, Handle<LocalVariable>>,
    local_bytes: &'a mut u64,
    now: Time,
}

pub(super) fn rewrite<'a>(
    source: &'a Module,
    (old, info): (&'a Function, &'a FunctionInfo),
    lifetimes: Lifetimes<'a>,
    new: Builder<'a>,
    local_bytes: &'a mut u64,
) -> Rewritten<Function> {
    let mut rewriter = Rewriter {
        source,
        old,
        info,
        lifetimes,
        new,
        sources: FxHashMap::default(),
        passable: FxHashSet::default(),
        temporaries: Vec::new(),
        initializers: FxHashMap::default(),
        local_bytes,
        now: 0,
    };
    rewriter.plan();
    rewriter.statements(&old.body)?;
    for (handle, local) in old.local_variables.iter() {
        let init = local.init.filter(|init| !rewriter.initializers.contains_key(init));
        rewriter.new.locals[handle].init = match init.map(|it| rewriter.source(it)).transpose()? {
            Some(Source::Value(value)) => Some(value),
            _ => None,
        };
    }
    Ok(rewriter.finish())
}

impl Rewriter<'_> {
    fn plan(&mut self) {
        let expressions = &self.old.expressions;
        for (part, expression) in expressions.iter().rev() {
            if let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
                *expression
                && self.large_type(part).is_some()
            {
                self.lifetimes.extend(base, part);
            }
        }
        for (handle, local) in self.old.local_variables.iter() {
            let is_built = |init: &Old| matches!(expressions[*init], Expression::Compose { .. });
            if let Some(init) = local.init.filter(is_built)
                && self.new.is_large(local.ty)
                && !self.is_table(init)
            {
                self.initializers.insert(init, handle);
            }
        }
    }

    fn finish(mut self) -> Function {
        let (mut arguments, mut result) = (self.old.arguments.clone(), self.old.result.clone());
        let returned = result.take_if(|result| self.new.is_large(result.ty));
        arguments.extend(returned.map(|it| FunctionArgument {
            name: None,
            ty: it.ty,
            binding: None,
        }));
        for argument in &mut arguments {
            if self.new.is_large(argument.ty) {
                let pointer =
                    TypeInner::Pointer { base: argument.ty, space: AddressSpace::Function };
                argument.ty = self.new.unnamed_type(pointer);
            }
        }
        let named = self.old.named_expressions.iter().filter_map(|(old, name)| {
            let &Source::Value(value) = self.sources.get(old)? else { return None };
            Some((value, name.clone()))
        });
        Function {
            name: self.old.name.clone(),
            arguments,
            result,
            named_expressions: named.collect(),
            local_variables: self.new.locals,
            expressions: self.new.expressions,
            body: self.new.block,
            diagnostic_filter_leaf: self.old.diagnostic_filter_leaf,
        }
    }

    fn statements(&mut self, block: &Block) -> Rewritten<()> {
        block.span_iter().try_for_each(|(statement, &span)| {
            (self.now, self.new.span) = (self.now + 2, span);
            let rewritten = self.statement(statement)?;
            self.new.block.extend(rewritten.map(|it| (it, span)));
            Ok(())
        })
    }

    fn block(&mut self, block: &Block) -> Rewritten<Block> {
        let outer = mem::take(&mut self.new.block);
        self.statements(block)?;
        Ok(mem::replace(&mut self.new.block, outer))
    }

    /// Writes what stands for `statement`, but for the last statement of that, which it returns.
    fn statement(&mut self, statement: &Statement) -> Rewritten<Option<Statement>> {
        Ok(Some(match *statement {
            Statement::Emit(ref range) => {
                for old in range.clone() {
                    self.new.span = self.old.expressions.get_span(old);
                    let source = self.evaluate(old)?;
                    self.sources.insert(old, source);
                }
                return Ok(None);
            }
            Statement::Block(ref body) => Statement::Block(self.block(body)?),
            Statement::If { condition, ref accept, ref reject } => Statement::If {
                condition: self.value(condition)?,
                accept: self.block(accept)?,
                reject: self.block(reject)?,
            },
            Statement::Switch { selector, ref cases } => {
                let selector = self.value(selector)?;
                let cases =
                    cases.iter().map(|it| Ok(SwitchCase { body: self.block(&it.body)?, ..*it }));
                Statement::Switch { selector, cases: cases.collect::<Rewritten<_>>()? }
            }
            Statement::Loop { ref body, ref continuing, break_if } => Statement::Loop {
                body: self.block(body)?,
                continuing: self.block(continuing)?,
                break_if: break_if.map(|condition| self.value(condition)).transpose()?,
            },
            Statement::Call { function, ref arguments, result } => {
                self.call(function, arguments, result)?
            }
            Statement::Store { pointer, value } => {
                let target = self.value(pointer)?;
                return self.store(target, value).and(Ok(None));
            }
            Statement::Return { value: Some(value) } if self.large_type(value).is_some() => {
                let last = Expression::FunctionArgument(self.old.arguments.len() as u32);
                let target = self.new.declare(last);
                self.store(target, value)?;
                Statement::Return { value: None }
            }
            Statement::WorkGroupUniformLoad { pointer, result }
                if let Some(ty) = self.large_type(result) =>
            {
                let shared = Source::Memory(self.value(pointer)?);
                self.new.push(Statement::ControlBarrier(Barrier::WORK_GROUP));
                let copy = self.copy(shared, ty, self.lifetimes.end(result))?;
                self.sources.insert(result, Source::Memory(copy));
                Statement::ControlBarrier(Barrier::WORK_GROUP)
            }
            _ => {
                let (mut copy, span) = (statement.clone(), self.new.span);
                let unsupported = || Diagnostic::unsupported("this statement", span);
                for operand in operands::of_statement(&mut copy).ok_or_else(unsupported)? {
                    *operand = self.value(*operand)?;
                }
                copy
            }
        }))
    }

    fn call(
        &mut self,
        function: Handle<Function>,
        given: &[Old],
        result: Option<Old>,
    ) -> Rewritten<Statement> {
        let mut arguments = Vec::with_capacity(given.len() + 1);
        for &old in given {
            arguments.push(match (self.large_type(old), self.source(old)?) {
                (None, _) => self.value(old)?,
                (Some(_), Source::Memory(pointer)) if self.passable.contains(&pointer) => pointer,
                (Some(ty), source) => self.copy(source, ty, self.now)?,
            });
        }
        let returned = self.source.functions[function].result.as_ref().map(|it| it.ty);
        let Some(ty) = returned.filter(|&ty| self.new.is_large(ty)) else {
            let result = result.map(|result| self.value(result)).transpose()?;
            return Ok(Statement::Call { function, arguments, result });
        };
        let target = self.temporary(ty, result.map_or(self.now, |it| self.lifetimes.end(it)))?;
        self.sources.extend(result.map(|result| (result, Source::Memory(target))));
        arguments.push(target);
        Ok(Statement::Call { function, arguments, result: None })
    }

    fn evaluate(&mut self, old: Old) -> Rewritten<Source> {
        let end = self.lifetimes.end(old);
        match (&self.old.expressions[old], self.large_type(old)) {
            (&Expression::Load { pointer }, Some(ty)) => {
                let memory = Source::Memory(self.value(pointer)?);
                match self.lifetimes.is_written_during(old, pointer) {
                    true => self.copy(memory, ty, end).map(Source::Memory),
                    false => Ok(memory),
                }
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
        }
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
    fn is_table(&mut self, old: Old) -> bool {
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

    fn store(&mut self, target: Value, value: Old) -> Rewritten<()> {
        let (source, ty) = (self.source(value)?, self.new.type_handle(&self.info[value].ty));
        self.new.copy(target, source, ty);
        Ok(())
    }

    /// A pointer to a copy of `source`, which lasts `until` that time.
    fn copy(&mut self, source: Source, ty: Handle<Type>, until: Time) -> Rewritten<Value> {
        let target = self.temporary(ty, until)?;
        self.new.copy(target, source, ty);
        Ok(target)
    }

    fn temporary(&mut self, ty: Handle<Type>, until: Time) -> Rewritten<Value> {
        let mut temporaries = self.temporaries.iter_mut();
        if let Some(free) = temporaries.find(|it| it.1 == ty && it.2 < self.now) {
            free.2 = until;
            return Ok(free.0);
        }
        let size = self.source.types[ty].inner.try_size(self.source.to_ctx()).unwrap_or(u32::MAX);
        super::reserve(self.local_bytes, size, self.new.span)?;
        let pointer = self.new.temporary(AddressSpace::Function, ty);
        self.passable.insert(pointer);
        self.temporaries.push((pointer, ty, until));
        Ok(pointer)
    }

    /// Where `old` is. One that no `Emit` covers is copied when it is first needed.
    fn source(&mut self, old: Old) -> Rewritten<Source> {
        if let Some(&source) = self.sources.get(&old) {
            return Ok(source);
        }
        let (copy, is_large) = (self.with_new_operands(old)?, self.large_type(old).is_some());
        if is_large && matches!(copy, Expression::ZeroValue(_)) {
            return Ok(Source::Zero);
        }
        let is_by_pointer = is_large && matches!(copy, Expression::FunctionArgument(_));
        let value = self.new.expressions.append(copy, self.old.expressions.get_span(old));
        let space = self.info[old].ty.inner_with(&self.source.types).pointer_space();
        if is_by_pointer || space == Some(AddressSpace::Function) {
            self.passable.insert(value);
        }
        let source = if is_by_pointer { Source::Memory(value) } else { Source::Value(value) };
        self.sources.insert(old, source);
        Ok(source)
    }

    fn value(&mut self, old: Old) -> Rewritten<Value> {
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

    fn large_type(&mut self, old: Old) -> Option<Handle<Type>> {
        self.info[old].ty.handle().filter(|&ty| self.new.is_large(ty))
    }

    fn unsupported(&self, old: Old) -> Diagnostic {
        Diagnostic::unsupported("this expression", self.old.expressions.get_span(old))
    }
}
