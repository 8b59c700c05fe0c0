//! The caching allocator. A dropped buffer's block serves a later one, with no driver call.

use std::sync::Arc;

use super::block::Block;
use super::cache::{self, Cache};
use crate::device::{Driver, Position, Queue};
use crate::sync::{Mutex, RwLock};
use crate::unwind::on_unwind;
use crate::{Error, MemoryStats, Operation, Result, hal};

/// Frees cached memory, and repeats an attempt to get a block.
type Reclaim<'a> = &'a dyn Fn(&mut dyn FnMut() -> Result<Block>) -> Result<Block>;

/// Beyond its peak use, the allocator holds at most half of that peak, or this if it is greater. It
/// needs a bound, since other programs, and on the CPU our own heap, cannot take memory back from
/// it.
const MIN_SLACK_BYTES: u64 = 256 << 20;

pub(crate) struct Allocator {
    state: Mutex<State>,
    /// Locked for reading while a thread gets blocks from the driver or frees some, and for writing
    /// by a thread that is out of memory. It is taken before `state`.
    pub(in crate::device) driver_lock: RwLock<()>,
    driver: Arc<Driver>,
}

#[derive(Default)]
struct State {
    cache: Cache,
    /// Its `cached` field is unused, since `cache` has that number.
    stats: MemoryStats,
    /// The bytes that threads are now allocating from the driver.
    reserved: u64,
}

impl State {
    fn committed(&self) -> u64 {
        self.stats.in_use + self.reserved
    }

    fn count_use(&mut self, capacity: u64) {
        self.stats.in_use += capacity;
        self.stats.peak_in_use = self.stats.peak_in_use.max(self.stats.in_use);
    }

    fn reuse(&mut self, take: impl FnOnce(&mut Cache) -> Option<Block>) -> Option<Block> {
        let block = take(&mut self.cache)?;
        if self.stats.cap.is_some_and(|cap| self.committed() + block.capacity > cap) {
            self.cache.put(block);
            return None;
        }
        self.stats.cache_hits += 1;
        self.count_use(block.capacity);
        Some(block)
    }

    /// How many bytes may stay cached beside a new block of `capacity`, or `None` if that block
    /// would exceed the cap.
    fn room_beside(&self, capacity: u64) -> Option<u64> {
        let in_use = self.committed().checked_add(capacity)?;
        let peak = self.stats.peak_in_use.max(in_use);
        let max = peak.saturating_add((peak / 2).max(MIN_SLACK_BYTES));
        max.min(self.stats.cap.unwrap_or(max)).checked_sub(in_use)
    }
}

impl Allocator {
    pub(crate) fn new(driver: &Arc<Driver>) -> Self {
        Self { state: Mutex::default(), driver_lock: RwLock::new(()), driver: Arc::clone(driver) }
    }

    /// A block of at least `bytes`, with arbitrary contents, for work that starts on `queue`.
    pub(in crate::device) fn allocate(
        &self,
        queue: &Queue,
        bytes: u64,
        reclaim: Reclaim<'_>,
    ) -> Result<Block> {
        self.driver.check(Operation::Allocate)?;
        self.reuse_or_obtain(queue, bytes.max(1), reclaim).map_err(|mut error| {
            if let Error::OutOfMemory { memory, free, .. } = &mut error {
                memory.get_or_insert_with(|| Box::new(self.stats()));
                *free = self.driver.raw().and_then(hal::Device::free_bytes);
            }
            error.requesting(bytes)
        })
    }

    fn reuse_or_obtain(&self, queue: &Queue, bytes: u64, reclaim: Reclaim<'_>) -> Result<Block> {
        // A test device's fault is injected here, where no cache hit or retry can hide it.
        self.driver.run_script(Operation::Allocate)?;
        let cached = self.state.lock().reuse(|cache| cache.take_for(queue, bytes));
        cached.map_or_else(|| self.obtain(queue, bytes, reclaim), Ok)
    }

    /// Handles a cache miss, trying the cheapest ways to a block first.
    #[cold]
    fn obtain(&self, queue: &Queue, bytes: u64, reclaim: Reclaim<'_>) -> Result<Block> {
        let max = self.driver.info.limits.max_buffer_bytes;
        if bytes > max {
            let why = format!("the device's largest buffer has {max} bytes");
            return Err(self.driver.error(Operation::Allocate, hal::ErrorKind::OutOfMemory, &why));
        }
        let MemoryStats { in_use, cap, .. } = self.stats();
        if cap.is_some_and(|cap| in_use.saturating_add(bytes) > cap) {
            return Err(self.over_cap(cap));
        }
        let capacity = cache::size_class(bytes).min(max);
        self.poll_cached(queue, bytes, capacity);
        if let Some(block) = self.state.lock().reuse(|cache| cache.take_for(queue, bytes)) {
            return Ok(block);
        }

        let guard = self.driver_lock.read();
        let outcome = self.grow(queue, bytes, capacity);
        drop(guard);
        if !outcome.as_ref().is_err_and(Error::is_out_of_memory) {
            return outcome;
        }
        let busy = self.state.lock().reuse(|cache| cache.take_any(bytes));
        busy.map_or_else(|| reclaim(&mut || self.grow(queue, bytes, bytes)), Ok)
    }

