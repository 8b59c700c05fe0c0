//! Control flow. Where a gang agrees it simply jumps. Where it may not, the construct is *masked*:
//! lanes that exit to it wait there with their results, and the others run on.

use std::ops::Range;

use anygpu_compiler::ir::{self, BinaryOp, Construct, Form, Inst, Jump, Region};

use super::emitter::{Emitter, Open, Waiting};
use super::segments::Code;
use crate::plan::Poll;
use crate::vector::{Label, Op, Type, Value};

/// An arm with no more than this many operations and results runs even if no lane takes it, since a
/// branch would often be mispredicted.
const MAX_PREDICATED: usize = 6;

impl<'a> Emitter<'a> {
    /// Emits `region`, except for a repeat or a return, which its owner emits.
    pub(super) fn region(&self, region: &'a Region) {
        self.body(region);
        match &region.jump {
            _ if !self.b.is_reachable() => {}
            Jump::Exit(label, arguments) => self.exit(*label, arguments, self.running()),
            Jump::Unreachable => self.b.abandon(),
            Jump::Repeat(_) | Jump::Return => {}
        }
    }

    fn body(&self, region: &'a Region) {
        self.instructions(&Code::new(self, &region.insts), 0..region.insts.len());
    }

    pub(super) fn instructions(&self, code: &Code<'_, 'a>, range: Range<usize>) {
        let mut start = range.start;
        for (position, inst) in range.clone().zip(&code.insts[range.clone()]) {
            if let Inst::Define(_) | Inst::Store(..) = inst {
                continue;
            }
            code.emit(start..position);
            start = position + 1;
            match inst {
                Inst::Construct(construct) => match self.plan.serial_loops.get(&construct.label) {
                    Some(serial) => self.serial_loop(construct, serial),
                    None => self.construct(construct),
                },
                _ if let Some(dispatch) = &self.dispatch => {
                    dispatch.barrier();
                    self.resume();
                }
                _ => {}
            }
            if !self.b.is_reachable() {
                return;
            }
        }
        code.emit(start..range.end);
    }

    /// Sets a gang going at a point that the whole workgroup reaches together.
    pub(super) fn resume(&self) {
        let (b, none) = (self.b, self.b.constant(Type::MASK, 0));
        self.values.borrow_mut().clear();
        b.set(self.running, self.schedule.occupied_lanes());
        for open in &*self.open.borrow() {
            open.results.iter().for_each(|&it| b.set(it, b.define(b.ty(b.get(it)), Op::Undefined)));
            open.waiting
                .iter()
                .flat_map(|it| [it.at_end, it.at_second_arm])
                .for_each(|it| b.set(it, none));
        }
    }

    /// Starts a new stretch, if more than one phase may get here by way of the construct.
    fn cut(&self, label: ir::Label) {
        if let Some(dispatch) =
            self.dispatch.as_ref().filter(|_| self.plan.phases.holds_barrier(label))
        {
            dispatch.join_phases();
            self.values.borrow_mut().clear();
        }
    }

    pub(super) fn construct(&self, construct: &'a Construct) {
        let (b, label, entering) = (self.b, construct.label, self.running());
        let is_masked = !self.is_serial.get() && self.plan.divergence.is_masked(label);
        let loses_lanes = self.plan.divergence.loses_lanes(label);
        let (results, arrived) = b.scope(|| {
            let undefined = |&result| b.variable(b.define(self.held_type(result), Op::Undefined));
            let results: Vec<_> = construct.results.iter().map(undefined).collect();
            let [at_end, at_second_arm] = [(); 2].map(|()| b.variable(b.constant(Type::MASK, 0)));
            let end = b.label(false);
            let waiting = is_masked.then_some(Waiting { at_end, at_second_arm, next: end });
            self.open.borrow_mut().push(Open { construct, end, results: results.clone(), waiting });
            match &construct.form {
                Form::Block(body) => self.region(body),
                Form::If { condition, then, otherwise } => match waiting {
                    Some(waiting) if !self.shape(*condition).is_uniform() => {
                        self.branch_apart(label, waiting, *condition, [then, otherwise]);
                    }
                    _ => self.branch_together(label, self.get(*condition), [then, otherwise]),
                },
                Form::Loop { carried, initial, body } if self.plan.phases.holds_barrier(label) => {
                    self.repeat_with_barrier(label, carried, initial, body);
                }
                Form::Loop { carried, initial, body } => {
                    self.poll(label, Poll::OnEntry);
                    self.repeat(label, is_masked || loses_lanes, carried, initial, body);
                }
            }
            self.open.borrow_mut().pop();
            b.bind(end);
            (results.into_iter().map(|it| b.get(it)).collect::<Vec<_>>(), b.get(at_end))
        });
        if !b.is_reachable() {
            return;
        }
        self.cut(label);
        if is_masked && loses_lanes {
            b.set(self.running, arrived);
            if self.next_waiting().is_some_and(|next| !b.require(b.any(arrived), next)) {
                return;
            }
        } else if !loses_lanes && self.plan.phases.holds_barrier(label) {
            self.resume();
        } else if is_masked {
            b.set(self.running, entering);
        }
        construct.results.iter().zip(results).for_each(|(&result, held)| self.define(result, held));
    }

