//! Opaque handles, which are never reused, so that a stale or mistyped one is always caught.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Outcome;
use crate::code::INVALID_HANDLE;
use crate::journal::violation;

/// A context, stream, event, module, function, graph or program, as C sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    /// The null pointer.
    pub const NULL: Self = Self(0);

    /// A handle unlike any other.
    pub fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x5100_0000);
        Self(NEXT.fetch_add(16, Ordering::Relaxed))
    }
}

/// The live objects of one kind.
pub(crate) struct Table<T> {
    kind: &'static str,
    pub(crate) live: BTreeMap<Handle, T>,
}

impl<T> Table<T> {
    pub(crate) fn new(kind: &'static str) -> Self {
        Self { kind, live: BTreeMap::new() }
    }

    pub(crate) fn insert(&mut self, object: T) -> Handle {
        let handle = Handle::fresh();
        self.live.insert(handle, object);
        handle
    }

    pub(crate) fn get(&mut self, handle: Handle) -> Outcome<&mut T> {
        self.live.get_mut(&handle).ok_or_else(|| unknown(self.kind, handle))
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Outcome<T> {
        self.live.remove(&handle).ok_or_else(|| unknown(self.kind, handle))
    }

    /// Removes the chosen objects, and describes each.
    pub(crate) fn evict(&mut self, is_chosen: impl Fn(&T) -> bool) -> Vec<String> {
        let evicted = self.live.extract_if(.., |_, object| is_chosen(object));
        evicted.map(|(handle, _)| format!("{} {:#x}", self.kind, handle.0)).collect()
    }
}

fn unknown(kind: &str, handle: Handle) -> crate::Code {
    violation(INVALID_HANDLE, format_args!("{:#x} is not a live {kind}", handle.0))
}
