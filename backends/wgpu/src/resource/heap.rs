//! The memory behind a user's buffers. Small ones share wgpu's buffers, once there are many.
//!
//! A wgpu buffer has an entry in the tables of every batch, and may take 64 KiB however small it
//! is. But a launch that reads one part of a buffer and writes another needs a second pipeline. So
//! a program with few buffers shares none. Nor does an application's device, where whoever borrows
//! a block could reach its neighbours.

use std::collections::BTreeMap;
use std::sync::Arc;

use anygpu_hal::{Region, Result};
use parking_lot::Mutex;

use super::{Buffer, Slice, Usage};
use crate::adapter::Context;

/// Blocks of up to this size are small.
const MAX_SMALL_BYTES: u64 = 64 << 10;
/// This many small blocks get a buffer each, before any are cut from a slab.
pub(crate) const MAX_DEDICATED: usize = 1024;
/// A slab is a buffer of this size, which is cut into equal blocks.
const SLAB_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Heap(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    dedicated: usize,
    /// The slabs that may have a free block, by block size and buffer id. A slab is removed when it
    /// is found to be full, and when all of its blocks are free.
    slabs: BTreeMap<(u64, u64), Slab>,
}

struct Slab {
    buffer: Buffer,
    free_offsets: Vec<u64>,
}

/// One allocation, as the runtime's memory handle holds it.
pub(crate) struct Block {
    buffer: Buffer,
    offset: u64,
    origin: Origin,
}

enum Origin {
    Uncounted,
    Dedicated(Arc<Mutex<State>>),
    Slab { size: u64, heap: Arc<Mutex<State>> },
}

impl Heap {
    pub(crate) fn allocate(&self, context: &Context, bytes: u64) -> Result<Block> {
        let create = |bytes| Buffer::new(context, bytes, Usage::User);
        if bytes > MAX_SMALL_BYTES || context.is_adopted() {
            return create(bytes).map(Block::whole);
        }
        let (mut state, heap) = (self.0.lock(), Arc::clone(&self.0));
        if state.dedicated < MAX_DEDICATED {
            let buffer = create(bytes)?;
            state.dedicated += 1;
            return Ok(Block { buffer, offset: 0, origin: Origin::Dedicated(heap) });
        }

        // Blocks are aligned so that each can be bound from its start, like a buffer of its own.
        let size = bytes.max(1).next_multiple_of(context.binding_alignment());
        loop {
            let Some((&key, slab)) = state.slabs.range_mut((size, 0)..(size + 1, 0)).next() else {
                let count = SLAB_BYTES / size;
                let free_offsets = (0..count).rev().map(|index| index * size).collect();
                let buffer = create(count * size)?;
                state.slabs.insert((size, buffer.id), Slab { buffer, free_offsets });
                continue;
            };
            match slab.free_offsets.pop() {
                Some(offset) => {
                    let (buffer, origin) = (slab.buffer.clone(), Origin::Slab { size, heap });
                    return Ok(Block { buffer, offset, origin });
                }
                None => drop(state.slabs.remove(&key)),
            }
        }
    }
}

/// The bytes that one of the runtime's regions stands for.
pub(crate) fn slice_of(region: Region<'_>) -> Result<Slice<'_>> {
    Ok(region.memory.get::<Block>()?.slice(region.offset, region.len))
}

impl Block {
    pub(crate) fn whole(buffer: Buffer) -> Self {
        Self { buffer, offset: 0, origin: Origin::Uncounted }
    }

    pub(crate) fn slice(&self, offset: u64, len: u64) -> Slice<'_> {
        self.buffer.slice(self.offset + offset, len)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match &self.origin {
            Origin::Uncounted => {}
            Origin::Dedicated(heap) => heap.lock().dedicated -= 1,
            &Origin::Slab { size, ref heap } => {
                let (mut state, key) = (heap.lock(), (size, self.buffer.id));
                let full = || Slab { buffer: self.buffer.clone(), free_offsets: Vec::new() };
                let slab = state.slabs.entry(key).or_insert_with(full);
                slab.free_offsets.push(self.offset);
                if slab.free_offsets.len() as u64 == SLAB_BYTES / size {
                    state.slabs.remove(&key);
                }
            }
        }
    }
}
