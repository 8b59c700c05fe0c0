//! Making one lane wait for another: on the device where the backend can, and else on the host.

use std::sync::Arc;

use super::timeline::{Fence, Ticket};
use super::{Lane, Point};
use crate::device::Driver;
use crate::sync::Mutex;
use crate::{Error, Operation, Result, hal};

impl Lane {
    /// Holds later work back until `other` has reached `ticket`, and relies on what it did.
    pub(crate) fn follow(&self, other: &Arc<Self>, ticket: Ticket) -> Result<()> {
        if std::ptr::eq(self, &**other) || self.has_followed(other, ticket) {
            return Ok(());
        }
        match self.queue_wait(other, ticket)? {
            None => other.wait_for(ticket),
            Some((covered, fence)) => {
                let point = other.point_at(covered);
                if !self.shares_device_with(other) {
                    self.premises.add(self.driver(), (point.clone(), fence), &other.premises);
                }
                let mut followed = self.followed.lock();
                followed.retain(|point| !point.is_on(other) && point.pending().is_some());
                followed.push(point);
                Ok(())
            }
        }
    }

    /// Holds later work back until `other` is past `ticket`, whether or not its work succeeded.
    pub(crate) fn give_way_to(&self, other: &Arc<Self>, ticket: Ticket) -> Result<()> {
        if self.shares_device_with(other) {
            return self.follow(other, ticket);
        }
        match self.queue_wait(other, ticket) {
            Ok(Some(_)) => Ok(()),
            _ if other.settle(ticket) => Ok(()),
            _ => other.wait_for(ticket),
        }
    }

    pub(crate) fn shares_device_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.driver(), other.driver())
    }

    fn has_followed(&self, other: &Self, ticket: Ticket) -> bool {
        self.followed.lock().iter().any(|point| point.is_on(other) && point.ticket >= ticket)
    }

    /// Queues a wait and gives its fence, unless the backend cannot or the ticket is reached.
    fn queue_wait(&self, other: &Self, ticket: Ticket) -> Result<Option<(Ticket, Fence)>> {
        if self.driver().id.kind() != other.driver().id.kind() {
            return Ok(None);
        }
        other.driver().check(Operation::Wait)?;
        let Some((covered, fence)) = other.fence_for(ticket)? else { return Ok(None) };
        // SAFETY: the queue is this device's, and the fence is this device's or, for the second
        // method, one of another device of this backend.
        let queued = self.driver().try_call(Operation::Wait, |raw| unsafe {
            if self.shares_device_with(other) {
                raw.queue_wait(self.queue(), &fence)
            } else {
                raw.queue_wait_for_peer(self.queue(), &fence)
            }
        })?;
        self.count();
        Ok(queued.map(|()| (covered, fence)))
    }
}

/// Fences of other devices whose results a device's work relies on.
///
/// A queue that waits for failed work may go on as if all were well. So before any work counts as
/// done, each of these is asked how it fared.
#[derive(Default)]
pub(super) struct Premises(Mutex<Vec<(Point, Fence)>>);

impl Premises {
    /// Adds `premise`, and what its own device relies on.
    fn add(&self, own: &Arc<Driver>, premise: (Point, Fence), inherited: &Self) {
        let inherited = inherited.0.lock().clone();
        let mut known = self.0.lock();
        for (point, fence) in inherited.into_iter().chain([premise]) {
            let is_known = known.iter().any(|(_, it)| Arc::ptr_eq(it, &fence));
            if !is_known && !Arc::ptr_eq(fence.driver(), own) {
                known.push((point, fence));
            }
        }
    }

    /// Loses the device `own` if work that it relies on has failed.
    pub(super) fn check(&self, own: &Driver, operation: Operation) -> Result<()> {
        let fences = self.0.lock().clone();
        for (point, fence) in fences {
            // SAFETY: the fence is that device's.
            let ask = || fence.driver().call(operation, |raw| unsafe { raw.query(&fence) });
            match if point.is_confirmed() { Ok(true) } else { ask() } {
                Ok(true) => self.0.lock().retain(|(_, other)| !Arc::ptr_eq(other, &fence)),
                Ok(false) => {}
                Err(Error::Lost { device, cause, .. }) => {
                    let message = format!("it relied on {device}, which failed: {cause}");
                    return Err(own.lose(operation, hal::Error::new(hal::ErrorKind::Lost, message)));
                }
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }
}
