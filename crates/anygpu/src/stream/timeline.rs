//! A lane's fences, and what must stay alive until it gets further.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use crate::device::Held;
use crate::hal;

/// A count of operations queued on a lane.
pub(crate) type Ticket = u64;

pub(super) type Fence = Arc<Held<hal::Fence>>;

struct Kept {
    unused_after: Ticket,
    bytes: u64,
    _resource: Box<dyn Any + Send>,
}

/// Both lists are in the order of their tickets.
#[derive(Default)]
pub(super) struct Timeline {
    fences: VecDeque<(Ticket, Fence)>,
    kept: VecDeque<Kept>,
    kept_bytes: u64,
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

    pub(super) fn keep(&mut self, ticket: Ticket, resource: Box<dyn Any + Send>, bytes: u64) {
        let place = self.kept.partition_point(|earlier| earlier.unused_after <= ticket);
        self.kept.insert(place, Kept { unused_after: ticket, bytes, _resource: resource });
        self.kept_bytes += bytes;
    }

    pub(super) fn kept_count(&self) -> usize {
        self.kept.len()
    }

    /// The first ticket after which at most `bytes` are kept.
    pub(super) fn ticket_that_leaves(&self, bytes: u64) -> Ticket {
        let (mut ticket, mut left) = (0, self.kept_bytes);
        for kept in &self.kept {
            if left <= bytes {
                break;
            }
            (ticket, left) = (kept.unused_after, left - kept.bytes);
        }
        ticket
    }

    /// Hands back what is not needed once `ticket` is reached, to be dropped.
    pub(super) fn take_through(&mut self, ticket: Ticket) -> impl Sized + use<> {
        let reached = self.fences.partition_point(|(it, _)| *it <= ticket);
        let fences: Vec<_> = self.fences.drain(..reached).collect();
        let done = self.kept.partition_point(|it| it.unused_after <= ticket);
        let unused: Vec<_> = self.kept.drain(..done).collect();
        self.kept_bytes -= unused.iter().map(|it| it.bytes).sum::<u64>();
        (fences, unused)
    }
}
