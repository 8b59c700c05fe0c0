//! [`Doubts`]: the assertions on which some bytes depend.
//!
//! A launch returns before its assertions have run, so its outputs cannot be poisoned yet. They get
//! a doubt instead, which passes to the outputs of all work that reads them. The host resolves the
//! doubts of any bytes before it shows them.

use std::sync::{Arc, Weak};

use super::logs::DebugLogs;
use super::readout::Readout;
use super::verdict::Verdict;
use crate::device::Queue;
use crate::{DeviceId, Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Doubts(Vec<Doubt>);

#[derive(Clone)]
struct Doubt {
    verdict: Arc<Verdict>,
    /// Those of the device that ran the work. They decide every verdict before they go.
    logs: Weak<DebugLogs>,
}

impl Doubts {
    /// Gives `logs` the `readouts` that the work now on `queue` fills, and returns that work's doubt.
    pub(crate) fn watch(logs: &Arc<DebugLogs>, queue: &Arc<Queue>, readouts: Vec<Readout>) -> Self {
        let asserts =
            |it: &Readout| it.program.internal().debug_log().is_some_and(|it| it.asserts());
        let can_fail = readouts.iter().any(asserts);
        let doubt = Doubt { verdict: logs.add(queue, readouts), logs: Arc::downgrade(logs) };
        Self(Vec::from_iter(can_fail.then_some(doubt)))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of `other` that still matter. None does after a failure, so the list stays short.
    pub(crate) fn merge(&mut self, other: &Self) {
        for doubt in other.0.iter().filter(|it| !it.verdict.has_passed()) {
            let settles = |it: &Doubt| {
                Arc::ptr_eq(&it.verdict, &doubt.verdict) || it.verdict.failure().is_some()
            };
            if !self.0.iter().any(settles) {
                self.0.push(doubt.clone());
            }
        }
    }

    /// A failure that a call has reported. Before that, work goes on whatever the timing.
    pub(crate) fn reported_failure(&self) -> Option<Arc<Error>> {
        self.0
            .iter()
            .filter(|it| it.verdict.is_reported())
            .find_map(|it| it.verdict.failure())
            .cloned()
    }

    /// Waits for the assertions, and fails if one did. The bytes are on `device`.
    #[inline]
    pub(crate) fn resolve(&self, device: DeviceId) -> Result<()> {
        self.0.iter().try_for_each(|it| it.resolve(device))
    }
}

impl FromIterator<Self> for Doubts {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|it| all.merge(&it));
        all
    }
}

impl Doubt {
    #[cold]
    fn resolve(&self, device: DeviceId) -> Result<()> {
        let Self { verdict, logs } = self;
        if !verdict.is_decided() {
            let position = &verdict.position;
            position.pending().map_or(Ok(()), |queue| queue.wait_for(position.ticket))?;
            logs.upgrade().inspect(|logs| logs.read_finished());
        }
        let Some(cause) = verdict.failure().cloned() else { return Ok(()) };
        Err(verdict.report().unwrap_or(Error::Poisoned { device, cause }))
    }
}
