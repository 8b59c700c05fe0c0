//! Fills and copies, on bytes.
//!
//! Every backend call here keeps the promises of `hal::Device`. The lane is of the device that is
//! written, or for a download the one that is read. An extent lies within its allocation, and
//! [`submit`] orders the work and keeps its memory alive. The two sides of a copy have equal
//! lengths, and the borrows behind them keep a target from overlapping its source.

use std::sync::Arc;

use tracing::span::EnteredSpan;

use super::{Access, Extent, staged, submit};
use crate::stream::Lane;
use crate::{Device, Error, Operation, Result};

/// A fill with a long pattern uploads about this much, and copies the rest on the device.
const SEED_BYTES: usize = 64 << 10;

/// The span of a call that moves `bytes` to or from `device`.
pub(super) fn copy_span(operation: Operation, device: &Device, bytes: u64) -> EnteredSpan {
    tracing::trace_span!("copy", ?operation, device = %device.id(), bytes).entered()
}

impl Extent<'_> {
    /// Fills with copies of `pattern`, whose length divides this extent's.
    pub(crate) fn fill(self, lane: &Arc<Lane>, pattern: &[u8]) -> Result<()> {
        self.overwrite(Operation::Fill, || match self.as_word(pattern) {
            Some(word) => submit(
                (self.device(), lane),
                Operation::Fill,
                &[(self, Access::Write)],
                |raw, queue| {
                    // SAFETY: see the module's note; `as_word` checked the alignment.
                    unsafe { raw.fill(queue, self.region(), word) }
                },
            ),
            None => self.fill_by_doubling(lane, pattern),
        })
    }

    /// `pattern` in the form that backends take, if it has one here.
    fn as_word(self, pattern: &[u8]) -> Option<[u8; 4]> {
        let first = *pattern.first()?;
        if pattern.iter().all(|&byte| byte == first) {
            return Some([first; 4]);
        }
        let word = *pattern.first_chunk()?;
        (self.is_aligned_to(4) && pattern.chunks(4).all(|chunk| chunk == word)).then_some(word)
    }

    fn fill_by_doubling(self, lane: &Arc<Lane>, pattern: &[u8]) -> Result<()> {
        let copies =
            (SEED_BYTES.div_ceil(pattern.len()) as u64).min(self.len() / pattern.len() as u64);
        let seed = pattern.repeat(copies as usize);
        let mut filled = seed.len() as u64;
        self.part(0, filled).upload(lane, &seed)?;
        while filled < self.len() {
            let next = self.part(filled, filled);
            next.copy_within_device(lane, self.part(0, next.len()))?;
            filled += next.len();
        }
        Ok(())
    }

    /// Overwrites with `source`, which has the same length.
    pub(crate) fn upload(self, lane: &Arc<Lane>, source: &[u8]) -> Result<()> {
        let _span = copy_span(Operation::Upload, self.device(), self.len());
        self.overwrite(Operation::Upload, || {
            lane.borrowing(|| {
                submit(
                    (self.device(), lane),
                    Operation::Upload,
                    &[(self, Access::Write)],
                    |raw, queue| {
                        // SAFETY: see the module's note.
                        unsafe { raw.upload(queue, self.region(), source) }
                    },
                )
            })
        })
    }

    /// Waits for these bytes, and copies them to `target`, which has the same length.
    pub(crate) fn download(self, lane: &Arc<Lane>, target: &mut [u8]) -> Result<()> {
        let _span = copy_span(Operation::Download, self.device(), self.len());
        self.check_readable(Operation::Download)?;
        if target.is_empty() {
            return Ok(());
        }
        self.prepare(lane, Access::Read)?;
        let download = || {
            lane.complete(Operation::Download, |raw, queue| {
                // SAFETY: see the module's note. It is over on return, so there is nothing to note.
                unsafe { raw.download(queue, target, self.region()) }
            })
        };
        lane.borrowing(|| self.device().with_room(download))
    }

    /// Queues a copy from the host, as part of an [`overwrite`](Self::overwrite).
    ///
    /// # Safety
    ///
    /// `source` has as many bytes, which stay alive and unchanged until the lane is past its
    /// present end, even if this fails.
    pub(crate) unsafe fn queue_upload(self, lane: &Arc<Lane>, source: *const u8) -> Result<()> {
        let _span = copy_span(Operation::Upload, self.device(), self.len());
        submit((self.device(), lane), Operation::Upload, &[(self, Access::Write)], |raw, queue| {
            // SAFETY: see the module's note; the caller vouches for the source.
            unsafe { raw.queue_upload(queue, self.region(), source) }
        })
    }

    /// Queues a copy to the host.
    ///
    /// # Safety
    ///
    /// `target` has as many bytes, which stay alive and untouched until the lane is past its
    /// present end, even if this fails.
    pub(crate) unsafe fn queue_download(self, lane: &Arc<Lane>, target: *mut u8) -> Result<()> {
        let _span = copy_span(Operation::Download, self.device(), self.len());
        if self.len() == 0 {
            return Ok(());
        }
        submit((self.device(), lane), Operation::Download, &[(self, Access::Read)], |raw, queue| {
            // SAFETY: see the module's note; the caller vouches for the target.
            unsafe { raw.queue_download(queue, target, self.region()) }
        })
    }

    /// Overwrites with `source`, which has the same length and may be on any device.
    pub(crate) fn copy_from(self, lane: &Arc<Lane>, source: Extent<'_>) -> Result<()> {
        let (here, there) = (self.device(), source.device());
        let _span = copy_span(Operation::Copy, here, self.len());
        self.overwrite(Operation::Copy, || {
            source.check_readable(Operation::Copy)?;
            if here == there {
                self.copy_within_device(lane, source)
            } else if here.copies_directly_from(there)? {
                self.copy_from_peer(lane, source)
            } else {
                staged::copy(lane, self, source)
            }
        })
    }

    fn copy_within_device(self, lane: &Arc<Lane>, source: Extent<'_>) -> Result<()> {
        let accesses = [(self, Access::Write), (source, Access::Read)];
        submit((self.device(), lane), Operation::Copy, &accesses, |raw, queue| {
            // SAFETY: see the module's note.
            unsafe { raw.copy(queue, self.region(), source.region()) }
        })
    }

    /// This device must be connected to the source's.
    pub(super) fn copy_from_peer(self, lane: &Arc<Lane>, source: Extent<'_>) -> Result<()> {
        let accesses = [(self, Access::Write), (source, Access::Read)];
        submit((self.device(), lane), Operation::Copy, &accesses, |raw, queue| {
            // SAFETY: see the module's note; only `Peers` leads here, once it has connected them.
            unsafe { raw.copy_from_peer(queue, self.region(), source.region()) }
        })
    }

    /// Host memory for a transfer, or an error rather than an abort.
    pub(super) fn host_zeros<T: bytemuck::Pod>(self, len: usize) -> Result<Vec<T>> {
        let bytes = len as u64 * size_of::<T>() as u64;
        bytemuck::try_zeroed_vec(len)
            .map_err(|()| Error::host_refused(self.device().id(), Operation::Download, bytes))
    }
}
