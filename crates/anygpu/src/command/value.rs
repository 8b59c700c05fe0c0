//! [`Command`]: what a call asks of a device.

use std::sync::Arc;

use crate::device::{Doubts, Step};
use crate::memory::{Effect, Use};
use crate::{Error, Operation, Result};

/// A call that has been checked. It borrows all that it needs, so planning one allocates nothing.
///
/// # Safety
///
/// Submitting it checks nothing again. So, on the device that it was planned for:
///
/// 1. Each step is as its method of `hal::Device` requires, apart from ordering and lifetimes.
/// 2. Its uses cover all the device memory that the steps touch, with the right effects.
/// 3. Each use that writes comes from an exclusive borrow, or is of a captured allocation.
/// 4. A step's code, graph or host memory stays alive until the work on the queue is done.
pub(super) unsafe trait Command {
    /// What an error says was being done.
    fn operation(&self) -> Operation;

    /// The ranges that it reads and writes. Where they overlap, the reads come first.
    fn uses(&self) -> &[Use<'_>];

    /// Calls `each` with its steps in order, until one fails.
    fn steps(&self, each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()>;

    /// Fails if it needs bytes that hold the result of failed work.
    fn check_inputs(&self) -> Result<()> {
        let mut inputs = self.uses().iter().filter(|it| it.effect != Effect::Overwrite);
        inputs.try_for_each(|it| it.extent.check_unpoisoned())
    }

    /// The doubts of the bytes that it needs.
    fn input_doubts(&self) -> Doubts {
        let inputs = self.uses().iter().filter(|it| it.effect != Effect::Overwrite);
        inputs.map(|it| it.extent.doubts()).collect()
    }

    /// Whether its outputs are as they were, after so many steps were queued and then `error` came.
    fn is_refused(&self, _steps_done: usize, _error: &Error) -> bool {
        false
    }

    fn poison_outputs(&self, cause: &Arc<Error>) {
        let outputs = self.uses().iter().filter(|it| it.effect != Effect::Read);
        outputs.for_each(|it| it.extent.poison(cause));
    }

    fn doubt_outputs(&self, doubts: &Doubts) {
        let outputs = self.uses().iter().filter(|it| it.effect != Effect::Read);
        outputs.for_each(|it| it.extent.add_doubts(doubts));
    }

    /// Notes that all its steps have been queued.
    fn mark_outputs(&self) {
        let overwritten = self.uses().iter().filter(|it| it.effect == Effect::Overwrite);
        overwritten.for_each(|it| it.extent.mark_overwritten());
    }
}

/// A command whose few steps are listed.
pub(super) struct Steps<'a> {
    operation: Operation,
    uses: &'a [Use<'a>],
    steps: &'a [Step<'a>],
}

impl<'a> Steps<'a> {
    /// # Safety
    ///
    /// They keep the promises of [`Command`].
    pub(super) unsafe fn new(
        operation: Operation,
        uses: &'a [Use<'a>],
        steps: &'a [Step<'a>],
    ) -> Self {
        Self { operation, uses, steps }
    }
}

// SAFETY: the caller of `new` vouched for it.
unsafe impl Command for Steps<'_> {
    fn operation(&self) -> Operation {
        self.operation
    }

    fn uses(&self) -> &[Use<'_>] {
        self.uses
    }

    fn steps(&self, each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        self.steps.iter().try_for_each(each)
    }
}
