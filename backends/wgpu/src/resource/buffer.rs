//! Buffers, slices of them, and mapping them for the host.

use std::fmt::Display;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anygpu_hal::{Error, Result};
use wgpu::BufferUsages;

use super::unified::{self, HostView};
use crate::adapter::{Context, WORD};
use crate::error::other;

/// A buffer of whole words, so that the word around any of its bytes can be bound and copied.
#[derive(Clone)]
pub(crate) struct Buffer {
    /// A unique id, which is cheaper to keep than the buffer itself.
    pub(crate) id: u64,
    pub(crate) raw: wgpu::Buffer,
    host_view: Option<HostView>,
}

/// Who reads and writes a [`Buffer`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// Kernels and copies.
    Storage,
    /// As `Storage`, for a user's data. The host or an application's own passes may use it too.
    User,
    /// The plan of an indirect launch.
    Plan,
    /// Staging for an upload. It starts out mapped.
    Upload,
    Download,
    Timestamp,
}

impl Buffer {
    pub(crate) fn new(context: &Context, bytes: u64, usage: Usage) -> Result<Self> {
        let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let storage = BufferUsages::STORAGE | BufferUsages::UNIFORM | copies;
        let drawing = BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::INDIRECT;
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: bytes.next_multiple_of(WORD),
            usage: match usage {
                Usage::User if context.is_adopted() => storage | drawing,
                Usage::Storage | Usage::User => storage,
                Usage::Plan => storage | BufferUsages::INDIRECT,
                Usage::Upload => BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
                Usage::Download => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                Usage::Timestamp => BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            },
            mapped_at_creation: usage == Usage::Upload,
        };
        let is_possible = (1..=context.limits.max_buffer_size).contains(&descriptor.size);
        if usage == Usage::User && context.shares_memory && is_possible {
            let (raw, view) = unified::create(context, &descriptor)?;
            return Ok(Self { host_view: Some(view), ..Self::from_raw(raw) });
        }
        context.catch(|_| context.buffer_maker().create_buffer(&descriptor)).map(Self::from_raw)
    }

    /// Wraps a buffer whose size is whole words.
    pub(crate) fn from_raw(raw: wgpu::Buffer) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), raw, host_view: None }
    }

    pub(crate) fn slice(&self, offset: u64, len: u64) -> Slice<'_> {
        Slice { buffer: self, offset, len }
    }
}

/// A range of bytes in a [`Buffer`].
#[derive(Clone, Copy)]
pub(crate) struct Slice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) offset: u64,
    pub(crate) len: u64,
}

impl<'a> Slice<'a> {
    pub(crate) fn shares_buffer(self, other: Slice<'_>) -> bool {
        // An application may have given us one buffer twice, under two ids.
        self.buffer.raw == other.buffer.raw
    }

    /// Where the host finds it, if it may use it while the device works on the bytes around it.
    /// That takes whole words, since a transfer rewrites all of any word that it touches.
    pub(crate) fn host_address(self) -> Option<NonNull<u8>> {
        let start = self.buffer.host_view.as_ref()?.start.as_ptr();
        let is_whole = self.misalignment() == 0 && self.len.is_multiple_of(WORD);
        NonNull::new(start.wrapping_add(self.offset as usize)).filter(|_| is_whole)
    }

    /// How far into a word it starts, in bytes.
    pub(crate) fn misalignment(self) -> u64 {
        self.offset % WORD
    }

    /// The slice widened to whole words.
    pub(crate) fn covering_words(self) -> Self {
        let len = (self.misalignment() + self.len).next_multiple_of(WORD);
        self.buffer.slice(self.offset - self.misalignment(), len)
    }

    /// The bytes before its first whole word, its whole words, and the bytes after them.
    pub(crate) fn split_at_words(self) -> [Self; 3] {
        let head = (self.offset.next_multiple_of(WORD) - self.offset).min(self.len);
        let words = (self.len - head) / WORD * WORD;
        [self.part(0, head), self.part(head, words), self.part(head + words, WORD)]
    }

    /// Consecutive chunks of `bytes` each, but for the last.
    pub(crate) fn chunks(self, bytes: u64) -> impl Iterator<Item = Self> {
        (0..self.len.div_ceil(bytes)).map(move |index| self.part(index * bytes, bytes))
    }

    /// Consecutive chunks, none of which touches more than `bytes` of whole words.
    pub(crate) fn word_chunks(self, bytes: u64) -> impl Iterator<Item = Self> {
        let first = self.part(0, bytes - self.misalignment());
        [first].into_iter().chain(self.part(first.len, u64::MAX).chunks(bytes))
    }

    fn part(self, start: u64, max_len: u64) -> Self {
        self.buffer.slice(self.offset + start, max_len.min(self.len - start))
    }
}

/// A request to map a buffer. wgpu answers it in the first poll that finds the buffer's work done.
pub(crate) struct Mapping(Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>);

impl Mapping {
    pub(crate) fn request(buffer: &Buffer, mode: wgpu::MapMode) -> Self {
        let answer = Arc::new(OnceLock::new());
        let for_callback = Arc::clone(&answer);
        buffer.raw.map_async(mode, .., move |it| _ = for_callback.set(it));
        Self(answer)
    }

    /// Waits for the answer. It comes only if a poll since the request has found the work done.
    pub(crate) fn wait(&self) -> Result<()> {
        self.0.wait().as_ref().map_err(map_error).copied()
    }
}

pub(crate) fn map_error(cause: impl Display) -> Error {
    other(format_args!("cannot map a staging buffer: {cause}"))
}
