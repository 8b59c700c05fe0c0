//! Timing a queue's work for the profiler. A failure to time work never fails the work.

use std::sync::Arc;

use super::clock::Timestamp;
use super::tickets::Queue;
use super::timer::{Activity, Listener};
use crate::Result;

impl Queue {
    /// Waits for this queue, and then gives `listener` a record of all the device's later work.
    pub(crate) fn add_listener(self: &Arc<Self>, listener: Listener) -> Result<()> {
        let (ticket, now) = self.timestamp()?;
        self.wait_for(ticket)?;
        self.timer().add_listener(listener, now);
        Ok(())
    }

    /// The start of some work, if a profiler is listening.
    pub(crate) fn start_timing(self: &Arc<Self>) -> Option<Timestamp> {
        self.timer().is_on().then(|| self.timestamp().ok()).flatten().map(|(_, start)| start)
    }

    /// Notes that the work since `start` was `activity`.
    pub(crate) fn end_timing(self: &Arc<Self>, start: Timestamp, activity: Activity) {
        if let Ok((_, end)) = self.timestamp() {
            self.timer().add(self.number, activity, start, end);
        }
    }
}
