//! What a kernel would cost once inlined, found without inlining it.

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{AddressSpace, Block, Expression, Function, Handle, Module, Span, Statement};

use super::TypeTable;
use super::syntax::{blocks, functions};
use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::{INLINED_OPERATIONS, LOCAL_BYTES, STATEMENT_DEPTH};
use crate::lower::zeroing_cost;
use crate::types::Type;

/// The cost of some code, with everything that it calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) operations: u64,
    pub(super) depth: usize,
}

impl Cost {
    /// Adds code that runs after, or instead of, the code counted so far.
    fn follow_with(&mut self, next: Self) {
        self.operations = self.operations.saturating_add(next.operations);
        self.depth = self.depth.max(next.depth);
    }

    fn plus(self, operations: u64) -> Self {
        Self { operations: self.operations.saturating_add(operations), ..self }
    }

    pub(super) fn within_limits(self, span: Span) -> Result<Self, Diagnostic> {
        let message = if self.operations > INLINED_OPERATIONS {
            format!("inlining gives more than the limit of {INLINED_OPERATIONS} scalar operations")
        } else if self.depth > STATEMENT_DEPTH {
            format!("statements and calls are nested past the nesting limit of {STATEMENT_DEPTH}")
        } else {
            return Ok(self);
        };
        Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""))
    }
}

pub(super) fn check(
    module: &Module,
    info: &ModuleInfo,
    types: &TypeTable,
) -> Result<(), Diagnostic> {
    check_local_bytes(module, types)?;
    let mut callees = Vec::with_capacity(module.functions.len());
    for (handle, function) in module.functions.iter() {
        let meter = Meter { module, types, callees: &callees, function, info: &info[handle] };
        callees.push(meter.function()?);
    }
    let function = &module.entry_points[0].function;
    let meter = Meter { module, types, callees: &callees, function, info: info.get_entry_point(0) };
    // A constant is taken apart once, however often it is used.
    module.constants.iter().try_fold(meter.function()?, |cost, (handle, constant)| {
        let scalars = types.get(constant.ty).map_or(1, Type::scalar_count);
        cost.plus(scalars).within_limits(module.constants.get_span(handle))
    })?;
    Ok(())
}

/// No two variables share memory, so they all count.
fn check_local_bytes(module: &Module, types: &TypeTable) -> Result<(), Diagnostic> {
    let locals = functions(module).flat_map(|function| {
        let locals = &function.local_variables;
        locals.iter().map(|(handle, local)| (local.ty, locals.get_span(handle)))
    });
    let globals = &module.global_variables;
    let privates = globals.iter().filter(|(_, global)| global.space == AddressSpace::Private);
    let mut bytes = 0_u64;
    for (ty, span) in locals.chain(privates.map(|(handle, it)| (it.ty, globals.get_span(handle)))) {
        bytes = bytes.saturating_add(types.get(ty).map_or(0, Type::size));
        if bytes > LOCAL_BYTES {
            let message = format!(
                "an invocation needs {bytes} bytes of local memory; the limit is {LOCAL_BYTES}"
            );
            return Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""));
        }
    }
    Ok(())
}

struct Meter<'a> {
    module: &'a Module,
    types: &'a TypeTable,
    callees: &'a [Cost],
    function: &'a Function,
    info: &'a FunctionInfo,
}

impl Meter<'_> {
    fn function(&self) -> Result<Cost, Diagnostic> {
        // No statement emits a constant or a zero value, so the statements do not count them.
        for (handle, _) in self.function.expressions.iter() {
            let cost = Cost { operations: self.scalars(handle), ..Cost::default() };
            cost.within_limits(self.function.expressions.get_span(handle))?;
        }
        let locals = &self.function.local_variables;
        locals.iter().try_fold(self.block(&self.function.body)?, |cost, (handle, local)| {
            let stores = match local.init {
                Some(init) => self.stores(init),
                None => self.types.get(local.ty).map_or(1, zeroing_cost),
            };
            cost.plus(stores).within_limits(locals.get_span(handle))
        })
    }

    /// What it takes to store `value`.
    fn stores(&self, value: Handle<Expression>) -> u64 {
        match self.function.expressions[value] {
            Expression::ZeroValue(ty) => self.types.get(ty).map_or(1, zeroing_cost),
            _ => self.scalars(value),
        }
    }

    fn block(&self, block: &Block) -> Result<Cost, Diagnostic> {
        let mut total = Cost::default();
        for (statement, &span) in block.span_iter() {
            let mut cost = match statement {
                Statement::Call { function, .. } => self.callees[function.index()],
                _ => Cost::default(),
            };
            for inner in blocks(statement) {
                cost.follow_with(self.block(inner)?);
            }
            cost.depth += 1;
            total.follow_with(cost.plus(self.own_operations(statement)));
            total.within_limits(span)?;
        }
        Ok(total)
    }

    fn own_operations(&self, statement: &Statement) -> u64 {
        match *statement {
            Statement::Emit(ref range) => {
                range.clone().map(|e| self.expression(e)).fold(0, u64::saturating_add)
            }
            Statement::Store { value, .. } => self.stores(value),
            // Other arguments were counted where they were made.
            Statement::Call { ref arguments, .. } => {
                let is_zero = |it: &&Handle<_>| {
                    matches!(self.function.expressions[**it], Expression::ZeroValue(_))
                };
                arguments
                    .iter()
                    .filter(is_zero)
                    .map(|&zero| self.scalars(zero))
                    .fold(1, u64::saturating_add)
            }
            Statement::Return { value: Some(value) }
            | Statement::WorkGroupUniformLoad { result: value, .. } => self.scalars(value),
            _ => 1,
        }
    }

    fn expression(&self, expression: Handle<Expression>) -> u64 {
        match self.function.expressions[expression] {
            // Indexing a value may first copy it to memory. A constant is already there.
            Expression::Access { base, .. }
                if !matches!(self.function.expressions[base], Expression::Constant(_)) =>
            {
                self.scalars(base)
            }
            _ => self.scalars(expression),
        }
    }

    /// A pointer counts as one.
    fn scalars(&self, expression: Handle<Expression>) -> u64 {
        let ty = self.types.resolve(self.module, &self.info[expression].ty);
        ty.map_or(1, |ty| ty.scalar_count())
    }
}
