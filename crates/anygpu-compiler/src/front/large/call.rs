//! Passing and returning large values by pointer.

use naga::{
    AddressSpace, Expression, Function, FunctionArgument, FunctionResult, Handle, Statement,
    TypeInner,
};

use super::function::{self, Old, Rewriter};
use super::{Rewritten, Variant};
use crate::build::{Builder, Source, Value};

/// The parameters and the result of `old`, when its large arguments are in these `spaces`.
pub(super) fn signature(
    old: &Function,
    spaces: &[AddressSpace],
    new: &mut Builder<'_>,
) -> (Vec<FunctionArgument>, Option<FunctionResult>) {
    let (mut parameters, mut result) = (old.arguments.clone(), old.result.clone());
    let returned = result.take_if(|result| new.is_large(result.ty));
    parameters.extend(returned.map(|it| FunctionArgument { name: None, ty: it.ty, binding: None }));
    let mut spaces = spaces.iter().copied();
    for parameter in &mut parameters {
        if new.is_large(parameter.ty) {
            let space = spaces.next().unwrap_or(AddressSpace::Function);
            parameter.ty = new.unnamed_type(TypeInner::Pointer { base: parameter.ty, space });
        }
    }
    (parameters, result)
}

impl Rewriter<'_, '_> {
    pub(super) fn call(
        &mut self,
        callee: Handle<Function>,
        given: &[Old],
        result: Option<Old>,
    ) -> Rewritten<Statement> {
        let (mut arguments, mut spaces) = (Vec::with_capacity(given.len() + 1), Vec::new());
        for &old in given {
            let pointer = match (self.large_type(old), self.source(old)?) {
                (None, _) => {
                    arguments.push(self.value(old)?);
                    continue;
                }
                (_, Source::Memory(pointer)) => pointer,
                (Some(ty), source) => self.copy(source, ty, self.now)?,
            };
            arguments.push(pointer);
            spaces.push(self.space_of(pointer));
        }
        let (function, bytes) = self.variant(callee, spaces)?;
        self.callee_bytes = self.callee_bytes.max(bytes);
        self.check_bytes()?;
        let returned = self.shared.source.functions[callee].result.as_ref().map(|it| it.ty);
        let Some(ty) = returned.filter(|&ty| self.new.is_large(ty)) else {
            let value = result.map(|_| self.new.declare(Expression::CallResult(function)));
            self.sources.extend(result.zip(value.map(Source::Value)));
            return Ok(Statement::Call { function, arguments, result: value });
        };
        let target = self.temporary(ty, result.map_or(self.now, |it| self.lifetimes.end(it)))?;
        self.sources.extend(result.map(|result| (result, Source::Memory(target))));
        arguments.push(target);
        Ok(Statement::Call { function, arguments, result: None })
    }

    fn variant(
        &mut self,
        callee: Handle<Function>,
        spaces: Vec<AddressSpace>,
    ) -> Rewritten<Variant> {
        let key = (callee, spaces);
        if let Some(&made) = self.shared.variants.get(&key) {
            return Ok(made);
        }
        let (functions, info) = (&self.shared.source.functions, &self.shared.info[callee]);
        let new = self.new.another(functions[callee].local_variables.clone());
        let (function, bytes) =
            function::rewrite(self.shared, (&functions[callee], info), &key.1, new)?;
        let made = (self.new.module.functions.append(function, functions.get_span(callee)), bytes);
        self.shared.variants.insert(key, made);
        Ok(made)
    }

    fn space_of(&self, pointer: Value) -> AddressSpace {
        let module = &*self.new.module;
        match self.new.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.space_of(base)
            }
            Expression::GlobalVariable(global) => module.global_variables[global].space,
            Expression::FunctionArgument(position) => {
                let ty = &module.types[self.parameters[position as usize].ty].inner;
                ty.pointer_space().unwrap_or(AddressSpace::Function)
            }
            _ => AddressSpace::Function,
        }
    }
}
