//! The interpreter's state.

use naga::{Expression, Function, Handle};

use super::memory::Memory;
use super::registers::Registers;
use crate::plan::{FunctionPlan, Plan, Slot};
use crate::status::Status;

pub(super) struct Machine<'a> {
    pub(super) plan: &'a Plan,
    pub(super) status: &'a Status,
    pub(super) registers: Registers<'a>,
    pub(super) memory: Memory<'a>,
    /// Holds a result while its operands are borrowed from the registers.
    pub(super) scratch: Vec<u64>,
}

/// The function that is running.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub(super) function: &'a Function,
    pub(super) plan: &'a FunctionPlan,
}

impl<'a> Frame<'a> {
    pub(super) fn slot(self, expression: Handle<Expression>) -> &'a Slot {
        &self.plan.values[expression.index()]
    }
}
