//! Fills and copies at any alignment.
//!
//! wgpu moves whole words, and only between two buffers. Kernels do the rest, in queue order, so
//! the bytes beside an odd edge keep whatever earlier work gives them.

use std::sync::OnceLock;

use anygpu_hal::Result;

use crate::code::{Code, get_or_try_init};
use crate::device::Device;
use crate::launch::{Argument, Groups};
use crate::memory::{Span, WORD};
use crate::queue::Queue;

/// Bytes in one dispatch: well within any adapter's bindings and grids.
pub(crate) const CHUNK_BYTES: u64 = 8 << 20;
/// An upload of up to this many bytes needs no staging buffer of its own.
const SMALL_UPLOAD_BYTES: u64 = 64 << 10;
/// Words that a workgroup of each kernel writes.
pub(crate) const GROUP_WORDS: u64 = 128;

/// Compiled on first use.
#[derive(Default)]
pub(crate) struct Kernels {
    fill: OnceLock<Code>,
    copy: OnceLock<Code>,
    pub(crate) rows: OnceLock<Code>,
}

macro_rules! kernel_source {
    ($file:literal) => {
        concat!(include_str!("kernels/merge.wgsl"), include_str!($file))
    };
}

impl Device {
    /// Each byte of `target` gets the byte of `pattern` that has the same place in a word.
    pub(crate) fn fill_bytes(
        &self,
        queue: &mut Queue,
        target: Span<'_>,
        pattern: [u8; 4],
    ) -> Result<()> {
        if pattern != [0; 4] {
            return self.fill_by_kernel(queue, target, pattern);
        }
        let [head, words, tail] = target.split_at_words();
        if words.len > 0 {
            queue.clear(words);
        }
        [head, tail].into_iter().try_for_each(|edge| self.fill_by_kernel(queue, edge, pattern))
    }

    pub(crate) fn copy_bytes(
        &self,
        queue: &mut Queue,
        target: Span<'_>,
        source: Span<'_>,
    ) -> Result<()> {
        if target.shares_memory(source) || target.skew() != source.skew() {
            return self.copy_by_kernel(queue, target, source);
        }
        let [head, words, tail] = target.split_at_words();
        let [source_head, source_words, source_tail] = source.split_at_words();
        if words.len > 0 {
            queue.copy(words, source_words);
        }
        self.copy_by_kernel(queue, head, source_head)?;
        self.copy_by_kernel(queue, tail, source_tail)
    }

    pub(crate) fn upload_bytes(&self, target: Span<'_>, source: &[u8]) -> Result<()> {
        let [head, words, tail] = target.split_at_words();
        let (head_bytes, rest) = source.split_at(head.len as usize);
        let (word_bytes, tail_bytes) = rest.split_at(words.len as usize);
        let piece = self.context.sizes.piece_bytes;
        // Chunk by chunk, so that other threads get their turn.
        for (chunk, bytes) in words.chunks(piece).zip(word_bytes.chunks(piece as usize)) {
            self.enqueue(|queue| match chunk.len {
                ..=SMALL_UPLOAD_BYTES => queue.write(chunk, bytes),
                _ => self.staging.upload((&self.context, queue), chunk, bytes),
            })?;
        }
        for (edge, bytes) in [(head, head_bytes), (tail, tail_bytes)] {
            if edge.len > 0 {
                let mut word = [0; 4];
                word[edge.skew() as usize..][..bytes.len()].copy_from_slice(bytes);
                self.enqueue(|queue| self.fill_by_kernel(queue, edge, word))?;
            }
        }
        Ok(())
    }

    fn fill_by_kernel(&self, queue: &mut Queue, target: Span<'_>, pattern: [u8; 4]) -> Result<()> {
        target.chunks(CHUNK_BYTES).try_for_each(|chunk| {
            let code = self.kernel(&self.kernels.fill, kernel_source!("kernels/fill.wgsl"))?;
            self.merge(queue, code, chunk, &[Argument::Data(&pattern)])
        })
    }

    fn copy_by_kernel(&self, queue: &mut Queue, target: Span<'_>, source: Span<'_>) -> Result<()> {
        target.chunks(CHUNK_BYTES).zip(source.chunks(CHUNK_BYTES)).try_for_each(|(to, from)| {
            let code = self.kernel(&self.kernels.copy, kernel_source!("kernels/copy.wgsl"))?;
            let skew = (from.skew() as u32).to_le_bytes();
            let inputs = [Argument::Memory(from.covering_words()), Argument::Data(&skew)];
            self.merge(queue, code, to, &inputs)
        })
    }

    pub(crate) fn kernel<'a>(&self, cell: &'a OnceLock<Code>, source: &str) -> Result<&'a Code> {
        get_or_try_init(cell, || Code::from_wgsl(&self.context, source))
    }

    /// Runs a kernel that starts with `merge.wgsl` over the words of `target`.
    fn merge(
        &self,
        queue: &mut Queue,
        code: &Code,
        target: Span<'_>,
        inputs: &[Argument<'_>],
    ) -> Result<()> {
        let words = target.covering_words();
        let bounds = [target.skew() as u32, (target.skew() + target.len) as u32];
        let outputs = [Argument::Memory(words), Argument::Data(bytemuck::bytes_of(&bounds))];
        let arguments: crate::Few<_> = outputs.iter().chain(inputs).copied().collect();
        let groups = Groups::row((words.len / WORD).div_ceil(GROUP_WORDS) as u32);
        self.dispatch(queue, code, &arguments, groups)
    }
}
