//! Launches as commands. Only `plan` and `adapt` make them, of arguments that `check` has passed.

use crate::command::value::Command;
use crate::device::{Launch, Split, Step};
use crate::memory::Use;
use crate::{Error, Operation, Result};

/// A launch that is one step.
pub(super) struct Single<'a> {
    pub(super) step: &'a Step<'a>,
    pub(super) uses: &'a [Use<'a>],
}

// SAFETY: the code is this device's, and unloading it waits for the queues. `check` put every region
// on this device, trimmed it to its parameter and held it to the limits, and found it aligned. A
// `read_write` one comes from an exclusive borrow. The grid is within the device's limits.
unsafe impl Command for Single<'_> {
    fn operation(&self) -> Operation {
        Operation::Launch
    }

    #[inline]
    fn uses(&self) -> &[Use<'_>] {
        self.uses
    }

    #[inline(always)]
    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        each(self.step)
    }

    /// A backend that is out of memory for a launch has not queued it.
    fn is_refused(&self, steps_done: usize, error: &Error) -> bool {
        steps_done == 0 && error.is_out_of_memory()
    }
}

/// A launch that may be split, and may have other steps around it.
pub(super) struct Adapted<'a> {
    /// The launch of the whole grid.
    pub(super) whole: Launch<'a>,
    pub(super) split: &'a Split,
    pub(super) uses: &'a [Use<'a>],
    /// The steps that fill temporary copies of arguments.
    pub(super) before: &'a [Step<'a>],
    /// The steps that put what the kernel wrote where the user expects it.
    pub(super) after: &'a [Step<'a>],
}

// SAFETY: as for `Single`. `adapt` has dealt with any argument that is misaligned or shared, and
// with native code, whose builder vouched for the rest. Each piece is within the device's limits.
unsafe impl Command for Adapted<'_> {
    fn operation(&self) -> Operation {
        Operation::Launch
    }

    fn uses(&self) -> &[Use<'_>] {
        self.uses
    }

    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        self.before.iter().try_for_each(&mut each)?;
        let piece = |raw| each(&Step::Launch(Launch { raw, ..self.whole }));
        self.split.for_each_piece(self.whole.raw, piece)?;
        self.after.iter().try_for_each(each)
    }

    fn is_refused(&self, steps_done: usize, error: &Error) -> bool {
        steps_done <= self.before.len() && error.is_out_of_memory()
    }
}
