//! WGSL forbids a call that reaches one variable by two names and writes it. naga allows it, and
//! the uniformity analysis would then miss the write.

use std::collections::BTreeMap;

use naga::{
    Block, Expression, Function, GlobalVariable, Handle, LocalVariable, Module, Span, Statement,
};

use super::walk::{blocks, functions, root};
use crate::CompileErrorKind;
use crate::error::Diagnostic;

/// The name by which a function reaches a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Argument(usize),
    Global(Handle<GlobalVariable>),
    Local(Handle<LocalVariable>),
}

/// What a function and its callees access, and whether they write it.
type Accesses = BTreeMap<Name, bool>;

pub(super) fn check(module: &Module) -> Result<(), Diagnostic> {
    let mut summaries = Vec::new();
    for function in functions(module) {
        let mut walk = Walk { function, callees: &summaries, accesses: Accesses::new() };
        walk.block(&function.body)?;
        let mut accesses = walk.accesses;
        accesses.retain(|name, _| !matches!(name, Name::Local(_)));
        summaries.push(accesses);
    }
    Ok(())
}

struct Walk<'a> {
    function: &'a Function,
    callees: &'a [Accesses],
    accesses: Accesses,
}

impl Walk<'_> {
    fn block(&mut self, block: &Block) -> Result<(), Diagnostic> {
        for (statement, &span) in block.span_iter() {
            match *statement {
                Statement::Emit(ref range) => {
                    for expression in range.clone() {
                        if let Expression::Load { pointer } = self.function.expressions[expression]
                        {
                            self.note(self.name(pointer), false);
                        }
                    }
                }
                Statement::Store { pointer, .. } => self.note(self.name(pointer), true),
                Statement::Call { function, ref arguments, .. } => {
                    self.call(function, arguments, span)?
                }
                _ => blocks(statement).into_iter().try_for_each(|inner| self.block(inner))?,
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        span: Span,
    ) -> Result<(), Diagnostic> {
        let mut reached = Accesses::new();
        for (&inner, &writes) in &self.callees[callee.index()] {
            let outer =
                if let Name::Argument(at) = inner { self.name(arguments[at]) } else { Some(inner) };
            if outer
                .and_then(|name| reached.insert(name, writes))
                .is_some_and(|wrote| wrote || writes)
            {
                let message = "this call writes a variable that it also reaches by another name";
                return Err(Diagnostic::new(CompileErrorKind::Invalid, message)
                    .at(span, "")
                    .note("WGSL forbids aliased pointers: pass a copy instead"));
            }
            self.note(outer, writes);
        }
        Ok(())
    }

    fn note(&mut self, name: Option<Name>, writes: bool) {
        if let Some(name) = name {
            *self.accesses.entry(name).or_default() |= writes;
        }
    }

    fn name(&self, pointer: Handle<Expression>) -> Option<Name> {
        match self.function.expressions[root(self.function, pointer)] {
            Expression::FunctionArgument(position) => Some(Name::Argument(position as usize)),
            Expression::GlobalVariable(global) => Some(Name::Global(global)),
            Expression::LocalVariable(local) => Some(Name::Local(local)),
            _ => None,
        }
    }
}