    fn branch_together(
        &self,
        label: ir::Label,
        condition: Value,
        [then, otherwise]: [&'a Region; 2],
    ) {
        let second = self.b.label(false);
        if self.b.require(condition, second) {
            self.region(then);
        }
        if self.b.bind(second) {
            self.cut(label);
            self.region(otherwise);
        }
    }

    fn branch_apart(
        &self,
        label: ir::Label,
        waiting: Waiting,
        condition: ir::Value,
        [then, otherwise]: [&'a Region; 2],
    ) {
        let (b, entering) = (self.b, self.running());
        let taking = self.lanes_where(condition);
        let mut arms = [(then, taking), (otherwise, b.and(entering, b.not(taking)))];
        // No lane has a result yet, so the first arm can give its own to all that enter.
        let leaves = |arm: &Region| !matches!(arm.jump, Jump::Exit(target, _) if target == label);
        if !self.plan.phases.holds_barrier(label) {
            arms.sort_by_key(|(arm, _)| (!self.is_predicated(arm), !leaves(arm)));
        }
        let second = b.label(false);
        let set_next = |next| {
            self.open
                .borrow_mut()
                .last_mut()
                .map(|it| it.waiting = Some(Waiting { next, ..waiting }))
        };
        b.set(waiting.at_second_arm, arms[1].1);
        set_next(second);
        self.arm(arms[0].0, arms[0].1, entering, second);
        set_next(waiting.next);
        if b.bind(second) {
            self.cut(label);
            let lanes = b.get(waiting.at_second_arm);
            self.arm(arms[1].0, lanes, lanes, waiting.next);
        }
    }

    /// The running lanes in which `condition` holds. A uniform part of it becomes a branch, which is
    /// cheaper than a mask.
    fn lanes_where(&self, condition: ir::Value) -> Value {
        let (b, within) = (self.b, |it| self.b.and(self.running(), self.get(it)));
        if let ir::Op::Binary(BinaryOp::And, x, y) = *self.function.op(condition)
            && let Some((uniform, varying)) =
                [(x, y), (y, x)].into_iter().find(|it| self.shape(it.0).is_uniform())
            && [uniform, varying].iter().all(|it| self.values.borrow().contains_key(it))
            && !matches!(b.op(self.get(varying)), Op::Mask(_))
        {
            return b.choose(
                self.get(uniform),
                true,
                || within(varying),
                || b.constant(Type::MASK, 0),
            );
        }
        within(condition)
    }

    fn is_predicated(&self, arm: &Region) -> bool {
        let is_arithmetic = |inst: &Inst| {
            matches!(inst, Inst::Define(it) if self.function.is_pure(self.function.op(*it)))
                && self.function.address(inst).is_none()
        };
        arm.insts.len() + 2 * arm.jump.arguments().len() <= MAX_PREDICATED
            && arm.insts.iter().all(is_arithmetic)
            || arm.insts.is_empty() && self.is_first_exit(arm)
    }

    /// Whether `arm` gives results that no exit has given yet, so that they need no blending.
    fn is_first_exit(&self, arm: &Region) -> bool {
        let Jump::Exit(label, _) = arm.jump else { return false };
        self.target(label).results.iter().all(|&it| self.b.op(self.b.get(it)) == Op::Undefined)
    }

    /// Runs `arm` in `lanes`. Its results may also overwrite those of the rest of `unfinished`.
    fn arm(&self, arm: &'a Region, lanes: Value, unfinished: Value, if_none: Label) {
        self.b.set(self.running, lanes);
        if let Jump::Exit(label, arguments) = &arm.jump
            && self.is_predicated(arm)
        {
            self.body(arm);
            self.exit(*label, arguments, unfinished);
        } else if self.b.require(self.b.any(lanes), if_none) {
            self.region(arm);
        }
    }

    fn repeat(
        &self,
        label: ir::Label,
        changes_lanes: bool,
        carried: &[ir::Value],
        initial: &[ir::Value],
        body: &'a Region,
    ) {
        let b = self.b;
        let variables: Vec<_> =
            self.arguments(carried, initial).into_iter().map(|it| b.variable(it)).collect();
        let mut changed = variables.clone();
        if changes_lanes && !self.is_serial.get() {
            changed.push(self.running);
            let mut targets = Vec::new();
            body.walk(&mut |inst| {
                if let Inst::Construct(construct) = inst {
                    let jumps = construct.regions().map(|it| &it.jump);
                    targets.extend(jumps.filter_map(|it| {
                        if let Jump::Exit(label, _) = it { Some(*label) } else { None }
                    }));
                }
            });
            for open in self.open.borrow().iter().filter(|it| targets.contains(&it.construct.label))
            {
                changed.extend(
                    open.waiting
                        .iter()
                        .flat_map(|it| open.results.iter().copied().chain([it.at_end])),
                );
            }
        }
        let header = b.begin_loop(changed);
        carried.iter().zip(&variables).for_each(|(&value, &it)| self.define(value, b.get(it)));
        self.region(body);
        if b.is_reachable() {
            let next = self.arguments(carried, body.jump.arguments());
            variables.into_iter().zip(next).for_each(|(variable, it)| b.set(variable, it));
            self.poll(label, Poll::EachIteration);
            b.repeat(&header);
        }
        b.end_loop();
    }

    /// What such a loop carries stays in the frame.
    fn repeat_with_barrier(
        &self,
        label: ir::Label,
        carried: &[ir::Value],
        initial: &[ir::Value],
        body: &'a Region,
    ) {
        let (assign, Some(dispatch)) =
            (|sources| self.move_in_frame(&self.frame_moves(carried, sources)), &self.dispatch)
        else {
            return;
        };
        assign(initial);
        let header = dispatch.begin_loop();
        self.resume();
        self.region(body);
        if self.b.is_reachable() {
            assign(body.jump.arguments());
            self.poll(label, Poll::EachIteration);
            self.b.repeat(&header);
        }
    }

    /// The running lanes leave. In a masked construct they set the results of all of `unfinished`,
    /// which includes them, and no lane that has arrived there already.
    fn exit(&self, label: ir::Label, arguments: &[ir::Value], unfinished: Value) {
        let (b, Open { construct, end, results, waiting }) = (self.b, self.target(label));
        for (result, new) in results.into_iter().zip(self.arguments(&construct.results, arguments))
        {
            b.set(
                result,
                if waiting.is_some() { b.select(unfinished, new, b.get(result)) } else { new },
            );
        }
        if let Some(Waiting { at_end, .. }) = waiting {
            b.set(at_end, b.or(b.get(at_end), self.running()));
        }
        b.jump(waiting.and(self.next_waiting()).unwrap_or(end));
    }

    pub(super) fn target(&self, label: ir::Label) -> Open<'a> {
        let found = self.open.borrow().iter().rfind(|it| it.construct.label == label).cloned();
        found.unwrap_or_else(|| unreachable!("verified IR exits only from enclosing constructs"))
    }

    /// Where the innermost waiting lanes carry on.
    fn next_waiting(&self) -> Option<Label> {
        self.open.borrow().iter().rev().find_map(|open| Some(open.waiting?.next))
    }

    fn arguments(&self, targets: &[ir::Value], sources: &[ir::Value]) -> Vec<Value> {
        targets
            .iter()
            .zip(sources)
            .map(|(&target, &source)| self.converted(target, source))
            .collect()
    }
}
