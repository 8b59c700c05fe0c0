//! Copies the functions that an entry point calls, mending them on the way.
//!
//! An expression may only refer to earlier ones, so nothing can be inserted in place.

use std::mem;

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    Arena, Block, Expression, Function, FunctionArgument, GatherMode, Handle, Literal,
    LocalVariable, Module, Range, Scalar, Span, Statement, SwitchCase, Type,
};
use rustc_hash::FxHashMap;

use super::early::Early;
use super::pointers::Target;
use crate::error::Diagnostic;
use crate::front::budget::Cost;
use crate::{CompileErrorKind, operands};

/// An expression of the copy.
pub(super) type Value = Handle<Expression>;
/// An expression of the original.
type Old = Handle<Expression>;
/// A function, and the target of each parameter that has one.
type Variant = (Handle<Function>, Vec<Option<Target>>);

/// The module being made.
struct Copies<'s> {
    source: &'s Module,
    module: Module,
    made: FxHashMap<Variant, Handle<Function>>,
    /// Variants can multiply. Each is inlined at least once, so the same limits stop them.
    cost: Cost,
}

pub(super) struct Copier<'c, 's> {
    copies: &'c mut Copies<'s>,
    old: &'s Function,
    early: Early<'s>,
    /// Its body is the block that statements are going to.
    pub(super) new: Function,
    types: Typifier,
    values: FxHashMap<Old, Value>,
    /// The variable that hides each `let` that needs one.
    hiding_places: FxHashMap<Old, Value>,
}

pub(super) fn module(source: &Module) -> Result<Module, Diagnostic> {
    let module = Module { functions: Arena::new(), ..source.clone() };
    let mut copies = Copies { source, module, made: FxHashMap::default(), cost: Cost::default() };
    copies.module.entry_points[0].function =
        copies.function(&source.entry_points[0].function, &[])?;
    Ok(copies.module)
}

impl<'s> Copies<'s> {
    fn variant(&mut self, variant: Variant) -> Result<Handle<Function>, Diagnostic> {
        if let Some(&made) = self.made.get(&variant) {
            return Ok(made);
        }
        let (functions, (original, targets)) = (&self.source.functions, &variant);
        let function = self.function(&functions[*original], targets)?;
        let made = self.module.functions.append(function, functions.get_span(*original));
        self.made.insert(variant, made);
        Ok(made)
    }

    fn function(
        &mut self,
        old: &'s Function,
        targets: &[Option<Target>],
    ) -> Result<Function, Diagnostic> {
        self.cost.operations += (old.expressions.len() + old.local_variables.len()) as u64;
        let new = Function {
            name: old.name.clone(),
            result: old.result.clone(),
            local_variables: old.local_variables.clone(),
            diagnostic_filter_leaf: old.diagnostic_filter_leaf,
            ..Function::default()
        };
        let mut copier = Copier {
            copies: self,
            old,
            early: Early::new(old),
            new,
            types: Typifier::new(),
            values: FxHashMap::default(),
            hiding_places: FxHashMap::default(),
        };
        copier.parameters(targets);
        copier.statements(&old.body)?;
        for (handle, local) in old.local_variables.iter() {
            copier.new.local_variables[handle].init =
                local.init.map(|init| copier.value(init)).transpose()?;
        }
        for (&named, name) in &old.named_expressions {
            let value = copier.value(named)?;
            copier.new.named_expressions.insert(value, name.clone());
        }
        Ok(copier.new)
    }
}

impl Copier<'_, '_> {
    pub(super) fn module(&self) -> &Module {
        &self.copies.module
    }

    /// Adds an expression that needs no evaluation, or that a statement will evaluate.
    pub(super) fn add(&mut self, expression: Expression, span: Span) -> Value {
        self.new.expressions.append(expression, span)
    }

    /// Adds an expression, and evaluates it here.
    pub(super) fn emit(&mut self, expression: Expression, span: Span) -> Value {
        let value = self.add(expression, span);
        if let Some(Statement::Emit(range)) = self.new.body.last_mut()
            && let Some((first, last)) = range.first_and_last()
            && last.index() + 1 == value.index()
        {
            *range = Range::new_from_bounds(first, value);
        } else {
            self.new.body.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
        }
        value
    }

