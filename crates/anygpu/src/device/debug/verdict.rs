//! [`Verdict`]: whether the assertions of one launch or replay held.

use std::sync::{Arc, OnceLock};

use crate::Error;
use crate::device::Position;
use crate::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Verdict {
    /// Where the work is done, and its logs are on the host.
    pub(super) position: Position,
    /// Set once the logs have been read.
    failure: OnceLock<Option<Arc<Error>>>,
    is_reported: AtomicBool,
}

impl Verdict {
    pub(super) fn new(position: Position) -> Arc<Self> {
        Arc::new(Self { position, failure: OnceLock::new(), is_reported: AtomicBool::new(false) })
    }

    pub(super) fn decide(&self, failure: Option<Error>) {
        self.failure.get_or_init(|| failure.map(Arc::new));
    }

    pub(super) fn is_decided(&self) -> bool {
        self.failure.get().is_some()
    }

    pub(super) fn has_passed(&self) -> bool {
        matches!(self.failure.get(), Some(None))
    }

    pub(super) fn failure(&self) -> Option<&Arc<Error>> {
        self.failure.get()?.as_ref()
    }

    pub(super) fn is_reported(&self) -> bool {
        self.is_reported.load(Ordering::Acquire)
    }

    /// The failure, for the first caller to ask.
    pub(super) fn report(&self) -> Option<Error> {
        let failure = self.failure().filter(|_| !self.is_reported.swap(true, Ordering::AcqRel));
        failure.map(|it| Error::clone(it))
    }
}

/// The first of `failures`, with the count of them all.
pub(super) fn first_of(failures: impl Iterator<Item = Error>) -> Option<Error> {
    failures.reduce(|mut first, later| {
        if let (Error::Assertion { failures, .. }, Error::Assertion { failures: more, .. }) =
            (&mut first, later)
        {
            *failures += more;
        }
        first
    })
}
