//! Copies the functions that an entry point calls, and repairs them on the way.

use naga::{AddressSpace, Arena, Expression, Function, Handle, Literal, Module, Scalar, Statement};
use rustc_hash::FxHashMap;

use super::lets::Lets;
use super::pointers::{self, Target};
use crate::build::{Builder, ScalarCounts, Value};
use crate::copy::{Copier, Old};
use crate::error::Diagnostic;
use crate::front::budget::Cost;
use crate::walk::lane_operand;

/// A function, and the target of each parameter that points into shared memory.
type Variant = (Handle<Function>, Vec<Option<Target>>);

/// What the functions of a module share while they are copied.
struct Shared<'s> {
    source: &'s Module,
    variants: FxHashMap<Variant, Handle<Function>>,
    /// Variants can multiply. Each is inlined at least once, so the limits on inlining stop them.
    cost: Cost,
}

struct Repairer<'a, 's> {
    shared: &'a mut Shared<'s>,
    new: Builder<'a>,
    lets: Lets<'a>,
    /// The variable through which each hidden `let` is read.
    let_variables: FxHashMap<Old, Value>,
}

pub(super) fn module(source: &Module) -> Result<Module, Diagnostic> {
    let mut module = Module { functions: Arena::new(), ..source.clone() };
    let mut shared = Shared { source, variants: FxHashMap::default(), cost: Cost::default() };
    let mut counts = ScalarCounts::default();
    let new = Builder::new(&mut module, &mut counts, &source.entry_points[0].function);
    module.entry_points[0].function = function(&mut shared, new, &[])?;
    Ok(module)
}

fn function<'a>(
    shared: &'a mut Shared<'_>,
    mut new: Builder<'a>,
    targets: &[Option<Target>],
) -> Result<Function, Diagnostic> {
    let old = new.original;
    shared.cost.operations += (old.expressions.len() + old.local_variables.len()) as u64;
    pointers::declare_parameters(&mut new, targets);
    Repairer { shared, new, lets: Lets::new(old), let_variables: FxHashMap::default() }
        .copy_function()
}

impl<'a> Copier<'a> for Repairer<'a, '_> {
    type Error = Diagnostic;

    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.new
    }

    fn statement(&mut self, statement: &Statement) -> Result<Option<Statement>, Diagnostic> {
        self.shared.cost.operations += 1;
        self.shared.cost.depth += 1;
        self.shared.cost.within_limits(self.new.span)?;
        let mut copy = self.copy_statement(statement)?;
        self.shared.cost.depth -= 1;
        if let Some(Statement::SubgroupGather { mode, .. }) = &mut copy
            && let Some(lane) = lane_operand(mode)
        {
            *lane = self.unsigned(*lane)?;
        }
        Ok(copy)
    }

    fn evaluate(&mut self, old: Old) -> Result<(), Diagnostic> {
        let copy = self.copy_expression(old, |this, operand| {
            if this.lets.must_hide(operand, old) { this.hide(operand) } else { this.value(operand) }
        })?;
        let value = self.new.emit(copy);
        self.new.values.insert(old, value);
        Ok(())
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        given: &[Old],
        result: Option<Old>,
    ) -> Result<(), Diagnostic> {
        let parameters = &self.shared.source.functions[callee].arguments;
        let (mut arguments, mut targets) = (Vec::new(), Vec::new());
        for (&old, parameter) in given.iter().zip(parameters) {
            let value = self.value(old)?;
            targets.push(pointers::pass(&mut self.new, value, parameter, &mut arguments)?);
        }
        let function = self.variant((callee, targets))?;
        self.new.call(function, arguments, result);
        Ok(())
    }
}

impl Repairer<'_, '_> {
    /// The copy of a callee for these targets, which is made on first use.
    fn variant(&mut self, variant: Variant) -> Result<Handle<Function>, Diagnostic> {
        if let Some(&copy) = self.shared.variants.get(&variant) {
            return Ok(copy);
        }
        let (functions, (callee, targets)) = (&self.shared.source.functions, &variant);
        let copy = function(self.shared, self.new.for_callee(&functions[*callee]), targets)?;
        let copy = self.new.module.functions.append(copy, functions.get_span(*callee));
        self.shared.variants.insert(variant, copy);
        Ok(copy)
    }

    /// naga takes a lane only as a `u32`, though it makes an `i32` of a plain `1`.
    fn unsigned(&mut self, lane: Value) -> Result<Value, Diagnostic> {
        let (ty, module) = (self.new.infer_type(lane)?, &*self.new.module);
        let mut expression = &self.new.function.expressions[lane];
        if let Expression::Constant(constant) = *expression {
            expression = &module.global_expressions[module.constants[constant].init];
        }
        if let Expression::Literal(Literal::I32(number)) = *expression {
            // A negative lane stays, so that naga reports it.
            return Ok(number.try_into().map_or(lane, |number| self.new.u32(number)));
        }
        let is_signed = module.types[ty].inner.scalar() == Some(Scalar::I32);
        Ok(if is_signed { self.new.convert(lane, Scalar::U32) } else { lane })
    }

    /// Passes the value of `old` through a variable, where naga cannot evaluate it.
    fn hide(&mut self, old: Old) -> Result<Value, Diagnostic> {
        let value = self.value(old)?;
        let ty = self.new.infer_type(value)?;
        let variable = self.let_variables.entry(old);
        let pointer = *variable.or_insert_with(|| self.new.temporary(AddressSpace::Function, ty));
        self.new.store(pointer, value);
        Ok(self.new.load(pointer))
    }
}
