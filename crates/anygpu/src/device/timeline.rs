//! How far a queue has got, and what must stay alive until it gets further.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::hal;

/// A count of operations queued on a device.
pub(super) type Ticket = u64;

/// Something that queued work may use.
#[expect(dead_code, reason = "held only to be dropped at the right time")]
pub(crate) enum Resource {
    Memory(hal::Memory),
    Code(Arc<hal::Code>),
}

struct Retired {
    unused_after: Ticket,
    bytes: u64,
    _resource: Resource,
}

/// Threads may add tickets slightly out of order, which only delays a release.
#[derive(Default)]
pub(super) struct Timeline {
    completed: Ticket,
    fences: VecDeque<(Ticket, Arc<hal::Fence>)>,
    retired: VecDeque<Retired>,
    retired_bytes: u64,
}

impl Timeline {
    pub(super) fn add_fence(&mut self, ticket: Ticket, fence: hal::Fence) {
        self.fences.push_back((ticket, Arc::new(fence)));
    }

    /// The oldest fence not known to be reached, with its ticket and how many there are.
    pub(super) fn oldest_fence(&self) -> Option<(Ticket, Arc<hal::Fence>, usize)> {
        let (ticket, fence) = self.fences.front()?;
        Some((*ticket, Arc::clone(fence), self.fences.len()))
    }

    /// Keeps `resource` until `ticket` is reached, or hands it back if that has happened.
    pub(super) fn retire(
        &mut self,
        ticket: Ticket,
        resource: Resource,
        bytes: u64,
    ) -> Option<Resource> {
        if ticket <= self.completed {
            return Some(resource);
        }
        self.retired_bytes += bytes;
        self.retired.push_back(Retired { unused_after: ticket, bytes, _resource: resource });
        None
    }

    pub(super) fn retired_bytes(&self) -> u64 {
        self.retired_bytes
    }

    /// Notes that `ticket` was reached, and hands back what is no longer needed, to be dropped.
    pub(super) fn advance(&mut self, ticket: Ticket) -> impl Sized + use<> {
        self.completed = self.completed.max(ticket);
        let reached = self.fences.iter().take_while(|(it, _)| *it <= self.completed).count();
        let fences: Vec<_> = self.fences.drain(..reached).collect();
        let done = self.retired.iter().take_while(|it| it.unused_after <= self.completed).count();
        let unused: Vec<_> = self.retired.drain(..done).collect();
        self.retired_bytes -= unused.iter().map(|it| it.bytes).sum::<u64>();
        (fences, unused)
    }
}
