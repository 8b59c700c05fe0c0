//! What an allocation needs once a graph has it.
//!
//! Borrows normally keep two calls that conflict from running at once, and keep all work away from
//! a lent slice. A replay borrows no buffer. So calls on a captured allocation take its lock
//! instead, and a replay checks that no claim stands against it.

use std::ops::Range;

use crate::device::Access;
use crate::ranges::overlap;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::sync::{Mutex, RwLock};

/// Why a graph may not use some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Claim {
    /// The host or foreign code has them, for this access.
    Lent(Access),
    /// Their buffer has moved to other memory.
    Resized,
}

#[derive(Default)]
pub(super) struct Sharing {
    is_captured: AtomicBool,
    /// Locked for writing by a call that writes the allocation, and for reading by any other.
    pub(super) calls: RwLock<()>,
    claims: Mutex<Vec<(Range<u64>, Claim)>>,
}

impl Sharing {
    /// It may miss a capture that another thread is making now. That one has a borrow too, so the
    /// two do not conflict.
    #[inline]
    pub(super) fn is_captured(&self) -> bool {
        self.is_captured.load(Ordering::Relaxed)
    }

    pub(super) fn mark_captured(&self) {
        self.is_captured.store(true, Ordering::Relaxed);
    }

    /// Adds a claim, after any replay that is being submitted now.
    pub(super) fn add(&self, range: Range<u64>, claim: Claim) {
        let _no_replay = self.calls.write();
        self.claims.lock().push((range, claim));
    }

    pub(super) fn remove(&self, range: Range<u64>, claim: Claim) {
        let (mut claims, entry) = (self.claims.lock(), (range, claim));
        if let Some(position) = claims.iter().position(|it| *it == entry) {
            claims.swap_remove(position);
        }
    }

    /// A claim that forbids this access.
    pub(super) fn conflict(&self, range: &Range<u64>, access: Access) -> Option<Claim> {
        let forbids = |claim| (claim, access) != (Claim::Lent(Access::Read), Access::Read);
        let claims = self.claims.lock();
        claims.iter().find(|(it, claim)| overlap(it, range) && forbids(*claim)).map(|it| it.1)
    }
}
