//! The caching allocator. A dropped buffer's block serves a later one, with no driver call.

mod block;
mod cache;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::device::Driver;
use crate::stream::Lane;
use crate::{Device, Error, Operation, Result, discovery, hal};
pub(super) use block::Block;
use cache::Cache;

/// The allocator holds at most its peak use and half as much again, or this much more if that is
/// greater. Other programs, and on the CPU this one's own heap, cannot make it give memory back.
const LEAST_SLACK_BYTES: u64 = 256 << 20;

/// A device's memory, as its allocator sees it. Sizes are in bytes, of whole blocks.
///
/// Adopted memory and the host's are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// What live buffers hold.
    pub in_use: u64,
    /// The most that they have held at once.
    pub peak_in_use: u64,
    /// What dropped buffers have left for reuse.
    pub cached: u64,
    /// The limit from [`Device::set_memory_cap`].
    pub cap: Option<u64>,
    /// How many allocations the cache has served.
    pub cache_hits: u64,
    /// How many the driver has.
    pub cache_misses: u64,
}

pub(crate) struct Allocator {
    state: Mutex<State>,
    /// Held around every call to the driver, so that no one finds the device full while evicted
    /// blocks are still on their way back to it. It is taken before `state`.
    driver_turn: Mutex<()>,
    driver: Arc<Driver>,
}

#[derive(Default)]
struct State {
    cache: Cache,
    /// Its `cached` is not kept up: the cache knows.
    stats: MemoryStats,
}

impl State {
    fn count_use(&mut self, capacity: u64) {
        self.stats.in_use += capacity;
        self.stats.peak_in_use = self.stats.peak_in_use.max(self.stats.in_use);
    }

    fn reuse(&mut self, take: impl FnOnce(&mut Cache) -> Option<Block>) -> Option<Block> {
        let block = take(&mut self.cache)?;
        if self.stats.cap.is_some_and(|cap| self.stats.in_use + block.capacity > cap) {
            self.cache.put(block);
            return None;
        }
        self.stats.cache_hits += 1;
        self.count_use(block.capacity);
        Some(block)
    }

    /// What may stay cached beside a new block of `capacity`, or `None` if that is over the cap.
    fn room_beside(&self, capacity: u64) -> Option<u64> {
        let in_use = self.stats.in_use.checked_add(capacity)?;
        let peak = self.stats.peak_in_use.max(in_use);
        let most = peak.saturating_add((peak / 2).max(LEAST_SLACK_BYTES));
        most.min(self.stats.cap.unwrap_or(most)).checked_sub(in_use)
    }
}

impl Allocator {
    pub(crate) fn new(driver: &Arc<Driver>) -> Self {
        Self { state: Mutex::default(), driver_turn: Mutex::new(()), driver: Arc::clone(driver) }
    }

    /// A block of at least `bytes`, with arbitrary contents, for work that starts on `lane`.
    pub(super) fn allocate(&self, device: &Device, lane: &Lane, bytes: u64) -> Result<Block> {
        self.driver.check(Operation::Allocate)?;
        self.reuse_or_obtain(device, lane, bytes.max(1)).map_err(|mut error| {
            if let Error::OutOfMemory { memory, free, .. } = &mut error {
                (*memory, *free) = (Some(Box::new(self.stats())), device.free_bytes());
            }
            error.requesting(bytes)
        })
    }

    fn reuse_or_obtain(&self, device: &Device, lane: &Lane, bytes: u64) -> Result<Block> {
        // Below this, the cache would hide a scripted fault and the retries would undo it.
        #[cfg(feature = "testing")]
        crate::testing::admit(&self.driver, Operation::Allocate)?;
        let cached = self.state.lock().reuse(|cache| cache.take_for(lane, bytes));
        cached.map_or_else(|| self.obtain(device, bytes), Ok)
    }

    /// Tries ever more costly ways to a block.
    #[cold]
    fn obtain(&self, device: &Device, bytes: u64) -> Result<Block> {
        let most = self.driver.info.limits.max_buffer_bytes;
        if bytes > most {
            return Err(self.refusal(format!("the device's largest buffer has {most} bytes")));
        }
        let is_full = |outcome: &Result<Block>| matches!(outcome, Err(Error::OutOfMemory { .. }));
        let outcome = self.grow(bytes, cache::size_class(bytes).min(most));
        if !is_full(&outcome) {
            return outcome;
        }
        if let Some(block) = self.state.lock().reuse(|cache| cache.take_any(bytes)) {
            return Ok(block);
        }
        device.trim()?;
        let outcome = self.grow(bytes, bytes);
        let neighbours = discovery::sharing_memory_with(device);
        if !is_full(&outcome) || neighbours.is_empty() {
            return outcome;
        }
        neighbours.iter().for_each(|other| other.engine().allocator.free_cached());
        self.grow(bytes, bytes)
    }

    /// A new block of `capacity`. Where that would push others out, one that serves `bytes` and
    /// needs a wait is better.
    fn grow(&self, bytes: u64, capacity: u64) -> Result<Block> {
        let _turn = self.driver_turn.lock();
        let mut state = self.state.lock();
        let room = state.room_beside(capacity);
        if room.is_none_or(|room| room < state.cache.bytes())
            && let Some(block) = state.reuse(|cache| cache.take_any(bytes))
        {
            return Ok(block);
        }
        let Some(room) = room else {
            let cap = state.stats.cap.unwrap_or(u64::MAX);
            return Err(self.refusal(format!("its memory is capped at {cap} bytes")));
        };
        let evicted = state.cache.shrink_to(room);
        drop(state);
        drop(evicted);

        let request = hal::Allocation::new(capacity);
        let memory = self.driver.call(Operation::Allocate, |raw| raw.allocate(&request))?;
        let mut state = self.state.lock();
        state.stats.cache_misses += 1;
        state.count_use(capacity);
        Ok(Block::new(self.driver.hold((memory, None)), capacity))
    }

    fn refusal(&self, reason: String) -> Error {
        let cause = hal::Error::new(hal::ErrorKind::OutOfMemory, reason);
        Error::from_backend(self.driver.id, Operation::Allocate, cause)
    }

    /// Takes back a block that [`allocate`](Self::allocate) gave. It never waits.
    pub(super) fn release(&self, block: Block) {
        if !self.driver.is_inherited() {
            let mut state = self.state.lock();
            state.stats.in_use -= block.capacity;
            state.cache.put(block);
        }
    }

    /// Gives every cached block back to the driver, once the work that uses it is done.
    pub(crate) fn free_cached(&self) {
        self.evict(|_| 0);
    }

    pub(crate) fn set_cap(&self, cap: Option<u64>) {
        self.evict(|stats| {
            stats.cap = cap;
            cap.unwrap_or(u64::MAX).saturating_sub(stats.in_use)
        });
    }

    fn evict(&self, bytes_to_keep: impl FnOnce(&mut MemoryStats) -> u64) {
        if self.driver.is_inherited() {
            return;
        }
        let _turn = self.driver_turn.lock();
        let mut state = self.state.lock();
        let keep = bytes_to_keep(&mut state.stats);
        let evicted = state.cache.shrink_to(keep);
        drop(state);
        drop(evicted);
    }

    pub(crate) fn stats(&self) -> MemoryStats {
        if self.driver.is_inherited() {
            return MemoryStats::default();
        }
        let state = self.state.lock();
        MemoryStats { cached: state.cache.bytes(), ..state.stats }
    }
}
