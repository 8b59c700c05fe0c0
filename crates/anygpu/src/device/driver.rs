//! The one door to a backend's device: it tracks loss, and outlives every handle.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::fork::Generation;
use crate::{DeviceId, DeviceInfo, Error, Operation, Result, hal};

pub(crate) struct Driver {
    pub(crate) id: DeviceId,
    pub(crate) info: DeviceInfo,
    opened_in: Generation,
    lost: OnceLock<(Operation, hal::Error)>,
    /// Whether the backend itself reported the loss, and so promised that no work runs.
    stopped: AtomicBool,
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
            raw: ManuallyDrop::new(raw),
        })
    }

    /// Whether this is a forked child, which must take none of the device's locks.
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
    #[inline]
    pub(crate) fn check(&self, operation: Operation) -> Result<()> {
        if self.is_inherited() {
            return Err(Error::Forked { device: self.id });
        }
        self.lost.get().map_or(Ok(()), |(_, cause)| Err(self.lose(operation, cause.clone())))
    }

    /// Calls the backend, and remembers a fatal fault.
    #[inline]
    pub(crate) fn call<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> hal::Result<T>,
    ) -> Result<T> {
        self.check(operation)?;
        call(&**self.raw).map_err(|cause| self.failed(operation, cause))
    }

    /// As [`call`](Self::call), for something that the backend may lack.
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

    /// Marks the device lost, and cites the first cause.
    #[cold]
    pub(crate) fn lose(&self, operation: Operation, cause: hal::Error) -> Error {
        let (noticed, cause) = self.lost.get_or_init(|| (operation, cause)).clone();
        Error::Lost { device: self.id, operation, noticed, cause }
    }

    pub(crate) fn hold<T>(self: &Arc<Self>, value: T) -> Held<T> {
        Held { value: ManuallyDrop::new(value), is_leaked: false, driver: Arc::clone(self) }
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

/// Something of a backend's. It is dropped before its device, and never in a forked child.
pub(crate) struct Held<T> {
    value: ManuallyDrop<T>,
    is_leaked: bool,
    driver: Arc<Driver>,
}

impl<T> Held<T> {
    pub(crate) fn driver(&self) -> &Arc<Driver> {
        &self.driver
    }

    /// Keeps it and its device for ever, since work may be using it and cannot be waited for.
    pub(crate) fn leak(&mut self) {
        self.is_leaked = true;
        mem::forget(Arc::clone(&self.driver));
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        if !self.is_leaked && !self.driver.is_inherited() {
            // SAFETY: `self` is being dropped, so the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
