//! The WGSL kernels that were built most recently, by their source and options. The options hold
//! the text of every module.
//!
//! Building one again gives the same [`Definition`]. Devices keep a kernel's code for as long as
//! its definition lives, so that also spares compiling it for them again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use anygpu_compiler::Options;

use super::definition::{Definition, KernelId};
use crate::Result;
use crate::fork::Claim;

const MAX_KERNELS: usize = 256;
const MAX_SOURCE_BYTES: usize = 4 << 20;

struct Entry {
    source: Box<str>,
    options: Options,
    definition: Arc<Definition>,
}

impl Entry {
    fn source_bytes(&self) -> usize {
        self.source.len() + self.options.modules.values().map(|it| it.text.len()).sum::<usize>()
    }
}

/// The entries, most recently used first. A forked child may have inherited the lock from a thread
/// that it lacks, so it never waits, and does without the cache if the lock is taken.
fn lock() -> Option<MutexGuard<'static, VecDeque<Entry>>> {
    static CLAIM: Claim = Claim::new();
    static ENTRIES: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());
    if CLAIM.try_take() { ENTRIES.lock().ok() } else { ENTRIES.try_lock().ok() }
}

/// The cached definition, or else the one from `build`, which runs outside the lock.
pub(super) fn get_or_build(
    source: &str,
    options: Options,
    build: impl FnOnce(Options) -> Result<Arc<Definition>>,
) -> Result<Arc<Definition>> {
    let find = |entries: &mut VecDeque<Entry>| {
        let index = entries.iter().position(|it| it.options == options && *it.source == *source)?;
        let entry = entries.remove(index)?;
        entries.push_front(entry);
        Some(Arc::clone(&entries[0].definition))
    };
    if let Some(cached) = lock().and_then(|mut entries| find(&mut entries)) {
        return Ok(cached);
    }
    let built = build(options.clone())?;
    let Some(mut entries) = lock() else { return Ok(built) };
    // Another thread may have built it meanwhile, and both should share its code.
    if let Some(cached) = find(&mut entries) {
        return Ok(cached);
    }
    let entry = Entry { source: source.into(), options, definition: Arc::clone(&built) };
    let mut bytes = entry.source_bytes();
    entries.truncate(MAX_KERNELS - 1);
    entries.retain(|it| {
        bytes += it.source_bytes();
        bytes <= MAX_SOURCE_BYTES
    });
    entries.push_front(entry);
    Ok(built)
}

/// Evicts those of `kernels` that nothing but the cache keeps alive.
pub(crate) fn evict_unused(kernels: &[KernelId]) {
    if let Some(mut entries) = lock() {
        let is_listed = |it: &Entry| kernels.contains(&Arc::as_ptr(&it.definition).addr());
        entries.retain(|it| Arc::strong_count(&it.definition) > 1 || !is_listed(it));
    }
}