    pub(super) fn parameter(&mut self, parameter: FunctionArgument, span: Span) -> Value {
        let position = self.new.arguments.len() as u32;
        self.new.arguments.push(parameter);
        self.add(Expression::FunctionArgument(position), span)
    }

    pub(super) fn type_of(&mut self, value: Value) -> Result<Handle<Type>, Diagnostic> {
        let (module, new) = (&mut self.copies.module, &self.new);
        let context = ResolveContext::with_locals(module, &new.local_variables, &new.arguments);
        self.types.grow(value, &new.expressions, &context).map_err(|cause| {
            Diagnostic::new(CompileErrorKind::Invalid, cause.to_string())
                .at(new.expressions.get_span(value), "")
        })?;
        Ok(self.types.register_type(value, &mut module.types))
    }

    fn parameters(&mut self, targets: &[Option<Target>]) {
        let uses = self.old.expressions.iter().filter_map(|(old, expression)| match *expression {
            Expression::FunctionArgument(position) => Some((position as usize, old)),
            _ => None,
        });
        let uses: FxHashMap<_, _> = uses.collect();
        for (position, parameter) in self.old.arguments.iter().enumerate() {
            let old = uses.get(&position).copied();
            let span = old.map(|old| self.old.expressions.get_span(old)).unwrap_or_default();
            let value = match targets.get(position) {
                Some(Some(target)) => self.receive(target, span),
                _ => self.parameter(parameter.clone(), span),
            };
            self.values.extend(old.map(|old| (old, value)));
        }
    }

    fn statements(&mut self, block: &Block) -> Result<(), Diagnostic> {
        self.copies.cost.depth += 1;
        for (statement, &span) in block.span_iter() {
            self.copies.cost.operations += 1;
            self.copies.cost.within_limits(span)?;
            self.statement(statement, span)?;
        }
        self.copies.cost.depth -= 1;
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Result<Block, Diagnostic> {
        let outer = mem::take(&mut self.new.body);
        self.statements(block)?;
        Ok(mem::replace(&mut self.new.body, outer))
    }

    fn statement(&mut self, statement: &Statement, span: Span) -> Result<(), Diagnostic> {
        let copy = match *statement {
            Statement::Emit(ref range) => {
                return range.clone().try_for_each(|it| self.evaluate(it));
            }
            Statement::Block(ref body) => Statement::Block(self.block(body)?),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.value(condition)?;
                Statement::If {
                    condition,
                    accept: self.block(accept)?,
                    reject: self.block(reject)?,
                }
            }
            Statement::Switch { selector, ref cases } => {
                let cases = cases
                    .iter()
                    .map(|case| Ok(SwitchCase { body: self.block(&case.body)?, ..*case }));
                let cases = cases.collect::<Result<_, Diagnostic>>()?;
                Statement::Switch { selector: self.value(selector)?, cases }
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                let (body, continuing) = (self.block(body)?, self.block(continuing)?);
                let break_if = break_if.map(|it| self.value(it)).transpose()?;
                Statement::Loop { body, continuing, break_if }
            }
            Statement::Call { function, ref arguments, result } => {
                self.call(function, arguments, result, span)?
            }
            _ => self.simple_statement(statement.clone(), span)?,
        };
        self.new.body.push(copy, span);
        Ok(())
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        given: &[Old],
        result: Option<Old>,
        span: Span,
    ) -> Result<Statement, Diagnostic> {
        let parameters = &self.copies.source.functions[callee].arguments;
        if given.len() != parameters.len() {
            let message = format!("expected {} arguments, found {}", parameters.len(), given.len());
            return Err(Diagnostic::new(CompileErrorKind::Invalid, message).at(span, ""));
        }
        let (mut arguments, mut targets) = (Vec::new(), Vec::new());
        for (&old, parameter) in given.iter().zip(parameters) {
            let value = self.value(old)?;
            targets.push(self.pass(value, parameter, &mut arguments, span)?);
        }
        let function = self.copies.variant((callee, targets))?;
        let result = result.map(|old| {
            let value = self.add(Expression::CallResult(function), span);
            self.values.insert(old, value);
            value
        });
        Ok(Statement::Call { function, arguments, result })
    }

