//! When each value is needed. A block's top, each instruction and its exit have a *position*, in
//! the order of the blocks, and a value lives from one position to another, with at most one gap.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use smallvec::SmallVec;

use super::machine::{Class, Function, Value};

pub(super) type Position = u32;

/// What an edge back to an earlier block spans.
pub(super) struct Loop {
    pub(super) header: usize,
    last_block: usize,
    start: Position,
    end: Position,
}

#[derive(Clone, Default)]
struct Life {
    /// Zero for a constant.
    defined: Position,
    end: Position,
    /// For what a loop carries, the end of the loop's body, where only its next value is needed.
    gap: Range<Position>,
    /// For a parameter, the first and the last edge that sets it.
    set: Option<RangeInclusive<Position>>,
    uses: SmallVec<[Position; 4]>,
    cold_uses: Vec<Position>,
    /// How many loops it is defined in.
    depth: u32,
}

pub(super) struct Lifetimes {
    lives: Vec<Life>,
    /// Each block's top, and then the end of the code.
    tops: Vec<Position>,
    /// In the order of their headers.
    loops: Vec<Loop>,
    /// For each block, the innermost hot loop that it is in, and how many it is in.
    nesting: Vec<(Option<usize>, u32)>,
}

impl Lifetimes {
    pub(super) fn new(function: &Function) -> Self {
        let mut tops = vec![1];
        for (at, block) in function.blocks.iter().enumerate() {
            tops.push(tops[at] + block.insts.len() as Position + 2);
        }
        let loops = find_loops(function, &tops);
        let (lives, nesting) =
            (vec![Life::default(); function.values().len()], nest(function, &loops));
        let mut found = Self { lives, tops, loops, nesting };
        (0..function.blocks.len()).for_each(|block| found.record(function, block));
        found
            .lives
            .iter_mut()
            .for_each(|life| life.end = prolonged(&found.loops, life.defined, life.end));
        (0..found.loops.len()).for_each(|at| found.find_gaps(function, at));
        found
    }

    /// A carried value may be read after its loop, but not by way of the code past the last exit.
    fn find_gaps(&mut self, function: &Function, at: usize) {
        let Loop { header, last_block, start, end } = self.loops[at];
        let blocks = header..=last_block;
        let leaves = |&block: &usize| {
            function.blocks[block].exit.edges().iter().any(|it| !blocks.contains(&it.target))
        };
        let last_exit = blocks.clone().rfind(leaves).map_or(start, |block| self.exit(block));
        for parameter in &function.blocks[header].parameters {
            let life = &mut self.lives[parameter.index()];
            let last_use =
                life.uses.iter().chain(&life.cold_uses).copied().filter(|&it| it <= end).max();
            life.gap = prolonged(&self.loops, start, last_use.unwrap_or(start).max(last_exit + 1))
                ..end + 1;
        }
    }

    fn record(&mut self, function: &Function, at: usize) {
        let (block, top, exit, depth) =
            (&function.blocks[at], self.top(at), self.exit(at), self.depth(at));
        let results =
            (top + 1..).zip(&block.insts).filter_map(|(at, inst)| Some((at, inst.result()?)));
        for (position, value) in block.parameters.iter().map(|&it| (top, it)).chain(results) {
            let life = &mut self.lives[value.index()];
            (life.defined, life.end, life.depth) = (position, position, depth);
        }
        let reads = (top + 1..)
            .zip(&block.insts)
            .flat_map(|(at, inst)| inst.reads().into_iter().map(move |it| (at, it)));
        let arguments = block.exit.edges().iter().flat_map(|edge| &edge.arguments);
        for (position, value) in reads.chain(arguments.map(|&it| (exit, it))) {
            let life = &mut self.lives[value.index()];
            life.end = position;
            if block.is_cold { life.cold_uses.push(position) } else { life.uses.push(position) }
        }
        for parameter in
            block.exit.edges().iter().flat_map(|edge| &function.blocks[edge.target].parameters)
        {
            let set = &mut self.lives[parameter.index()].set;
            *set = Some(set.as_ref().map_or(exit, |it| *it.start())..=exit);
        }
    }

    pub(super) fn top(&self, block: usize) -> Position {
        self.tops[block]
    }

    pub(super) fn exit(&self, block: usize) -> Position {
        self.tops[block + 1] - 1
    }

    pub(super) fn depth(&self, block: usize) -> u32 {
        self.nesting[block].1
    }

    pub(super) fn depth_of_definition(&self, value: Value) -> u32 {
        self.lives[value.index()].depth
    }

    pub(super) fn outlives(&self, value: Value, position: Position) -> bool {
        let life = &self.lives[value.index()];
        life.end > position && !life.gap.contains(&position)
    }

