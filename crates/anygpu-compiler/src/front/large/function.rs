//! Rewriting one function, by copying it in the order that it runs.

use std::mem;

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Barrier, Block, Expression, Function, FunctionArgument, Handle, LocalVariable,
    Statement, SwitchCase, Type,
};
use rustc_hash::FxHashMap;

use super::lifetimes::{Lifetimes, Time};
use super::{Rewritten, Shared, call};
use crate::build::{Builder, Source, Value};
use crate::error::Diagnostic;
use crate::operands;

/// An expression of the function being copied.
pub(super) type Old = Handle<Expression>;

pub(super) struct Rewriter<'a, 's> {
    pub(super) shared: &'a mut Shared<'s>,
    pub(super) old: &'s Function,
    pub(super) info: &'s FunctionInfo,
    pub(super) lifetimes: Lifetimes<'s>,
    pub(super) new: Builder<'a>,
    pub(super) parameters: Vec<FunctionArgument>,
    /// Where each expression is. Only a large one can be anything but a value.
    pub(super) sources: FxHashMap<Old, Source>,
    /// The variables that hold copies, each with its type and the time until which it is needed.
    pub(super) temporaries: Vec<(Value, Handle<Type>, Time)>,
    /// The expressions that are built in place, as the first value of a variable.
    pub(super) initializers: FxHashMap<Old, Handle<LocalVariable>>,
    pub(super) now: Time,
    /// What the temporaries take, and the most that those of any one call do.
    pub(super) own_bytes: u64,
    pub(super) callee_bytes: u64,
    /// The pointer through which a large value is returned, once it is needed.
    result: Option<Value>,
}

/// The copy of `old` that takes its large arguments in these `spaces`, and the bytes that its
/// temporaries and its callees' need at once.
pub(super) fn rewrite<'a, 's>(
    shared: &'a mut Shared<'s>,
    (old, info): (&'s Function, &'s FunctionInfo),
    spaces: &[AddressSpace],
    mut new: Builder<'a>,
) -> Rewritten<(Function, u64)> {
    let (parameters, result) = call::signature(old, spaces, &mut new);
    let mut rewriter = Rewriter {
        lifetimes: Lifetimes::new(shared, old),
        shared,
        old,
        info,
        new,
        parameters,
        sources: FxHashMap::default(),
        temporaries: Vec::new(),
        initializers: FxHashMap::default(),
        now: 0,
        own_bytes: 0,
        callee_bytes: 0,
        result: None,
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
    let named = old.named_expressions.iter().filter_map(|(old, name)| {
        let &Source::Value(value) = rewriter.sources.get(old)? else { return None };
        Some((value, name.clone()))
    });
    let function = Function {
        name: old.name.clone(),
        arguments: rewriter.parameters,
        result,
        named_expressions: named.collect(),
        local_variables: rewriter.new.locals,
        expressions: rewriter.new.expressions,
        body: rewriter.new.block,
        diagnostic_filter_leaf: old.diagnostic_filter_leaf,
    };
    Ok((function, rewriter.own_bytes + rewriter.callee_bytes))
}

impl Rewriter<'_, '_> {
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
                    self.evaluate(old)?;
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
                let target = *self.result.get_or_insert_with(|| self.new.declare(last));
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
}
