//! Blocks that no buffer owns, by size.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use super::Block;
use crate::stream::Lane;

/// Small blocks are multiples of this.
const SMALLEST_STEP: u64 = 256;
/// Large ones are multiples of this, which is a GPU's page.
const LARGEST_STEP: u64 = 2 << 20;
/// In between, this many sizes share each doubling.
const STEPS: u64 = 16;
/// How many blocks of one size are looked at for one that needs no wait.
const MOST_EXAMINED: usize = 8;

/// `bytes` rounded up, so that requests of nearly one size share blocks.
pub(super) fn size_class(bytes: u64) -> u64 {
    let step = ((1 << bytes.max(1).ilog2()) / STEPS).clamp(SMALLEST_STEP, LARGEST_STEP);
    bytes.checked_next_multiple_of(step).unwrap_or(bytes)
}

/// The capacities that serve `bytes` without much waste.
fn serving(bytes: u64) -> RangeInclusive<u64> {
    bytes..=size_class(bytes).saturating_add(bytes / 4)
}

#[derive(Default)]
pub(super) struct Cache {
    /// Oldest first, each with its turn. An empty list stays until an eviction, so that a warm
    /// cache takes nothing from the heap.
    by_capacity: BTreeMap<u64, VecDeque<(u64, Block)>>,
    turn: u64,
    bytes: u64,
}

impl Cache {
    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn put(&mut self, block: Block) {
        self.turn += 1;
        self.bytes += block.capacity;
        self.by_capacity.entry(block.capacity).or_default().push_back((self.turn, block));
    }

    /// A block that `lane` can use at once. Where many would need a wait, it is the oldest.
    pub(super) fn take_for(&mut self, lane: &Lane, bytes: u64) -> Option<Block> {
        self.take(bytes, |blocks| {
            let mut newest = blocks.iter_mut().enumerate().rev().take(MOST_EXAMINED);
            let free = newest.find_map(|(index, (_, block))| {
                block.usage.lock().is_free_for(lane).then_some(index)
            });
            free.or((blocks.len() >= MOST_EXAMINED).then_some(0))
        })
    }

    /// A block, even one that another lane is still using.
    pub(super) fn take_any(&mut self, bytes: u64) -> Option<Block> {
        self.take(bytes, |_| Some(0))
    }

    fn take(
        &mut self,
        bytes: u64,
        choose: impl Fn(&mut VecDeque<(u64, Block)>) -> Option<usize>,
    ) -> Option<Block> {
        let mut lists = self.by_capacity.range_mut(serving(bytes));
        let (_, block) = lists.find_map(|(_, list)| choose(list).and_then(|it| list.remove(it)))?;
        self.bytes -= block.capacity;
        Some(block)
    }

    /// Takes out the oldest blocks until at most `bytes` are left, to be dropped.
    #[must_use]
    pub(super) fn shrink_to(&mut self, bytes: u64) -> Vec<Block> {
        let mut evicted = Vec::new();
        while self.bytes > bytes {
            self.by_capacity.retain(|_, list| !list.is_empty());
            let oldest = self.by_capacity.values_mut().min_by_key(|list| list[0].0);
            let Some((_, block)) = oldest.and_then(VecDeque::pop_front) else { break };
            self.bytes -= block.capacity;
            evicted.push(block);
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_wastes_little_and_serves_what_it_was_made_for() {
        let sizes = (0..63).flat_map(|shift| [0, 1, 77].map(|extra| (1u64 << shift) + extra));
        for bytes in sizes.chain([u64::MAX]) {
            let class = size_class(bytes);
            assert!(class - bytes < (bytes / STEPS).clamp(SMALLEST_STEP, LARGEST_STEP), "{bytes}");
            assert!(serving(bytes).contains(&class), "{bytes}");
        }
    }
}
