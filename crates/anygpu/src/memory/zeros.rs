//! Which bytes of an allocation should hold zeros, and still hold what their block held before.
//!
//! Each use writes only the zeros that it needs. Were the first to write them all, a stream would
//! wait for another that has used a different view.

use std::ops::Range;

use super::ranges::RangeMap;
use crate::Result;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Zeros {
    len: u64,
    are_owed: AtomicBool,
    /// While any are owed, the bytes that are not. Neighbours are joined.
    written: Mutex<RangeMap<()>>,
}

impl Zeros {
    /// The first `len` bytes are owed.
    pub(super) fn owing(len: u64) -> Self {
        Self { len, are_owed: AtomicBool::new(len > 0), written: Mutex::default() }
    }

    #[inline]
    pub(super) fn are_owed(&self) -> bool {
        self.are_owed.load(Ordering::Acquire)
    }

    /// Has `write` supply what is owed in `range`. It holds the lock throughout, since other
    /// threads may share the bytes.
    pub(super) fn pay(
        &self,
        range: &Range<u64>,
        mut write: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let mut written = self.written.lock();
        while self.are_owed()
            && let Some(gap) = first_gap(&written, range)
        {
            write(gap.clone())?;
            self.mark(&mut written, gap);
        }
        Ok(())
    }

    /// Owes nothing in `range`, which is about to be overwritten or else poisoned.
    pub(super) fn waive(&self, range: Range<u64>) {
        if self.are_owed() {
            self.mark(&mut self.written.lock(), range);
        }
    }

    fn mark(&self, written: &mut RangeMap<()>, range: Range<u64>) {
        let touching = range.start.saturating_sub(1)..range.end + 1;
        let joined = (written.overlapping(&touching))
            .fold(range, |all, (it, ())| all.start.min(it.start)..all.end.max(it.end));
        if joined == (0..self.len) {
            self.are_owed.store(false, Ordering::Release);
        } else {
            written.insert(joined, ());
        }
    }
}

fn first_gap(written: &RangeMap<()>, range: &Range<u64>) -> Option<Range<u64>> {
    let mut inside = written.overlapping(range).map(|(it, ())| it).peekable();
    let start = inside.next_if(|it| it.start <= range.start).map_or(range.start, |it| it.end);
    let end = inside.next().map_or(range.end, |it| it.start);
    (start < end).then_some(start..end)
}
