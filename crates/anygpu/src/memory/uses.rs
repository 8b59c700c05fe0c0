//! [`Use`]: what a command does with an extent, and the bookkeeping that follows from that.

use std::sync::Arc;

use smallvec::SmallVec;

use super::extent::Extent;
use crate::Result;
use crate::device::{Access, Queue};
use crate::sync::{RwLockReadGuard, RwLockWriteGuard};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    /// It may read the bytes, and may write any of them.
    Update,
    /// It writes every byte before it reads any, so what they held does not matter.
    Overwrite,
}

#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub(crate) extent: Extent<'a>,
    pub(crate) effect: Effect,
}

impl<'a> Use<'a> {
    pub(crate) fn read(extent: Extent<'a>) -> Self {
        Self { extent, effect: Effect::Read }
    }

    pub(crate) fn overwrite(extent: Extent<'a>) -> Self {
        Self { extent, effect: Effect::Overwrite }
    }

    #[inline]
    pub(crate) fn access(self) -> Access {
        if self.effect == Effect::Read { Access::Read } else { Access::Write }
    }

    /// Makes the bytes ready for this use on `queue`.
    pub(crate) fn prepare(self, queue: &Arc<Queue>) -> Result<()> {
        match self.effect {
            Effect::Overwrite => self.extent.order(queue, Access::Write),
            Effect::Read | Effect::Update => self.extent.prepare(queue, self.access()),
        }
    }
}

#[expect(dead_code, reason = "each is held only to be dropped")]
enum Guard<'a> {
    Read(RwLockReadGuard<'a, ()>),
    Write(RwLockWriteGuard<'a, ()>),
}

/// Keeps out the calls on other threads that could conflict with `uses`, where no borrow does.
#[must_use]
pub(crate) fn lock<'a>(uses: &[Use<'a>]) -> impl Sized + use<'a> {
    let captured = uses.iter().filter(|it| it.extent.allocation.sharing.is_captured());
    let mut wanted: SmallVec<[_; 16]> = captured.copied().collect();
    // In a fixed order, so that two calls cannot deadlock, and for writing if any use writes.
    wanted.sort_unstable_by_key(|it| (it.extent.allocation_id(), it.effect == Effect::Read));
    wanted.dedup_by_key(|it| it.extent.allocation_id());
    let guard = |it: &Use<'a>| match (&it.extent.allocation.sharing.calls, it.access()) {
        (calls, Access::Read) => Guard::Read(calls.read()),
        (calls, Access::Write) => Guard::Write(calls.write()),
    };
    wanted.iter().map(guard).collect::<SmallVec<[_; 16]>>()
}
