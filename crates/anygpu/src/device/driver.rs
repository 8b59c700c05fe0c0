//! The wrapper through which every call to a backend's device goes. It turns the backend's errors
//! into ours, remembers that the device is lost, and keeps a forked child away from the driver.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::fork::Generation;
use crate::{DeviceId, DeviceInfo, Error, Operation, Result, hal};

/// Counts an operation on a test device, and fails if the test asked for that.
type Script = fn(&dyn hal::Device, Operation) -> hal::Result<()>;

pub(crate) struct Driver {
    pub(crate) id: DeviceId,
    pub(crate) info: DeviceInfo,
    opened_in: Generation,
    lost: OnceLock<(Operation, hal::Error)>,
    /// Whether the backend itself reported the loss, which means that no work runs any more.
    stopped: AtomicBool,
    /// Set on a test device, whose script must also see the operations that a cache would hide.
    pub(crate) script: OnceLock<Script>,
    /// Leaked in a forked child.
    raw: ManuallyDrop<Box<dyn hal::Device>>,
}

impl Driver {
    pub(super) fn new(id: DeviceId, info: DeviceInfo, raw: Box<dyn hal::Device>) -> Arc<Self> {
        Arc::new(Self {
            id,
            info,
            opened_in: Generation::current(),
            lost: OnceLock::new(),
            stopped: AtomicBool::new(false),
            script: OnceLock::new(),
            raw: ManuallyDrop::new(raw),
        })
    }

    /// Whether this is a forked child, which must take none of the device's locks.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        !self.opened_in.is_current()
    }

    /// The backend's device, lost or not, unless this is a forked child.
    pub(crate) fn raw(&self) -> Option<&dyn hal::Device> {
        (!self.is_inherited()).then_some(&**self.raw)
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// Fails if the device can do no more work.
    #[inline(always)]
    pub(crate) fn check(&self, operation: Operation) -> Result<()> {
        if self.is_inherited() || self.lost.get().is_some() {
            return Err(self.refusal(operation));
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, operation: Operation) -> Error {
        match self.lost.get().filter(|_| !self.is_inherited()) {
            Some((_, cause)) => self.lose(operation, cause.clone()),
            None => Error::Forked { device: self.id },
        }
    }

    /// Calls the backend, and remembers a fatal fault.
    #[inline(always)]
    pub(crate) fn call<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> hal::Result<T>,
    ) -> Result<T> {
        self.check(operation)?;
        self.call_checked(|| operation, call)
    }

    /// As [`call`](Self::call), as part of an operation that began with a [check](Self::check).
    #[inline(always)]
    pub(super) fn call_checked<T>(
        &self,
        operation: impl FnOnce() -> Operation,
        call: impl FnOnce(&dyn hal::Device) -> hal::Result<T>,
    ) -> Result<T> {
        call(&**self.raw).map_err(|cause| self.failed(operation(), cause))
    }

    /// As [`call`](Self::call), for an optional method. It gives `None` if the backend lacks that.
    pub(crate) fn try_call<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> hal::Result<T>,
    ) -> Result<Option<T>> {
        self.call(operation, |raw| match call(raw) {
            Err(cause) if cause.kind() == hal::ErrorKind::Unsupported => Ok(None),
            outcome => outcome.map(Some),
        })
    }

    /// Shows a test device's script an operation that may not reach the backend.
    pub(crate) fn run_script(&self, operation: Operation) -> Result<()> {
        self.script
            .get()
            .map_or(Ok(()), |script| self.call(operation, |raw| script(raw, operation)))
    }

    /// Stops all work. It asks even a device that counts as lost, which may still be running.
    pub(super) fn abort(&self) -> Result<()> {
        let raw = self.raw().ok_or(Error::Forked { device: self.id })?;
        raw.abort().map_err(|cause| self.failed(Operation::Abort, cause))?;
        self.failed(Operation::Abort, hal::Error::new(hal::ErrorKind::Lost, "it was aborted"));
        Ok(())
    }

    #[cold]
    fn failed(&self, operation: Operation, cause: hal::Error) -> Error {
        let error = if cause.kind() == hal::ErrorKind::Lost {
            let error = self.lose(operation, cause.clone());
            self.stopped.store(true, Ordering::Release);
            error
        } else {
            Error::from_backend(self.id, operation, cause.clone())
        };
        // Last, so that a subscriber that panics cannot hide a loss.
        tracing::debug!(device = %self.id, %operation, %cause, "failed");
        error
    }

    /// An error that the runtime found itself, in the form of one from the backend.
    pub(crate) fn error(&self, operation: Operation, kind: hal::ErrorKind, why: &str) -> Error {
        Error::from_backend(self.id, operation, hal::Error::new(kind, why))
    }

    /// The error for work that a panic cut short.
    pub(crate) fn interrupted(&self, operation: Operation) -> Error {
        self.error(operation, hal::ErrorKind::Other, "a panic interrupted it")
    }

    /// Marks the device as lost. The error cites the first fault, which may be an earlier one.
    #[cold]
    pub(crate) fn lose(&self, operation: Operation, cause: hal::Error) -> Error {
        let (noticed, cause) = self.lost.get_or_init(|| (operation, cause)).clone();
        Error::Lost { device: self.id, operation, noticed, cause }
    }

    /// Marks the device as lost, because work for which a call has returned can no longer be done.
    #[cold]
    pub(super) fn lose_to(&self, operation: Operation, error: Error) -> Error {
        let why = match error {
            Error::Lost { device, cause, .. } => {
                format!("it relied on {device}, which failed: {cause}")
            }
            other => format!("work that was held back failed: {other}"),
        };
        self.lose(operation, hal::Error::new(hal::ErrorKind::Lost, why))
    }

    pub(crate) fn own<T>(self: &Arc<Self>, value: T) -> Resource<T> {
        Resource { value: ManuallyDrop::new(value), is_leaked: false, driver: Arc::clone(self) }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if !self.is_inherited() {
            // SAFETY: `self` is being dropped, so the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.raw) }
        }
    }
}

/// A backend's handle. It keeps its device open, and is leaked in a forked child.
pub(crate) struct Resource<T> {
    value: ManuallyDrop<T>,
    is_leaked: bool,
    driver: Arc<Driver>,
}

impl<T> Resource<T> {
    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.driver
    }

    /// Leaks the handle and its device, for when work may be using it and cannot be waited for.
    pub(crate) fn leak(&mut self) {
        self.is_leaked = true;
        mem::forget(Arc::clone(&self.driver));
    }
}

impl<T> Deref for Resource<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Resource<T> {
    fn drop(&mut self) {
        if !self.is_leaked && !self.driver.is_inherited() {
            // SAFETY: `self` is being dropped, so the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
