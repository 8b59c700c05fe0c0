//! The blocks that no buffer owns, indexed by size, and the rounding of sizes into classes.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use super::block::Block;
use crate::device::{Position, Queue};

/// Small blocks are multiples of this.
const MIN_STEP: u64 = 256;
/// Large ones are multiples of this, which is a GPU's page.
const MAX_STEP: u64 = 2 << 20;
/// In between, this many sizes share each doubling.
const STEPS: u64 = 16;

/// `bytes` rounded up, so that requests of nearly one size share blocks.
pub(super) fn size_class(bytes: u64) -> u64 {
    let step = ((1 << bytes.max(1).ilog2()) / STEPS).clamp(MIN_STEP, MAX_STEP);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

/// The capacities that serve `bytes` without much waste.
pub(super) fn serving(bytes: u64) -> RangeInclusive<u64> {
    bytes..=size_class(bytes).saturating_add(bytes / 4)
}

/// Blocks of one capacity that one queue used last, each with the serial number that it got on
/// entering the cache. The oldest comes first, and is the likeliest to be idle.
type List = VecDeque<(u64, Block)>;

#[derive(Default)]
pub(super) struct Cache {
    /// Keyed by capacity and the queue's address. An empty list stays until the next eviction, so
    /// that a warm cache does not allocate.
    lists: BTreeMap<(u64, usize), List>,
    serial: u64,
    bytes: u64,
}

impl Cache {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn put(&mut self, block: Block) {
        self.serial += 1;
        self.bytes += block.capacity;
        let list = self.lists.entry((block.capacity, block.usage.last_queue())).or_default();
        list.push_back((self.serial, block));
    }

    /// A block that `queue` can use without waiting for another.
    pub(super) fn take_for(&mut self, queue: &Queue, bytes: u64) -> Option<Block> {
        let is_free = |(_, block): &mut (u64, Block)| block.usage.is_free_for(queue);
        self.take(bytes, |list| list.pop_back_if(is_free).or_else(|| list.pop_front_if(is_free)))
    }

    /// A block, even one that another queue is still using.
    pub(super) fn take_any(&mut self, bytes: u64) -> Option<Block> {
        self.take(bytes, List::pop_front)
    }

    fn take(
        &mut self,
        bytes: u64,
        pop: impl Fn(&mut List) -> Option<(u64, Block)>,
    ) -> Option<Block> {
        let (_, block) = self.lists.range_mut(keys(serving(bytes))).find_map(|(_, it)| pop(it))?;
        self.bytes -= block.capacity;
        Some(block)
    }

    /// The work on other queues that the oldest blocks of these capacities are waiting for.
    pub(super) fn awaited(&self, queue: &Queue, capacities: RangeInclusive<u64>) -> Vec<Position> {
        let oldest = self.lists.range(keys(capacities)).filter_map(|(_, list)| list.front());
        oldest.flat_map(|(_, block)| block.usage.ends()).filter(|it| !it.is_on(queue)).collect()
    }

    /// Removes the oldest blocks for which `may_go` holds, until at most `bytes` are left. The
    /// caller drops them outside its lock.
    #[must_use]
    pub(super) fn shrink_to(&mut self, bytes: u64, may_go: impl Fn(&Block) -> bool) -> Vec<Block> {
        let mut evicted = Vec::new();
        if self.bytes <= bytes {
            return evicted;
        }
        let next =
            |list: &List| list.front().filter(|(_, it)| may_go(it)).map(|&(serial, _)| serial);
        let mut by_age: BTreeMap<_, _> =
            self.lists.values_mut().filter_map(|list| Some((next(list)?, list))).collect();
        while self.bytes > bytes
            && let Some((_, list)) = by_age.pop_first()
            && let Some((_, block)) = list.pop_front()
        {
            self.bytes -= block.capacity;
            evicted.push(block);
            by_age.extend(next(list).map(|serial| (serial, list)));
        }
        self.lists.retain(|_, list| !list.is_empty());
        evicted
    }
}

fn keys(capacities: RangeInclusive<u64>) -> RangeInclusive<(u64, usize)> {
    (*capacities.start(), 0)..=(*capacities.end(), usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_wastes_little_and_serves_what_it_was_made_for() {
        let sizes = (0..63).flat_map(|shift| [0, 1, 77].map(|extra| (1u64 << shift) + extra));
        for bytes in sizes.chain([u64::MAX]) {
            let class = size_class(bytes);
            assert!(class - bytes < (bytes / STEPS).clamp(MIN_STEP, MAX_STEP), "{bytes}");
            assert!(serving(bytes).contains(&class), "{bytes}");
        }
    }
}
