//! Where a kernel polls for an abort.
//!
//! A poll is a load and a branch, which would show in a small inner loop. So a loop that is known to
//! end polls only before it starts, and a short one not at all.

use anygpu_compiler::ir::{Form, Function, Inst, Label, Region};
use rustc_hash::FxHashMap;

use super::phases::Phases;
use super::trips::{self, Trips};

/// A loop that runs no more instructions than this in all counts as straight code.
const MAX_SHORT_LOOP: u64 = 1 << 16;
/// Beside a longer body a poll costs nothing.
const MAX_SMALL_BODY: u64 = 256;
/// A loop whose constants make it longer than this would hold an abort up.
const MAX_UNPOLLED_TRIPS: u64 = 1 << 24;

/// When a loop polls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Poll {
    OnEntry,
    EachIteration,
}

pub(crate) struct Polls {
    loops: FxHashMap<Label, Poll>,
    /// The most that an invocation runs outside the loops that poll. It is not zero.
    pub(crate) unpolled_instructions: u64,
}

impl Polls {
    pub(super) fn new(function: &Function, phases: &Phases) -> Self {
        let mut planner = Planner { function, phases, loops: FxHashMap::default() };
        let unpolled_instructions = planner.region(&function.body);
        Self { loops: planner.loops, unpolled_instructions }
    }

    pub(crate) fn of(&self, label: Label) -> Option<Poll> {
        self.loops.get(&label).copied()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }
}

struct Planner<'a> {
    function: &'a Function,
    phases: &'a Phases,
    loops: FxHashMap<Label, Poll>,
}

impl Planner<'_> {
    /// Plans the loops in `region`, and returns the most instructions that it runs outside those that
    /// poll.
    fn region(&mut self, region: &Region) -> u64 {
        1 + region.insts.iter().map(|inst| self.instruction(inst)).sum::<u64>()
    }

    fn instruction(&mut self, inst: &Inst) -> u64 {
        let Inst::Construct(construct) = inst else { return 1 };
        let inside: u64 = construct.regions().map(|it| self.region(it)).sum();
        let Form::Loop { carried, initial, body } = &construct.form else { return inside };
        let label = construct.label;
        // Each iteration of such a loop runs every gang.
        let is_shared = self.phases.holds_barrier(label)
            || self.phases.collective.as_ref().is_some_and(|it| it.has(label));
        let poll = match trips::of_loop(self.function, label, (carried, initial), body) {
            Some(trips) if trips.at_most.saturating_mul(inside) <= MAX_SHORT_LOOP => {
                return trips.at_most * inside;
            }
            Some(Trips { at_most, is_constant: true }) if at_most > MAX_UNPOLLED_TRIPS => {
                Poll::EachIteration
            }
            Some(_) if inside <= MAX_SMALL_BODY && !is_shared => Poll::OnEntry,
            _ => Poll::EachIteration,
        };
        self.loops.insert(label, poll);
        1
    }
}
