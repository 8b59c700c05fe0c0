//! Staging buffers that large transfers use again and again, since a fresh one must be allocated,
//! zeroed and paged in, which takes longer than the copy.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use anygpu_hal::{Error, ErrorKind, Result};
use parking_lot::Mutex;

use crate::context::{Context, Submission};
use crate::memory::{Memory, Purpose, Span};
use crate::queue::Queue;

/// A large transfer goes in pieces of this size, and only buffers of this size are kept.
pub(crate) const PIECE_BYTES: u64 = 4 << 20;
/// In each direction: one for the host, one for the device, and one in case either is late.
pub(crate) const MOST_KEPT: usize = 3;

/// A request to map a buffer. It is answered by whichever wait or query first sees its work done.
pub(crate) struct Mapping(Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>);

impl Mapping {
    pub(crate) fn request(memory: &Memory, mode: wgpu::MapMode) -> Self {
        let answer = Arc::new(OnceLock::new());
        let for_callback = Arc::clone(&answer);
        memory.buffer.map_async(mode, .., move |it| _ = for_callback.set(it));
        Self(answer)
    }

    /// A wait or a query must have found the buffer's work done since the request.
    pub(crate) fn wait(&self) -> Result<()> {
        self.0.wait().as_ref().map_err(unmapped).copied()
    }
}

#[derive(Default)]
pub(crate) struct Staging {
    /// Oldest first. It is locked only while the queue is.
    uploads: Mutex<VecDeque<(Submission, Mapping, Memory)>>,
    downloads: Mutex<Vec<Memory>>,
}

impl Staging {
    /// Overwrites whole words. wgpu's `write_buffer` would too, but loses the device if there is no
    /// room.
    pub(crate) fn upload(
        &self,
        (context, queue): (&Context, &mut Queue),
        target: Span<'_>,
        bytes: &[u8],
    ) -> Result<()> {
        let is_piece = target.len == PIECE_BYTES;
        let spare = if is_piece { self.spare_upload(context)? } else { None };
        let staging = spare.map_or_else(|| queue.scratch(target.len, Purpose::Upload), Ok)?;
        staging.buffer.get_mapped_range_mut(..).map_err(unmapped)?.copy_from_slice(bytes);
        staging.buffer.unmap();
        queue.copy(target, staging.span(0, target.len));

        let mut uploads = self.uploads.lock();
        if is_piece && uploads.len() < MOST_KEPT {
            let submission = queue.submit()?;
            uploads.push_back((
                submission,
                Mapping::request(&staging, wgpu::MapMode::Write),
                staging,
            ));
        }
        Ok(())
    }

    /// A mapped buffer, if one is free without a wait for the device.
    fn spare_upload(&self, context: &Context) -> Result<Option<Memory>> {
        let mut uploads = self.uploads.lock();
        let is_free =
            uploads.front().map_or(Ok(false), |(last_use, ..)| context.is_done(*last_use))?;
        let spare = uploads.pop_front_if(|_| is_free);
        spare.map(|(_, mapping, memory)| mapping.wait().map(|()| memory)).transpose()
    }

    pub(crate) fn for_download(&self, context: &Context, bytes: u64) -> Result<Memory> {
        let spare = (bytes == PIECE_BYTES).then(|| self.downloads.lock().pop()).flatten();
        spare.map_or_else(|| Memory::new(context, bytes, Purpose::Download), Ok)
    }

    /// Takes back a mapped buffer that has been read.
    pub(crate) fn recycle_download(&self, memory: Memory) {
        let mut downloads = self.downloads.lock();
        if memory.buffer.size() == PIECE_BYTES && downloads.len() < MOST_KEPT {
            memory.buffer.unmap();
            downloads.push(memory);
        }
    }
}

pub(crate) fn unmapped(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Other, format!("cannot map a staging buffer: {cause}"))
}
