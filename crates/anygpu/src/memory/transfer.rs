//! Fills and copies, on bytes.
//!
//! Every backend call here keeps the promises of `hal::Device`: the queue and the regions are the
//! extent's own device's; an extent lies within its allocation; an allocation is retired, not
//! freed; and each device has one queue. The two sides of a copy have equal lengths, and the
//! borrows behind them keep a target from overlapping its source.

use super::Extent;
use crate::{Error, Operation, Result, hal};

/// Host memory that a copy between devices holds at once.
const STAGING_BYTES: u64 = 16 << 20;
/// A fill with a long pattern uploads about this much, and copies the rest on the device.
const SEED_BYTES: usize = 64 << 10;

impl Extent<'_> {
    /// Fills with copies of `pattern`, whose length divides this extent's.
    pub(crate) fn fill(self, pattern: &[u8]) -> Result<()> {
        self.overwrite(Operation::Fill, || match self.as_word(pattern) {
            Some(word) => self.device().engine().submit(Operation::Fill, |raw, queue| {
                // SAFETY: see the module's note; `as_word` checked the alignment.
                unsafe { raw.fill(queue, self.region(), word) }
            }),
            None => self.fill_by_doubling(pattern),
        })
    }

    /// `pattern` in the form that backends take, if it has one here.
    fn as_word(self, pattern: &[u8]) -> Option<[u8; 4]> {
        let first = *pattern.first()?;
        if pattern.iter().all(|&byte| byte == first) {
            return Some([first; 4]);
        }
        let word = *pattern.first_chunk()?;
        let aligned = self.offset().is_multiple_of(4);
        (aligned && pattern.chunks(4).all(|chunk| chunk == word)).then_some(word)
    }

    fn fill_by_doubling(self, pattern: &[u8]) -> Result<()> {
        let copies =
            (SEED_BYTES.div_ceil(pattern.len()) as u64).min(self.len() / pattern.len() as u64);
        let seed = pattern.repeat(copies as usize);
        let mut filled = seed.len() as u64;
        self.part(0, filled).queue_upload(&seed)?;
        while filled < self.len() {
            let next = self.part(filled, filled);
            next.queue_copy(self.part(0, next.len()))?;
            filled += next.len();
        }
        Ok(())
    }

    /// Overwrites with `source`, which has the same length.
    pub(crate) fn upload(self, source: &[u8]) -> Result<()> {
        self.overwrite(Operation::Upload, || self.queue_upload(source))
    }

    /// Overwrites with `source`, which has the same length and may be on any device.
    pub(crate) fn copy_from(self, source: Extent<'_>) -> Result<()> {
        self.device().engine().check(Operation::Copy)?;
        let usable = source.device().engine().check(Operation::Copy);
        if let Some(cause) = usable.as_ref().ok().and_then(|()| source.poison()) {
            self.inherit_poison(&cause);
            return Ok(());
        }
        self.overwrite(Operation::Copy, || {
            usable?;
            if self.device() == source.device() {
                self.queue_copy(source)
            } else {
                self.copy_through_host(source)
            }
        })
    }

    fn copy_through_host(self, source: Extent<'_>) -> Result<()> {
        let mut staging = self.host_zeros(self.len().min(STAGING_BYTES) as usize)?;
        for start in (0..self.len()).step_by(STAGING_BYTES as usize) {
            let piece = source.part(start, STAGING_BYTES);
            let bytes = &mut staging[..piece.len() as usize];
            piece.download(bytes)?;
            self.part(start, piece.len()).queue_upload(bytes)?;
        }
        Ok(())
    }

    /// Waits for these bytes, and copies them to `target`, which has the same length.
    pub(crate) fn download(self, target: &mut [u8]) -> Result<()> {
        let engine = self.device().engine();
        engine.check(Operation::Download)?;
        if let Some(cause) = self.poison() {
            // This read is the report, so the next wait need not repeat it.
            engine.forget_skipped(&cause);
            return Err(Error::Poisoned { device: self.device().id(), cause });
        }
        if target.is_empty() {
            return Ok(());
        }
        engine.complete(Operation::Download, |raw, queue| {
            // SAFETY: see the module's note.
            unsafe { raw.download(queue, target, self.region()) }
        })
    }

    /// Host memory to download into, or an error rather than an abort.
    pub(super) fn host_zeros<T: bytemuck::Pod>(self, len: usize) -> Result<Vec<T>> {
        bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory {
            device: self.device().id(),
            operation: Operation::Download,
            requested: Some(len as u64 * size_of::<T>() as u64),
            cause: hal::Error::new(hal::ErrorKind::OutOfMemory, "the host refused the memory"),
        })
    }

    /// Runs `write` unless the extent is empty, and poisons or cures the bytes by its outcome.
    fn overwrite(self, operation: Operation, write: impl FnOnce() -> Result<()>) -> Result<()> {
        self.device().engine().check(operation)?;
        if self.len() == 0 { Ok(()) } else { self.settle(write()) }
    }

    fn queue_upload(self, source: &[u8]) -> Result<()> {
        self.device().engine().submit(Operation::Upload, |raw, queue| {
            // SAFETY: see the module's note.
            unsafe { raw.upload(queue, self.region(), source) }
        })
    }

    fn queue_copy(self, source: Extent<'_>) -> Result<()> {
        self.device().engine().submit(Operation::Copy, |raw, queue| {
            // SAFETY: see the module's note.
            unsafe { raw.copy(queue, self.region(), source.region()) }
        })
    }
}
