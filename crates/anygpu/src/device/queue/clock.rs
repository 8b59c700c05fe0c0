//! [`Timestamp`]: the moment at which a queue gets to some point.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::timeline::Fence;
use crate::{Error, Operation, Result, hal};

pub(super) enum Time {
    Device(Fence),
    /// For a device with no clock.
    Host(Instant),
}

/// It is empty while its queue holds it back.
#[derive(Clone, Default)]
pub(crate) struct Timestamp(Arc<OnceLock<Time>>);

impl Timestamp {
    pub(super) fn set(&self, time: Time) {
        self.0.get_or_init(|| time);
    }

    pub(super) fn is_reached(&self) -> Result<bool> {
        match self.0.get() {
            None => Ok(false),
            Some(Time::Host(_)) => Ok(true),
            Some(Time::Device(fence)) => fence.is_reached(Operation::Wait),
        }
    }

    /// The time from `start` to this one, or zero if this came first.
    ///
    /// # Safety
    ///
    /// Both are reached, and are of one device.
    pub(crate) unsafe fn since(&self, start: &Self) -> Result<Duration> {
        match (start.0.get(), self.0.get()) {
            (Some(Time::Host(from)), Some(Time::Host(to))) => Ok(to.duration_since(*from)),
            (Some(Time::Device(from)), Some(Time::Device(to))) => {
                // SAFETY: both fences are timed, and the caller vouches for the rest.
                let ask = |device: &dyn hal::Device| unsafe { device.elapsed(&from.raw, &to.raw) };
                to.raw.driver().call(Operation::Wait, ask)
            }
            _ => Err(Error::Untimed { reason: "the device's clock was not read for both" }),
        }
    }
}
