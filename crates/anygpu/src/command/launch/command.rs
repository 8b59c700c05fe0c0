//! A launch as a command.

use crate::command::value::Command;
use crate::device::{self, Split, Step};
use crate::memory::Use;
use crate::{Error, Operation, Result};

/// Only `plan` and `adapt` make one, of arguments that `check` has passed.
pub(super) struct Launch<'a> {
    /// The launch of the whole grid.
    pub(super) whole: device::Launch<'a>,
    pub(super) split: &'a Split,
    pub(super) uses: &'a [Use<'a>],
    /// The steps that fill temporary copies of arguments.
    pub(super) before: &'a [Step<'a>],
    /// The steps that put what the kernel wrote where the user expects it.
    pub(super) after: &'a [Step<'a>],
}

// SAFETY: the code is this device's, and unloading it waits for the queues. `check` put every region
// on this device, trimmed it to its parameter and held it to the limits, and a `read_write` one
// comes from an exclusive borrow. `adapt` has dealt with any that is misaligned or shared, and with
// native code, whose builder vouched for the rest. The pieces are within the device's limits.
unsafe impl Command for Launch<'_> {
    fn operation(&self) -> Operation {
        Operation::Launch
    }

    #[inline]
    fn uses(&self) -> &[Use<'_>] {
        self.uses
    }

    #[inline(always)]
    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        if self.before.is_empty()
            && self.after.is_empty()
            && !self.split.is_needed(self.whole.raw.grid)
        {
            return each(&Step::Launch(self.whole));
        }
        self.many_steps(&mut each)
    }

    /// A backend that is out of memory for a launch has not queued it.
    fn is_refused(&self, steps_done: usize, error: &Error) -> bool {
        steps_done <= self.before.len() && error.is_out_of_memory()
    }
}

impl Launch<'_> {
    #[inline(never)]
    fn many_steps(&self, each: &mut dyn FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        self.before.iter().try_for_each(&mut *each)?;
        let piece = |raw| each(&Step::Launch(device::Launch { raw, ..self.whole }));
        self.split.for_each_piece(self.whole.raw, piece)?;
        self.after.iter().try_for_each(each)
    }
}
