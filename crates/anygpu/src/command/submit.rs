//! [`submit`], which orders a command after the earlier work that conflicts with it, queues it, and
//! records its uses for later work.
//!
//! That keeps two of the promises to `hal::Device`: work on the same bytes is ordered, and memory
//! outlives its work. Two conflicting calls cannot run at once, since one of them holds an
//! exclusive borrow or the allocation's lock.

use std::mem;
use std::sync::Arc;

use super::value::Command;
use crate::device::{Doubts, Queue, Submitter};
use crate::unwind::{contain, on_unwind};
use crate::{Device, Error, Operation, Result, memory};

/// Queues `command`, which was planned for `device`, on one of its queues.
#[inline(always)]
pub(super) fn submit(device: &Device, queue: &Arc<Queue>, command: &impl Command) -> Result<()> {
    if command.uses().iter().all(|it| it.extent.is_ready_on(queue)) {
        return enqueue(device, queue, command);
    }
    let _locks = memory::lock(command.uses());
    submit_locked(device, queue, command)
}

/// As [`submit`], for a caller that has [locked](memory::lock) the command's uses.
#[inline(never)]
pub(super) fn submit_locked(
    device: &Device,
    queue: &Arc<Queue>,
    command: &impl Command,
) -> Result<()> {
    if command.uses().iter().all(|it| it.extent.is_clean()) {
        return prepare_and_enqueue(device, queue, command);
    }
    submit_doubted(device, queue, command).map(drop)
}

/// As [`submit_locked`], for uses that may be poisoned or doubted. It passes the doubts of the
/// inputs on to the outputs, and returns them.
#[inline(never)]
pub(super) fn submit_doubted(
    device: &Device,
    queue: &Arc<Queue>,
    command: &impl Command,
) -> Result<Doubts> {
    command.check_inputs().inspect_err(|error| command.poison_outputs(&error.root()))?;
    let doubts = command.input_doubts();
    prepare_and_enqueue(device, queue, command)?;
    command.doubt_outputs(&doubts);
    Ok(doubts)
}

#[inline(always)]
fn prepare_and_enqueue(device: &Device, queue: &Arc<Queue>, command: &impl Command) -> Result<()> {
    let prepare = || command.uses().iter().try_for_each(|it| it.prepare(queue));
    or_poison((device, command.operation()), prepare, |error| fail(command, 0, error))?;
    enqueue(device, queue, command)?;
    command.mark_outputs();
    Ok(())
}

/// Queues the steps, and records the uses.
#[inline(always)]
fn enqueue(device: &Device, queue: &Arc<Queue>, command: &impl Command) -> Result<()> {
    let (mut submitter, mut progress) =
        (Submitter::new(device, queue), Progress { queue, command, steps_done: 0 });
    let outcome = command.steps(
        #[inline(always)]
        |step| {
            // SAFETY: the command vouches for the step. Its uses are ordered, and `progress` records
            // them, which keeps their memory alive.
            let ticket = unsafe { submitter.push(step) }?;
            progress.steps_done += 1;
            queue.throttle(ticket)
        },
    );
    if let Err(error) = outcome {
        progress.abandon(&error);
        mem::forget(progress);
        return Err(error);
    }
    progress.record_uses();
    mem::forget(progress);
    Ok(())
}

/// A command whose steps are being queued. It is dropped only by a panic.
struct Progress<'a, C: Command> {
    queue: &'a Arc<Queue>,
    command: &'a C,
    steps_done: usize,
}

impl<C: Command> Progress<'_, C> {
    #[inline(always)]
    fn record_uses(&self) {
        let queue = self.queue;
        for it in self.command.uses() {
            it.extent.record_use(queue, it.access());
        }
    }

    /// Ends the command at a step that failed. Part of that step may have been queued all the same.
    #[cold]
    fn abandon(&self, error: &Error) {
        self.queue.issue_ticket();
        self.record_uses();
        fail(self.command, self.steps_done, error);
    }
}

impl<C: Command> Drop for Progress<'_, C> {
    #[cold]
    fn drop(&mut self) {
        contain(|| self.abandon(&self.queue.driver().interrupted(self.command.operation())));
    }
}

#[cold]
fn fail(command: &impl Command, steps_done: usize, error: &Error) {
    if !command.is_refused(steps_done, error) {
        command.poison_outputs(&error.root());
    }
}

/// Runs `write`, and gives `poison` the cause if it fails or panics.
#[inline(always)]
pub(super) fn or_poison(
    (device, operation): (&Device, Operation),
    write: impl FnOnce() -> Result<()>,
    poison: impl Fn(&Error),
) -> Result<()> {
    on_unwind(write, || poison(&device.driver().interrupted(operation))).inspect_err(&poison)
}
