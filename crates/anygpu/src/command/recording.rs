//! [`Recording`]: commands that are kept, with all that they use.

use std::collections::BTreeMap;
use std::ops::Range;

use super::debug::DebugLog;
use crate::device::OwnedStep;
use crate::memory::{Effect, OwnedExtent, Use};
use crate::ranges::RangeMap;

#[derive(Default)]
pub(super) struct Recording {
    /// These are dropped first, since they share the allocations' handles.
    pub(super) steps: Vec<OwnedStep>,
    pub(super) logs: Vec<DebugLog>,
    /// For each allocation, any extent of it, and what all the steps together do to its bytes.
    effects: BTreeMap<usize, (OwnedExtent, RangeMap<Effect>)>,
}

impl Recording {
    /// Adds a use that comes after all the others so far.
    pub(super) fn add_use(&mut self, Use { extent, effect }: Use<'_>) {
        extent.mark_captured();
        let entry = self.effects.entry(extent.allocation_id());
        let (_, effects) = entry.or_insert_with(|| (extent.to_owned(), RangeMap::default()));
        add(effects, extent.range(), effect);
    }

    /// Adds a log, unless it has that already. A graph that is captured twice writes on in its own.
    pub(super) fn add_log(&mut self, log: &DebugLog) {
        if !self.logs.iter().any(|it| it.memory.borrow().is_same_as(log.memory.borrow())) {
            self.logs.push(log.clone());
        }
    }

    /// Its steps, and its uses as if it were one command. No two of those overlap.
    pub(super) fn finish(self) -> (Vec<OwnedStep>, Vec<(OwnedExtent, Effect)>) {
        let uses = self.effects.values().flat_map(|(extent, effects)| {
            let owned = |(range, effect)| (extent.borrow().with_range(range).to_owned(), effect);
            runs(effects).into_iter().map(owned)
        });
        let uses = uses.collect();
        (self.steps, uses)
    }
}

fn add(effects: &mut RangeMap<Effect>, range: Range<u64>, later: Effect) {
    let combined = |earlier| match (earlier, later) {
        (Effect::Read, Effect::Update | Effect::Overwrite) => Effect::Update,
        _ => earlier,
    };
    let clip = |it: Range<u64>| it.start.max(range.start)..it.end.min(range.end);
    let earlier: Vec<_> =
        effects.overlapping(&range).map(|(it, &effect)| (clip(it), effect)).collect();
    effects.insert(range, later);
    earlier.into_iter().for_each(|(part, effect)| effects.insert(part, combined(effect)));
}

/// The longest ranges that have one effect.
fn runs(effects: &RangeMap<Effect>) -> Vec<(Range<u64>, Effect)> {
    let mut runs: Vec<(Range<u64>, Effect)> = Vec::new();
    for (range, &effect) in effects.overlapping(&(0..u64::MAX)) {
        match runs.last_mut() {
            Some((last, it)) if last.end == range.start && *it == effect => last.end = range.end,
            _ => runs.push((range, effect)),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use Effect::{Overwrite, Read, Update};

    #[test]
    fn only_bytes_that_are_needed_before_they_are_overwritten_are_inputs() {
        let mut effects = RangeMap::default();
        let uses = [(0..4, Overwrite), (2..8, Read), (6..10, Overwrite), (10..12, Overwrite)];
        uses.into_iter().for_each(|(range, effect)| add(&mut effects, range, effect));
        let expected = [(0..4, Overwrite), (4..6, Read), (6..8, Update), (8..12, Overwrite)];
        assert!(runs(&effects) == expected);
    }
}
