//! Submits work whose kernels print or assert, with the steps that clear and fetch their logs.

use std::sync::Arc;

use super::submit::submit_doubted;
use super::value::Command;
use crate::device::{Doubts, Queue, Readout, Step};
use crate::memory::{OwnedExtent, Use};
use crate::unwind::on_unwind;
use crate::{Device, Error, Operation, Result, hal};

/// The buffer to which one launch prints, and the kernel that gives its words their meaning.
pub(super) struct DebugLog {
    pub(super) memory: OwnedExtent,
    pub(super) program: hal::Program,
}

impl Clone for DebugLog {
    fn clone(&self) -> Self {
        Self { memory: self.memory.borrow().to_owned(), program: self.program.clone() }
    }
}

/// A launch or a replay, between the steps that zero its logs and those that copy them to the host.
struct Logged<'a, C> {
    command: &'a C,
    logs: &'a [DebugLog],
    readouts: &'a [Readout],
}

// SAFETY: the command's uses overwrite each log, which is not empty and is as long as its readout.
// `submit_logged` keeps the readouts alive until the work is done.
unsafe impl<C: Command> Command for Logged<'_, C> {
    fn operation(&self) -> Operation {
        self.command.operation()
    }

    fn uses(&self) -> &[Use<'_>] {
        self.command.uses()
    }

    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        let regions = self.logs.iter().map(|it| it.memory.borrow().region());
        regions.clone().try_for_each(|target| each(&Step::Fill { target, pattern: [0; 4] }))?;
        self.command.steps(&mut each)?;
        regions.zip(self.readouts).try_for_each(|(source, readout)| {
            each(&Step::QueueDownload { target: readout.address(), source })
        })
    }

    fn is_refused(&self, steps_done: usize, error: &Error) -> bool {
        self.command.is_refused(steps_done.saturating_sub(self.logs.len()), error)
    }
}

/// As [`submit_locked`](super::submit::submit_locked), for a command that writes `logs`.
///
/// # Safety
///
/// Each of those is among the command's uses, as overwritten, and has its program's size.
#[cold]
pub(super) unsafe fn submit_logged(
    device: &Device,
    queue: &Arc<Queue>,
    command: &impl Command,
    logs: &[DebugLog],
) -> Result<()> {
    let all = &device.state().logs;
    all.throttle(queue)?;
    let readout =
        |it: &DebugLog| device.retry_on_oom(|| all.readout(&it.program, it.memory.borrow().len()));
    let readouts = Arc::new(logs.iter().map(readout).collect::<Result<Vec<_>>>()?);
    // Work that fails part of the way may still write them.
    let abandon = || queue.defer_drop(queue.submitted(), Box::new(Arc::clone(&readouts)), 0);
    let submit = || submit_doubted(device, queue, &Logged { command, logs, readouts: &readouts });
    on_unwind(submit, abandon).inspect_err(|_| abandon())?;

    let readouts = Arc::into_inner(readouts).unwrap_or_default();
    command.doubt_outputs(&Doubts::watch(all, queue, readouts));
    // Without this fence, a wait for the logs would also wait for later work, and nothing worse.
    _ = queue.record_fence();
    Ok(())
}
