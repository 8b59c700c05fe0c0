//! A queue's pending fences, and the values that must not be dropped until it has got further.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::device::Resource;
use crate::{Operation, Result, hal};

/// The number of an operation on its queue, from 1. It is reached once that operation is done.
pub(crate) type Ticket = u64;

pub(super) type Fence = Arc<FenceState>;

pub(super) struct FenceState {
    pub(super) raw: Resource<hal::Fence>,
    /// Whether its queue has seen it reached, which means that the work before it succeeded.
    is_confirmed: AtomicBool,
}

impl FenceState {
    pub(super) fn new(raw: Resource<hal::Fence>) -> Fence {
        Arc::new(Self { raw, is_confirmed: AtomicBool::new(false) })
    }

    /// Whether it is reached. Once it is confirmed, a later loss of its device does not matter.
    pub(super) fn is_reached(&self, operation: Operation) -> Result<bool> {
        // SAFETY: the fence is that device's.
        let ask = |device: &dyn hal::Device| unsafe { device.query(&self.raw) };
        Ok(self.is_confirmed.load(Ordering::Acquire) || self.raw.driver().call(operation, ask)?)
    }
}

struct Deferred {
    unused_after: Ticket,
    bytes: u64,
    _resource: Box<dyn Any + Send>,
}

/// Each of the two lists is sorted by ticket.
#[derive(Default)]
pub(super) struct Timeline {
    fences: VecDeque<(Ticket, Fence)>,
    deferred: VecDeque<Deferred>,
    deferred_bytes: u64,
}

impl Timeline {
    pub(super) fn add_fence(&mut self, ticket: Ticket, fence: Fence) {
        let place = self.fences.partition_point(|(earlier, _)| *earlier <= ticket);
        self.fences.insert(place, (ticket, fence));
    }

    /// The first fence at or after `ticket`.
    pub(super) fn covering(&self, ticket: Ticket) -> Option<(Ticket, Fence)> {
        self.fences.get(self.fences.partition_point(|(earlier, _)| *earlier < ticket)).cloned()
    }

    pub(super) fn defer_drop(&mut self, ticket: Ticket, resource: Box<dyn Any + Send>, bytes: u64) {
        let place = self.deferred.partition_point(|earlier| earlier.unused_after <= ticket);
        self.deferred.insert(place, Deferred { unused_after: ticket, bytes, _resource: resource });
        self.deferred_bytes += bytes;
    }

    pub(super) fn deferred_count(&self) -> usize {
        self.deferred.len()
    }

    /// The first ticket after which the deferred drops hold at most `bytes`.
    pub(super) fn ticket_that_leaves(&self, bytes: u64) -> Ticket {
        let (mut ticket, mut left) = (0, self.deferred_bytes);
        for deferred in &self.deferred {
            if left <= bytes {
                break;
            }
            (ticket, left) = (deferred.unused_after, left - deferred.bytes);
        }
        ticket
    }

    /// Removes all that is not needed once `ticket` is reached, for the caller to drop.
    pub(super) fn take_through(&mut self, ticket: Ticket) -> impl Sized + use<> {
        let reached = self.fences.partition_point(|(it, _)| *it <= ticket);
        let fences: Vec<_> = self.fences.drain(..reached).collect();
        fences.iter().for_each(|(_, it)| it.is_confirmed.store(true, Ordering::Release));
        let done = self.deferred.partition_point(|it| it.unused_after <= ticket);
        let unused: Vec<_> = self.deferred.drain(..done).collect();
        self.deferred_bytes -= unused.iter().map(|it| it.bytes).sum::<u64>();
        (fences, unused)
    }
}