    /// Whether it comes from before the block, and may be needed there or after it.
    pub(super) fn reaches(&self, value: Value, block: usize) -> bool {
        let (life, top) = (&self.lives[value.index()], self.top(block));
        life.defined < top && top <= life.end && !(life.gap.start < top && top < life.gap.end)
    }

    /// When its place on the stack may be read or written.
    pub(super) fn span(&self, value: Value) -> RangeInclusive<Position> {
        let life = &self.lives[value.index()];
        match &life.set {
            Some(set) => *set.start()..=life.end.max(*set.end()),
            None => life.defined..=life.end,
        }
    }

    /// How soon hot code reads it, from `now` in `block`. Whatever the innermost loop does not read
    /// is far away.
    pub(super) fn distance(&self, value: Value, block: usize, now: Position) -> u64 {
        let life = &self.lives[value.index()];
        let first_from = |from| life.uses.get(life.uses.partition_point(|&it| it < from)).copied();
        let next = first_from(now).unwrap_or(Position::MAX);
        match self.nesting[block].0.map(|it| &self.loops[it]) {
            Some(around) if next > around.end => match first_from(around.start) {
                Some(again) if again < now && life.defined < around.start => {
                    u64::from(around.end - now + again - around.start)
                }
                _ => u64::from(Position::MAX) + u64::from(next),
            },
            _ => u64::from(next - now),
        }
    }

    /// The hot loop that starts at `block`.
    pub(super) fn loop_at(&self, block: usize) -> Option<&Loop> {
        self.nesting[block].0.map(|it| &self.loops[it]).filter(|it| it.header == block)
    }

    pub(super) fn is_innermost(&self, outer: &Loop) -> bool {
        (outer.header + 1..=outer.last_block).all(|block| self.loop_at(block).is_none())
    }

    /// The most values of `class` that the loop's hot code has made and still needs at one time,
    /// and those that it reads from outside, the most often read first. It stops counting
    /// once its own have taken all the `room`.
    pub(super) fn demands(
        &self,
        function: &Function,
        within: &Loop,
        class: Class,
        room: usize,
    ) -> (usize, Vec<Value>) {
        let (mut live, mut most, mut outer) = (Vec::<Value>::new(), 0, BTreeMap::<_, u32>::new());
        let is_of_class = |value: &Value| function.class(*value) == class;
        for at in (within.header..=within.last_block).filter(|&it| !function.blocks[it].is_cold) {
            let block = &function.blocks[at];
            live.extend(block.parameters.iter().copied().filter(is_of_class));
            for (position, inst) in (self.top(at) + 1..).zip(&block.insts) {
                live.retain(|&it| self.outlives(it, position));
                live.extend(inst.result().filter(is_of_class));
                most = most.max(live.len());
                if most > room {
                    return (most, Vec::new());
                }
                for value in inst.reads().into_iter().filter(is_of_class) {
                    if self.reaches(value, within.header) {
                        *outer.entry(value).or_default() += 1;
                    }
                }
            }
        }
        let mut values: Vec<_> = outer.keys().copied().collect();
        values.sort_by_key(|value| Reverse(outer[value]));
        (most, values)
    }
}

/// What is needed in a loop, and comes from outside it, is needed until the loop's end.
fn prolonged(loops: &[Loop], defined: Position, mut end: Position) -> Position {
    for entered in &loops[loops.partition_point(|it| it.start <= defined)..] {
        if entered.start > end {
            break;
        }
        end = end.max(entered.end);
    }
    end
}

fn find_loops(function: &Function, tops: &[Position]) -> Vec<Loop> {
    let mut last_blocks = BTreeMap::new();
    for (at, block) in function.blocks.iter().enumerate() {
        let back = block.exit.edges().iter().filter(|edge| edge.target <= at);
        last_blocks.extend(back.map(|edge| (edge.target, at)));
    }
    let spanning = |(header, last_block): (usize, usize)| Loop {
        header,
        last_block,
        start: tops[header],
        end: tops[last_block + 1] - 1,
    };
    last_blocks.into_iter().map(spanning).collect()
}

fn nest(function: &Function, loops: &[Loop]) -> Vec<(Option<usize>, u32)> {
    let (mut open, mut unopened) = (Vec::new(), loops.iter().enumerate().peekable());
    let of_block = |at: usize| {
        while open.pop_if(|it: &mut usize| loops[*it].last_block < at).is_some() {}
        let starting = unopened.next_if(|(_, it)| it.header == at).map(|(position, _)| position);
        open.extend(starting.filter(|_| !function.blocks[at].is_cold));
        (open.last().copied(), open.len() as u32)
    };
    (0..function.blocks.len()).map(of_block).collect()
}