    /// Polls the other queues that are using cached blocks which could serve `bytes`, or which a
    /// new block of `capacity` would evict, since they may have finished.
    fn poll_cached(&self, queue: &Queue, bytes: u64, capacity: u64) {
        let state = self.state.lock();
        let is_tight = state.room_beside(capacity).is_none_or(|room| room < state.cache.bytes());
        let capacities = if is_tight { 0..=u64::MAX } else { cache::serving(bytes) };
        let awaited = state.cache.awaited(queue, capacities);
        drop(state);
        awaited.iter().for_each(|position| _ = position.is_reached());
    }

    /// A new block of `capacity`, or of just `bytes` if the cap leaves no more. It waits for
    /// another queue only if the cache is full of busy blocks. The caller holds `driver_lock`.
    fn grow(&self, queue: &Queue, bytes: u64, capacity: u64) -> Result<Block> {
        let mut state = self.state.lock();
        let fit = |size| Some((size, state.room_beside(size)?));
        let (capacity, room) =
            fit(capacity).or_else(|| fit(bytes)).ok_or_else(|| self.over_cap(state.stats.cap))?;
        let mut evicted = state.cache.shrink_to(room, |block| block.usage.is_free_for(queue));
        if state.cache.bytes() > room
            && let Some(busy) = state.reuse(|cache| cache.take_any(bytes))
        {
            drop(state);
            return Ok(busy);
        }
        evicted.extend(state.cache.shrink_to(room, |_| true));
        state.reserved += capacity;
        drop(state);

        let ask = || {
            drop(evicted);
            self.driver
                .call(Operation::Allocate, |raw| raw.allocate(&hal::Allocation::new(capacity)))
        };
        let memory = on_unwind(ask, || self.state.lock().reserved -= capacity);
        let mut state = self.state.lock();
        state.reserved -= capacity;
        let memory = memory?;
        state.stats.cache_misses += 1;
        state.count_use(capacity);
        Ok(Block::new(self.driver.own((memory, None)), capacity))
    }

    fn over_cap(&self, cap: Option<u64>) -> Error {
        let why = format!("its memory is capped at {} bytes", cap.unwrap_or(u64::MAX));
        self.driver.error(Operation::Allocate, hal::ErrorKind::OutOfMemory, &why)
    }

    /// Takes back a block that [`allocate`](Self::allocate) gave. It waits only for one that
    /// is exposed, which it frees.
    pub(crate) fn release(&self, mut block: Block) {
        if !self.driver.is_inherited() {
            let mut state = self.state.lock();
            state.stats.in_use -= block.capacity;
            if !*block.is_exposed.get_mut() {
                state.cache.put(block);
            }
        }
    }

    /// Gives every cached block back to the driver, once the work that uses it is done.
    pub(crate) fn free_cached(&self) {
        if !self.driver.is_inherited() {
            let _guard = self.driver_lock.read();
            self.evict_all();
        }
    }

    pub(crate) fn set_cap(&self, cap: Option<u64>) {
        if !self.driver.is_inherited() {
            let _guard = self.driver_lock.read();
            self.evict(|state| {
                state.stats.cap = cap;
                cap.unwrap_or(u64::MAX).saturating_sub(state.committed())
            });
        }
    }

    /// Frees the cached blocks that no held work uses, once their work is done. It suits a thread
    /// that is releasing such work, and so takes no `driver_lock`, whose holder may be waiting for it.
    pub(in crate::device) fn evict_released(&self) {
        let is_released = |block: &Block| block.usage.ends().iter().all(Position::is_released);
        let evicted = self.state.lock().cache.shrink_to(0, is_released);
        drop(evicted);
    }

    /// Empties the cache. The caller holds `driver_lock`.
    pub(in crate::device) fn evict_all(&self) {
        self.evict(|_| 0);
    }

    fn evict(&self, bytes_to_keep: impl FnOnce(&mut State) -> u64) {
        let mut state = self.state.lock();
        let keep = bytes_to_keep(&mut state);
        let evicted = state.cache.shrink_to(keep, |_| true);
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
