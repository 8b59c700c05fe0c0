//! Buffers, and ranges of them.

use std::sync::atomic::{AtomicU64, Ordering};

use anygpu_hal::{Region, Result};
use wgpu::BufferUsages;

use crate::context::Context;
use crate::heap::Block;

/// wgpu copies and binds in multiples of this many bytes.
pub(crate) const WORD: u64 = wgpu::COPY_BUFFER_ALIGNMENT;

/// A buffer of whole words, so that the word around any of its bytes can be bound and copied.
#[derive(Clone)]
pub(crate) struct Memory {
    /// Never reused, and cheaper to compare and keep than the buffer.
    pub(crate) id: u64,
    pub(crate) buffer: wgpu::Buffer,
}

/// Who reads and writes a [`Memory`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Kernels,
    /// It starts out mapped.
    Upload,
    Download,
    Timestamp,
}

impl Memory {
    pub(crate) fn new(context: &Context, bytes: u64, purpose: Purpose) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let copies = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: bytes.next_multiple_of(WORD),
            usage: match purpose {
                Purpose::Kernels => BufferUsages::STORAGE | BufferUsages::UNIFORM | copies,
                Purpose::Upload => BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
                Purpose::Download => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                Purpose::Timestamp => BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            },
            mapped_at_creation: purpose == Purpose::Upload,
        };
        let buffer = context.catch(|device| {
            // Dropping a buffer scans all that were made through the same handle to the device.
            let own_handle = device.as_core().map(wgpu::Device::from_core);
            own_handle.as_ref().unwrap_or(device).create_buffer(&descriptor)
        })?;
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), buffer })
    }

    pub(crate) fn span(&self, offset: u64, len: u64) -> Span<'_> {
        Span { memory: self, offset, len }
    }
}

/// A range of bytes in a [`Memory`].
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) offset: u64,
    pub(crate) len: u64,
}

impl<'a> Span<'a> {
    pub(crate) fn of(region: Region<'a>) -> Result<Self> {
        Ok(region.memory.get::<Block>()?.span(region.offset, region.len))
    }

    pub(crate) fn shares_memory(self, other: Span<'_>) -> bool {
        self.memory.id == other.memory.id
    }

    /// How far into a word it starts, in bytes.
    pub(crate) fn skew(self) -> u64 {
        self.offset % WORD
    }

    /// Every word that holds one of its bytes.
    pub(crate) fn covering_words(self) -> Self {
        let len = (self.skew() + self.len).next_multiple_of(WORD);
        self.memory.span(self.offset - self.skew(), len)
    }

    /// The bytes before its first whole word, its whole words, and the bytes after them.
    pub(crate) fn split_at_words(self) -> [Self; 3] {
        let head = (self.offset.next_multiple_of(WORD) - self.offset).min(self.len);
        let words = (self.len - head) / WORD * WORD;
        [self.part(0, head), self.part(head, words), self.part(head + words, WORD)]
    }

    /// Consecutive pieces of `bytes` each, but for the last.
    pub(crate) fn chunks(self, bytes: u64) -> impl Iterator<Item = Self> {
        (0..self.len.div_ceil(bytes)).map(move |index| self.part(index * bytes, bytes))
    }

    /// Consecutive pieces, none of which touches more than `bytes` of whole words.
    pub(crate) fn word_chunks(self, bytes: u64) -> impl Iterator<Item = Self> {
        let first = self.part(0, bytes - self.skew());
        [first].into_iter().chain(self.part(first.len, u64::MAX).chunks(bytes))
    }

    fn part(self, start: u64, most: u64) -> Self {
        self.memory.span(self.offset + start, most.min(self.len - start))
    }
}
