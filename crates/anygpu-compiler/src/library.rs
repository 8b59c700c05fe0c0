//! Copying functions from a module of our own WGSL into the kernels that need them.

use std::mem;

use naga::{
    Arena, Block, Constant, Expression, Function, Handle, Module, Span, Statement, Type, TypeInner,
};
use rustc_hash::FxHashMap;

use crate::walk::{blocks_mut, operands_mut};

/// What has been copied from a library into one module. A library has no structs and no variables at
/// module scope. The copies have no spans, since theirs would not be in the kernel's source.
pub struct Library {
    source: &'static Module,
    functions: FxHashMap<Handle<Function>, Handle<Function>>,
    constants: FxHashMap<Handle<Constant>, Handle<Constant>>,
}

impl Library {
    /// Nothing of `source` has been copied yet.
    pub fn new(source: &'static Module) -> Self {
        Self { source, functions: FxHashMap::default(), constants: FxHashMap::default() }
    }

    /// The function `name` in `module`, if the library has one.
    pub fn get(&mut self, name: &str, module: &mut Module) -> Option<Handle<Function>> {
        let original = self.source.functions.fetch_if(|it| it.name.as_deref() == Some(name))?;
        Some(self.function(original, module))
    }

    fn function(&mut self, original: Handle<Function>, module: &mut Module) -> Handle<Function> {
        if let Some(&copy) = self.functions.get(&original) {
            return copy;
        }
        let mut function = self.source.functions[original].clone();
        let parameters = function.arguments.iter_mut().map(|it| &mut it.ty);
        let locals = function.local_variables.iter_mut().map(|(_, it)| &mut it.ty);
        for ty in parameters.chain(locals).chain(function.result.as_mut().map(|it| &mut it.ty)) {
            *ty = self.ty(*ty, module);
        }
        for (_, expression) in function.expressions.iter_mut() {
            self.redirect_expression(expression, module);
        }
        self.redirect_block(&mut function.body, module);
        clear_spans(&mut function.expressions);
        clear_spans(&mut function.local_variables);
        let copy = module.functions.append(function, Span::UNDEFINED);
        self.functions.insert(original, copy);
        copy
    }

    fn ty(&self, original: Handle<Type>, module: &mut Module) -> Handle<Type> {
        let mut ty = self.source.types[original].clone();
        if let TypeInner::Array { base, .. } = &mut ty.inner {
            *base = self.ty(*base, module);
        }
        module.types.insert(ty, Span::UNDEFINED)
    }

    fn constant(&mut self, original: Handle<Constant>, module: &mut Module) -> Handle<Constant> {
        if let Some(&copy) = self.constants.get(&original) {
            return copy;
        }
        let Constant { ty, init, .. } = self.source.constants[original];
        let (ty, init) = (self.ty(ty, module), self.constant_expression(init, module));
        let copy = module.constants.append(Constant { name: None, ty, init }, Span::UNDEFINED);
        self.constants.insert(original, copy);
        copy
    }

    fn constant_expression(
        &mut self,
        original: Handle<Expression>,
        module: &mut Module,
    ) -> Handle<Expression> {
        let mut expression = self.source.global_expressions[original].clone();
        self.redirect_expression(&mut expression, module);
        for operand in operands_mut(&mut expression).1 {
            *operand = self.constant_expression(*operand, module);
        }
        module.global_expressions.append(expression, Span::UNDEFINED)
    }

    fn redirect_expression(&mut self, expression: &mut Expression, module: &mut Module) {
        match expression {
            Expression::Bitcast { ty, .. }
            | Expression::Compose { ty, .. }
            | Expression::ZeroValue(ty) => *ty = self.ty(*ty, module),
            Expression::Constant(constant) => *constant = self.constant(*constant, module),
            Expression::CallResult(callee) => *callee = self.function(*callee, module),
            _ => {}
        }
    }

    fn redirect_block(&mut self, block: &mut Block, module: &mut Module) {
        for (statement, span) in block.span_iter_mut() {
            span.into_iter().for_each(|span| *span = Span::UNDEFINED);
            if let Statement::Call { function, .. } = statement {
                *function = self.function(*function, module);
            }
            blocks_mut(statement).into_iter().for_each(|inner| self.redirect_block(inner, module));
        }
    }
}

fn clear_spans<T>(arena: &mut Arena<T>) {
    for item in mem::take(arena).into_inner() {
        arena.append(item, Span::UNDEFINED);
    }
}
