//! Writing naga's IR, one expression at a time.

use naga::proc::TypeResolution;
use naga::{
    AddressSpace, Arena, BinaryOperator, Block, Expression, GlobalVariable, Handle, Literal,
    LocalVariable, MathFunction, MemoryDecorations, Module, Range, Scalar, Span, Statement, Type,
};

/// An expression of the function being built.
pub(super) type Value = Handle<Expression>;

/// A function under construction.
pub(super) struct Builder<'a> {
    /// Where its types and private variables go.
    pub(super) module: &'a mut Module,
    pub(super) locals: Arena<LocalVariable>,
    pub(super) expressions: Arena<Expression>,
    /// Where statements go.
    pub(super) block: Block,
}

impl Builder<'_> {
    pub(super) fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    /// Adds an expression that needs no evaluation, or that a statement will evaluate.
    pub(super) fn declare(&mut self, expression: Expression) -> Value {
        self.expressions.append(expression, Span::UNDEFINED)
    }

    /// Adds an expression, and evaluates it here.
    pub(super) fn emit(&mut self, expression: Expression) -> Value {
        let value = self.declare(expression);
        self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        value
    }

    pub(super) fn type_handle(&mut self, ty: &TypeResolution) -> Handle<Type> {
        match ty {
            TypeResolution::Handle(handle) => *handle,
            TypeResolution::Value(inner) => {
                self.module.types.insert(Type { name: None, inner: inner.clone() }, Span::UNDEFINED)
            }
        }
    }

    pub(super) fn u32(&mut self, value: u32) -> Value {
        self.declare(Expression::Literal(Literal::U32(value)))
    }

    pub(super) fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.emit(Expression::Binary { op, left, right })
    }

    pub(super) fn min(&mut self, arg: Value, other: Value) -> Value {
        let fun = MathFunction::Min;
        self.emit(Expression::Math { fun, arg, arg1: Some(other), arg2: None, arg3: None })
    }

    pub(super) fn convert(&mut self, expr: Value, target: Scalar) -> Value {
        self.emit(Expression::As { expr, target })
    }

    pub(super) fn member(&mut self, base: Value, index: u32) -> Value {
        self.emit(Expression::AccessIndex { base, index })
    }

    pub(super) fn load(&mut self, pointer: Value) -> Value {
        self.emit(Expression::Load { pointer })
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value) {
        self.push(Statement::Store { pointer, value });
    }

    /// A pointer to a new variable, which is set to `value` each time control passes here.
    pub(super) fn variable(&mut self, ty: Handle<Type>, value: Value) -> Value {
        let local =
            self.locals.append(LocalVariable { name: None, ty, init: None }, Span::UNDEFINED);
        let pointer = self.declare(Expression::LocalVariable(local));
        self.store(pointer, value);
        pointer
    }

    /// As [`variable`](Self::variable), in the `private` address space.
    pub(super) fn private_variable(&mut self, ty: Handle<Type>, value: Value) -> Value {
        let global = GlobalVariable {
            name: None,
            space: AddressSpace::Private,
            binding: None,
            ty,
            init: None,
            memory_decorations: MemoryDecorations::empty(),
        };
        let global = self.module.global_variables.append(global, Span::UNDEFINED);
        let pointer = self.declare(Expression::GlobalVariable(global));
        self.store(pointer, value);
        pointer
    }

    /// Runs what `build` writes only if `condition` holds.
    pub(super) fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.block);
        build(self);
        let accept = std::mem::replace(&mut self.block, outer);
        self.push(Statement::If { condition, accept, reject: Block::new() });
    }
}
