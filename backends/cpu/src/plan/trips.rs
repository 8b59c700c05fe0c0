//! How many times a loop can repeat, where a counter shows that it ends.

use anygpu_compiler::ir::{
    BinaryOp, Construct, Form, Function, Inst, Jump, Label, Op, Region, Type, UnaryOp, Value,
};

/// Flipping this bit makes signed words compare as unsigned ones do.
const SIGN: u32 = 1 << 31;
/// No strip has more iterations, so the loop that does what the strips leave has no more either.
const MAX_STRIP: u64 = 8;

/// What is known of the length of a loop that ends.
#[derive(Clone, Copy)]
pub(super) struct Trips {
    pub(super) at_most: u64,
    /// Whether its counter runs between constants, so that it is likely to be that long.
    pub(super) is_constant: bool,
}

/// A comparison `low < high` that holds whenever a loop repeats.
struct Guard {
    low: Value,
    high: Value,
    is_signed: bool,
}

/// The length of the loop `label`, which starts `carried` at `initial`, or `None` if it may never end.
pub(super) fn of_loop(
    function: &Function,
    label: Label,
    (carried, initial): (&[Value], &[Value]),
    body: &Region,
) -> Option<Trips> {
    let Jump::Repeat(next) = &body.jump else {
        return Some(Trips { at_most: 1, is_constant: true });
    };
    if function.is_remainder(label) {
        return Some(Trips { at_most: MAX_STRIP, is_constant: false });
    }
    let mut guards = Vec::new();
    constructs(body).for_each(|it| find_guards(function, it, &[], &mut guards));
    let counters = carried.iter().zip(initial).zip(next).filter_map(|((&value, &start), &next)| {
        let Op::Binary(BinaryOp::Add, previous, step) = *function.op(next) else { return None };
        let step = function.word(step).filter(|_| function.ty(value) == Type::I32)?;
        (previous == value).then_some(Counter { value, next, start: function.word(start), step })
    });
    counters
        .flat_map(|counter| guards.iter().filter_map(move |guard| counter.trips(function, guard)))
        .min_by_key(|it| it.at_most)
}

/// A word that changes by a constant in each iteration.
struct Counter {
    value: Value,
    next: Value,
    start: Option<u32>,
    step: u32,
}

impl Counter {
    fn trips(&self, function: &Function, guard: &Guard) -> Option<Trips> {
        let rises = self.step.cast_signed() > 0;
        let (tested, limit) = if rises { (guard.low, guard.high) } else { (guard.high, guard.low) };
        let start = match tested {
            _ if tested == self.value => self.start,
            _ if tested == self.next => self.start.map(|it| it.wrapping_add(self.step)),
            _ => return None,
        };
        // These make it an unsigned counter that rises.
        let flipped = if guard.is_signed { SIGN } else { 0 } ^ if rises { 0 } else { u32::MAX };
        let step = self.step.cast_signed().unsigned_abs();
        let known = function.word(limit).map(|it| it ^ flipped);
        let end = known
            .or_else(|| rises.then(|| lowered_limit(function, limit, guard.is_signed))?)
            .unwrap_or(u32::MAX);
        // A counter that can step over its limit wraps, and may go round for ever.
        end.checked_add(step.checked_sub(1)?)?;
        let distance = end.saturating_sub(start.map_or(0, |it| it ^ flipped));
        let at_most = u64::from(distance.div_ceil(step)) + 1;
        Some(Trips { at_most, is_constant: known.and(start).is_some() })
    }
}

/// The most that `limit` can be, in unsigned order, if it is `max(n, floor) - span`. A loop that runs
/// in strips has such a limit.
fn lowered_limit(function: &Function, limit: Value, is_signed: bool) -> Option<u32> {
    let Op::Binary(BinaryOp::Add, raised, added) = *function.op(limit) else { return None };
    let Op::Binary(max, _, floor) = *function.op(raised) else { return None };
    let (floor, span) = (function.word(floor)?, function.word(added)?.wrapping_neg());
    let (floor, top) = match (max, is_signed) {
        (BinaryOp::UMax, false) => (floor, u32::MAX),
        (BinaryOp::SMax, true) => (floor ^ SIGN, u32::MAX),
        (BinaryOp::SMax, false) if floor < SIGN => (floor, SIGN - 1),
        _ => return None,
    };
    (span <= floor).then(|| top - span)
}

fn constructs(region: &Region) -> impl Iterator<Item = &Construct> {
    region
        .insts
        .iter()
        .filter_map(|it| if let Inst::Construct(it) = it { Some(&**it) } else { None })
}

/// Adds the guards of a `construct` that every iteration reaches, inside the loop's own `blocks`.
fn find_guards(
    function: &Function,
    construct: &Construct,
    blocks: &[Label],
    found: &mut Vec<Guard>,
) {
    let inner = [blocks, &[construct.label]].concat();
    match &construct.form {
        // A `continue` may skip all but the first.
        Form::Block(body) => {
            constructs(body).take(1).for_each(|it| find_guards(function, it, &inner, found));
        }
        Form::If { condition, then, otherwise } => {
            let leaves = |arm: &Region| {
                matches!(arm.jump, Jump::Exit(target, _) if !inner.contains(&target))
                    && constructs(arm).next().is_none()
            };
            if leaves(then) || leaves(otherwise) {
                add_implied(function, *condition, !leaves(then), found);
            }
        }
        Form::Loop { .. } => {}
    }
}

/// Adds the comparisons that are true wherever `condition` has the value `outcome`.
fn add_implied(function: &Function, condition: Value, outcome: bool, found: &mut Vec<Guard>) {
    /// Conditions share their parts, so following all of them could take exponential time.
    const MAX_PARTS: usize = 32;
    let mut left = vec![(condition, outcome)];
    for _ in 0..MAX_PARTS {
        let Some((condition, outcome)) = left.pop() else { return };
        match (function.op(condition), outcome) {
            (&Op::Unary(UnaryOp::Not, opposite), _) => left.push((opposite, !outcome)),
            (&Op::Binary(BinaryOp::And, a, b), true) | (&Op::Binary(BinaryOp::Or, a, b), false) => {
                left.extend([(a, outcome), (b, outcome)]);
            }
            (&Op::Binary(op @ (BinaryOp::ULt | BinaryOp::SLt), low, high), true) => {
                found.push(Guard { low, high, is_signed: op == BinaryOp::SLt });
            }
            _ => {}
        }
    }
}
