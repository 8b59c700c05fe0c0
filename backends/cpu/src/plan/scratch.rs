//! A thread's working memory: the workgroup's variables, then a frame for each gang.
//!
//! A frame holds saved values and private variables. Those are interleaved by lane, so that lanes
//! that access the same offset touch consecutive scalars.

use anygpu_compiler::ir::{Function, MemoryId, Space, Value};
use rustc_hash::FxHashMap;

use super::{Divergence, Gang, Phases};

const CACHE_LINE: u64 = super::CACHE_LINE as u64;

#[derive(Default)]
pub(crate) struct Scratch {
    /// Offsets from the start for workgroup memory, and from the frame for private memory.
    pub(crate) memories: FxHashMap<MemoryId, u64>,
    /// Offsets from the frame.
    pub(crate) saved: FxHashMap<Value, u64>,
    pub(crate) first_frame: u64,
    /// Zero without barriers, since each gang then finishes before the next starts.
    pub(crate) frame_stride: u64,
    pub(crate) bytes: u64,
}

impl Scratch {
    pub(super) fn new(
        function: &Function,
        gang: &Gang,
        divergence: &Divergence,
        phases: &Phases,
    ) -> Self {
        let (mut scratch, mut shared, mut frame) = (Self::default(), 0, 0);
        let lanes = u64::from(gang.lanes);
        for value in function.values().filter(|&value| phases.is_saved(value)) {
            let in_vectors = divergence.is_in_vectors(function, value);
            let held = u64::from(function.ty(value).bits_type().bytes());
            let (bytes, alignment) =
                if in_vectors { (held * lanes, gang.width.bytes().into()) } else { (held, held) };
            scratch.saved.insert(value, reserve(&mut frame, bytes, alignment));
        }
        for id in function.accessed_memories() {
            let memory = function.memory(id);
            let (end, copies) = match memory.space {
                Space::Workgroup => (&mut shared, 1),
                Space::Private => (&mut frame, lanes),
                Space::Argument { .. } | Space::Constant(_) => continue,
            };
            scratch.memories.insert(id, reserve(end, u64::from(memory.size) * copies, CACHE_LINE));
        }
        let frame = frame.next_multiple_of(CACHE_LINE);
        scratch.first_frame = shared.next_multiple_of(CACHE_LINE);
        scratch.frame_stride = if phases.has_barriers { frame } else { 0 };
        let other_frames = scratch.frame_stride * u64::from(gang.per_workgroup() - 1);
        scratch.bytes = scratch.first_frame + frame + other_frames;
        scratch
    }
}

fn reserve(end: &mut u64, bytes: u64, alignment: u64) -> u64 {
    let start = end.next_multiple_of(alignment);
    *end = start + bytes;
    start
}
