//! [`Sink`]: where a call's commands go. The files beside this one add the calls that it plans.

use std::slice;
use std::sync::Arc;

use bytemuck::Pod;
use tracing::span::EnteredSpan;

use super::capture::Capture;
use super::debug::{DebugLog, submit_logged};
use super::submit::{or_poison, submit};
use super::value::Command;
use crate::device::Queue;
use crate::memory::{self, Extent, OwnedExtent};
use crate::{Device, Error, Operation, Result, View};

/// One of a device's queues, or the graph that is being captured in its place.
#[derive(Clone, Copy)]
pub struct Sink<'a> {
    pub(crate) device: &'a Device,
    pub(crate) queue: &'a Arc<Queue>,
    /// That of a capture's own stream. Any other is recorded only on the capturing thread.
    capture: Option<&'a Arc<Capture>>,
}

impl<'a> Sink<'a> {
    /// `queue` is one of `device`'s.
    #[inline]
    pub(crate) fn new(
        device: &'a Device,
        queue: &'a Arc<Queue>,
        capture: Option<&'a Arc<Capture>>,
    ) -> Self {
        Self { device, queue, capture }
    }

    /// The default stream of `device`.
    #[inline]
    pub(crate) fn of(device: &'a Device) -> Self {
        Self::new(device, device.queue(), None)
    }

    /// The capture that gets its commands, if one does.
    pub(super) fn capture(self) -> Option<Arc<Capture>> {
        Capture::active(self.device).or_else(|| self.capture.filter(|it| it.is_open()).cloned())
    }

    pub(crate) fn is_capturing(self) -> bool {
        !self.device.driver().is_inherited() && self.capture().is_some()
    }

    /// Fails unless the device can do `operation` now, as opposed to in a graph.
    pub(crate) fn check_immediate(self, operation: Operation) -> Result<()> {
        self.device.driver().check(operation)?;
        self.capture()
            .map_or(Ok(()), |_| Err(Error::Capturing { device: self.device.id(), operation }))
    }

    /// Passes `view` through if it is on this sink's device, and fails otherwise.
    pub(crate) fn check_device<'v, T: Pod>(
        self,
        operation: Operation,
        view: impl Into<View<'v, T>>,
    ) -> Result<View<'v, T>> {
        let view = view.into();
        if view.device() == self.device {
            return Ok(view);
        }
        Err(Error::WrongDevice { operation, expected: self.device.id(), given: view.device().id() })
    }

    /// New memory that reads as zeros, though in a graph only until something writes it.
    pub(crate) fn allocate(self, bytes: u64) -> Result<OwnedExtent> {
        OwnedExtent::zeroed(self.device, self.queue, bytes)
    }

    /// Submits or keeps `command`. The caller has [checked](crate::device::Driver::check) the device.
    #[inline(always)]
    pub(super) fn send(self, command: &impl Command) -> Result<()> {
        if (self.capture.is_some() || Capture::is_any_active())
            && let Some(outcome) = self.try_keep(command)
        {
            return outcome;
        }
        submit(self.device, self.queue, command)
    }

    #[cold]
    #[inline(never)]
    fn try_keep(self, command: &impl Command) -> Option<Result<()>> {
        Some(self.capture()?.add(command, &[]))
    }

    /// As [`send`](Self::send), for a launch that prints or asserts.
    ///
    /// # Safety
    ///
    /// As for [`submit_logged`].
    pub(super) unsafe fn send_logged(self, command: &impl Command, log: &DebugLog) -> Result<()> {
        if let Some(capture) = self.capture() {
            return capture.add(command, slice::from_ref(log));
        }
        let _locks = memory::lock(command.uses());
        // SAFETY: as the caller promises.
        unsafe { submit_logged(self.device, self.queue, command, slice::from_ref(log)) }
    }

    /// Runs `write`, which overwrites `target` in any number of commands, unless that is empty. A
    /// failure or a panic poisons all of it.
    pub(super) fn overwrite(
        self,
        operation: Operation,
        target: Extent<'_>,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.device.driver().check(operation)?;
        if target.len() == 0 {
            return Ok(());
        }
        self.or_poison(operation, write, |cause| target.poison(cause))
    }

    /// Runs `write`, and gives `poison` the cause if it fails or panics. Inside a capture nothing
    /// has been written, so nothing is poisoned.
    pub(super) fn or_poison(
        self,
        operation: Operation,
        write: impl FnOnce() -> Result<()>,
        poison: impl Fn(&Arc<Error>),
    ) -> Result<()> {
        or_poison((self.device, operation), write, |error| {
            if !matches!(error, Error::Capturing { .. }) && !self.is_capturing() {
                poison(&error.root());
            }
        })
    }

    /// The span of a call that moves `bytes` to or from the device.
    pub(super) fn copy_span(self, operation: Operation, bytes: u64) -> EnteredSpan {
        tracing::trace_span!("copy", ?operation, device = %self.device.id(), bytes).entered()
    }
}
