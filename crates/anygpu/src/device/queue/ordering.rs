//! Making one queue wait for another: on the device where the backend can, and else by holding the
//! queue's later work back.

use std::sync::Arc;

use super::tickets::Queue;
use super::timeline::Ticket;
use crate::{DeviceKind, Operation, Result};

/// What later work needs of the work that it waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// Its results. If it fails, so does the later work.
    Results,
    /// Only that it is over, as for a write after a read. Its failure on another device is harmless.
    Order,
}

impl Queue {
    /// Makes later work wait until `other` has reached `ticket`.
    pub(crate) fn follow(
        self: &Arc<Self>,
        other: &Arc<Self>,
        ticket: Ticket,
        need: Need,
    ) -> Result<()> {
        if Arc::ptr_eq(self, other) || self.has_awaited(other, ticket) {
            return Ok(());
        }
        let is_ready = !self.is_held() && other.released() >= ticket;
        if is_ready && self.wait_on_device(other, ticket, need)? {
            return Ok(());
        }
        self.hold(other, ticket, need, move |queue, other| {
            other.wait_for_release(ticket);
            if queue.wait_on_device(other, ticket, need)? {
                return Ok(());
            }
            other.wait_on_host(ticket, need)
        })
    }

    /// As [`follow`](Self::follow), but the backend does not even see later work until then. That
    /// is for work on the host's memory, which a backend may do at once.
    pub(crate) fn hold_until(
        self: &Arc<Self>,
        other: &Arc<Self>,
        ticket: Ticket,
        need: Need,
    ) -> Result<()> {
        self.hold(other, ticket, need, move |_, other| other.wait_on_host(ticket, need))
    }

    /// Blocks until `ticket` is reached, or if only the order matters, until its work has failed.
    pub(crate) fn wait_on_host(&self, ticket: Ticket, need: Need) -> Result<()> {
        if need == Need::Order && self.quiesce(ticket) { Ok(()) } else { self.wait_for(ticket) }
    }

    pub(crate) fn shares_device_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.driver(), other.driver())
    }

    /// Has later work wait for `wait`, unless `ticket` is reached already.
    fn hold(
        self: &Arc<Self>,
        other: &Arc<Self>,
        ticket: Ticket,
        need: Need,
        wait: impl FnOnce(&Self, &Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        // A test device's fault, or a checker's report, must reach its own call, whatever the timing.
        let is_scripted = [self, other].iter().any(|it| it.driver().script.get().is_some());
        let is_checker = self.driver().id.kind() == DeviceKind::CHECK;
        match other.poll(ticket) {
            Ok(true) => Ok(()),
            Ok(false) if is_scripted || is_checker || self.is_exposed() => wait(self, other),
            Ok(false) => {
                let other = Arc::clone(other);
                self.defer(Operation::Wait, move |queue, _| wait(queue, &other));
                Ok(())
            }
            Err(_) if need == Need::Order && other.quiesce(ticket) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Whether the backend has been told to wait for that ticket.
    pub(crate) fn has_awaited(&self, other: &Self, ticket: Ticket) -> bool {
        self.awaited.lock().iter().any(|it| it.is_on(other) && it.ticket >= ticket)
    }

    /// Has the device wait for `ticket`, which is released. It returns `false` if it cannot.
    fn wait_on_device(&self, other: &Arc<Self>, ticket: Ticket, need: Need) -> Result<bool> {
        let is_peer = !self.shares_device_with(other);
        match self.queue_wait(other, ticket, need == Need::Results || !is_peer) {
            Err(_) if is_peer && need == Need::Order => Ok(false),
            outcome => outcome,
        }
    }

    fn queue_wait(&self, other: &Arc<Self>, ticket: Ticket, is_dependency: bool) -> Result<bool> {
        if self.driver().id.kind() != other.driver().id.kind() {
            return Ok(false);
        }
        other.driver().check(Operation::Wait)?;
        let Some((covered, fence)) = other.fence_for(ticket)? else { return Ok(true) };
        let is_peer = !self.shares_device_with(other);
        // SAFETY: the queue is this device's, and the fence is this device's or, for a peer, one of
        // another device of this backend.
        let queued = self.driver().try_call(Operation::Wait, |raw| unsafe {
            if is_peer {
                raw.queue_wait_for_peer(self.handle(), &fence.raw)
            } else {
                raw.queue_wait(self.handle(), &fence.raw)
            }
        })?;
        self.issue_ticket();
        if queued.is_some() && is_dependency {
            if is_peer {
                self.shared.dependencies.add(self.driver(), fence, &other.shared.dependencies);
            }
            let mut awaited = self.awaited.lock();
            awaited.retain(|position| !position.is_on(other) && position.pending().is_some());
            awaited.push(other.position_at(covered));
        }
        Ok(queued.is_some())
    }
}
