//! Lazy zeroing: which bytes of a new buffer should read as zero, but have not been written yet.
//!
//! Each use writes only the zeros in its own range. If the first use wrote them all, a stream would
//! have to wait for another that uses a different view.

use std::ops::Range;

use crate::Result;
use crate::ranges::RangeMap;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};

pub(super) struct LazyZeros {
    len: u64,
    are_pending: AtomicBool,
    /// While any zeros are pending, the ranges that need none. Adjacent ranges are merged.
    written: Mutex<RangeMap<()>>,
}

impl LazyZeros {
    /// The first `len` bytes need zeros.
    pub(super) fn pending(len: u64) -> Self {
        Self { len, are_pending: AtomicBool::new(len > 0), written: Mutex::default() }
    }

    #[inline]
    pub(super) fn are_pending(&self) -> bool {
        self.are_pending.load(Ordering::Acquire)
    }

    /// Calls `write` for each part of `range` that still needs zeros. It holds the lock throughout,
    /// since other threads may be about to read the same bytes.
    pub(super) fn flush(
        &self,
        range: &Range<u64>,
        mut write: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let (mut written, range) = (self.written.lock(), self.clip(range));
        while self.are_pending()
            && let Some(gap) = first_gap(&written, &range)
        {
            write(gap.clone())?;
            self.set_written(&mut written, gap);
        }
        Ok(())
    }

    /// Cancels the zeros for `range`, which has been overwritten.
    pub(super) fn cancel(&self, range: Range<u64>) {
        let range = self.clip(&range);
        if self.are_pending() && !range.is_empty() {
            self.set_written(&mut self.written.lock(), range);
        }
    }

    /// Makes all the bytes need zeros again.
    pub(super) fn reset(&self) {
        let mut written = self.written.lock();
        *written = RangeMap::default();
        self.are_pending.store(self.len > 0, Ordering::Release);
    }

    fn clip(&self, range: &Range<u64>) -> Range<u64> {
        range.start.min(self.len)..range.end.min(self.len)
    }

    fn set_written(&self, written: &mut RangeMap<()>, range: Range<u64>) {
        let touching = range.start.saturating_sub(1)..range.end + 1;
        let joined = (written.overlapping(&touching))
            .fold(range, |all, (it, ())| all.start.min(it.start)..all.end.max(it.end));
        if joined == (0..self.len) {
            self.are_pending.store(false, Ordering::Release);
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