    fn simple_statement(
        &mut self,
        mut copy: Statement,
        span: Span,
    ) -> Result<Statement, Diagnostic> {
        let unsupported = || Diagnostic::unsupported("this statement", span);
        for operand in operands::of_statement(&mut copy).ok_or_else(unsupported)? {
            *operand = self.value(*operand)?;
        }
        if let Statement::SubgroupGather {
            mode:
                GatherMode::Broadcast(lane)
                | GatherMode::QuadBroadcast(lane)
                | GatherMode::Shuffle(lane)
                | GatherMode::ShuffleDown(lane)
                | GatherMode::ShuffleUp(lane)
                | GatherMode::ShuffleXor(lane),
            ..
        } = &mut copy
        {
            *lane = self.unsigned(*lane)?;
        }
        Ok(copy)
    }

    /// naga takes a lane only as a `u32`, though it makes an `i32` of a plain `1`.
    fn unsigned(&mut self, lane: Value) -> Result<Value, Diagnostic> {
        let (ty, span) = (self.type_of(lane)?, self.new.expressions.get_span(lane));
        let module = self.module();
        let expression = match self.new.expressions[lane] {
            Expression::Constant(it) => &module.global_expressions[module.constants[it].init],
            ref own => own,
        };
        Ok(match *expression {
            Expression::Literal(Literal::I32(number)) => match number.try_into() {
                Ok(number) => self.add(Expression::Literal(Literal::U32(number)), span),
                Err(_) => lane,
            },
            _ if module.types[ty].inner.scalar() == Some(Scalar::I32) => {
                self.emit(Expression::As { expr: lane, target: Scalar::U32 }, span)
            }
            _ => lane,
        })
    }

    /// What stands for `old`. One that no `Emit` covers is copied when it is first needed.
    fn value(&mut self, old: Old) -> Result<Value, Diagnostic> {
        if let Some(&value) = self.values.get(&old) {
            return Ok(value);
        }
        let copy = self.expression(old, |copier, operand| copier.value(operand))?;
        let value = self.add(copy, self.old.expressions.get_span(old));
        self.values.insert(old, value);
        Ok(value)
    }

    fn evaluate(&mut self, old: Old) -> Result<(), Diagnostic> {
        let copy = self.expression(old, |copier, operand| {
            if copier.early.must_hide(operand, old) {
                copier.hidden(operand)
            } else {
                copier.value(operand)
            }
        })?;
        let value = self.emit(copy, self.old.expressions.get_span(old));
        self.values.insert(old, value);
        Ok(())
    }

    fn expression(
        &mut self,
        old: Old,
        stand_in: impl Fn(&mut Self, Old) -> Result<Value, Diagnostic>,
    ) -> Result<Expression, Diagnostic> {
        let (mut copy, span) =
            (self.old.expressions[old].clone(), self.old.expressions.get_span(old));
        let unsupported = || Diagnostic::unsupported("this expression", span);
        for operand in operands::of_expression(&mut copy).ok_or_else(unsupported)? {
            *operand = stand_in(self, *operand)?;
        }
        Ok(copy)
    }

    /// The value of `old`, by way of a variable.
    fn hidden(&mut self, old: Old) -> Result<Value, Diagnostic> {
        let (value, span) = (self.value(old)?, self.old.expressions.get_span(old));
        let ty = self.type_of(value)?;
        let Function { local_variables, expressions, .. } = &mut self.new;
        let pointer = *self.hiding_places.entry(old).or_insert_with(|| {
            let local = local_variables.append(LocalVariable { name: None, ty, init: None }, span);
            expressions.append(Expression::LocalVariable(local), span)
        });
        self.new.body.push(Statement::Store { pointer, value }, span);
        Ok(self.emit(Expression::Load { pointer }, span))
    }
}
