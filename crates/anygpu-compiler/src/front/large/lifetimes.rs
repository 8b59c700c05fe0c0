//! How long each value of a function is needed, and when each variable is written.
//!
//! Time counts statements in source order. Statement `n` reads at `2n`, and a store writes at
//! `2n + 1`, so that it can overwrite what it reads.

use naga::valid::{GlobalUse, ModuleInfo};
use naga::{AddressSpace, Block, Expression, Function, Handle, Module, Statement};
use rustc_hash::FxHashMap;

use super::Shared;
use crate::front::walk::{blocks, operands, root};

pub(super) type Time = usize;

pub(super) struct Lifetimes<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    function: &'a Function,
    /// By expression: when it is made, and when it is last needed.
    spans: Vec<(Time, Time)>,
    /// By expression: its members and its elements at constant indices.
    parts: Vec<Vec<(u32, Handle<Expression>)>>,
    /// By expression: whether it has any other use than those.
    is_needed_whole: Vec<bool>,
    has_barrier: &'a [bool],
    /// In order of time.
    writes: FxHashMap<Variable, Vec<Time>>,
    /// When each open loop began, and the values from before it that it uses.
    loops: Vec<(Time, Vec<Handle<Expression>>)>,
    now: Time,
}

/// WGSL's rules on aliasing keep these apart wherever one is written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variable {
    Global(usize),
    Local(usize),
    Argument(usize),
    /// All that other invocations may write, which this one sees after a barrier.
    Shared,
}

impl<'a> Lifetimes<'a> {
    pub(super) fn new(shared: &Shared<'a>, function: &'a Function) -> Self {
        let count = function.expressions.len();
        let mut lifetimes = Self {
            module: shared.source,
            info: shared.info,
            function,
            spans: vec![(0, 0); count],
            parts: vec![Vec::new(); count],
            is_needed_whole: vec![false; count],
            has_barrier: shared.has_barrier,
            writes: FxHashMap::default(),
            loops: Vec::new(),
            now: 0,
        };
        lifetimes.block(&function.body);
        lifetimes
    }

    /// The parts of `value` at constant indices, if it has no other use.
    pub(super) fn only_parts(
        &self,
        value: Handle<Expression>,
    ) -> Option<Vec<(u32, Handle<Expression>)>> {
        (!self.is_needed_whole[value.index()]).then(|| self.parts[value.index()].clone())
    }

    /// Keeps `whole` for as long as its `part`, which is read from the same memory.
    pub(super) fn extend(&mut self, whole: Handle<Expression>, part: Handle<Expression>) {
        self.spans[whole.index()].1 = self.end(whole).max(self.end(part));
    }

    /// When `value` is last needed.
    pub(super) fn end(&self, value: Handle<Expression>) -> Time {
        self.spans[value.index()].1
    }

    /// Whether what `pointer` points into may change after `start`, and by `end`.
    pub(super) fn is_written(&self, pointer: Handle<Expression>, start: Time, end: Time) -> bool {
        let is_shared =
            self.function.originating_global(pointer).is_some_and(|global| {
                match self.module.global_variables[global].space {
                    AddressSpace::Storage { access } => access.contains(naga::StorageAccess::STORE),
                    space => space == AddressSpace::WorkGroup,
                }
            });
        let variables = [self.variable(pointer), is_shared.then_some(Variable::Shared)];
        variables.iter().filter_map(|it| self.writes.get(it.as_ref()?)).any(|times| {
            times.get(times.partition_point(|&time| time <= start)).is_some_and(|&time| time <= end)
        })
    }

    fn variable(&self, pointer: Handle<Expression>) -> Option<Variable> {
        match self.function.expressions[root(self.function, pointer)] {
            Expression::GlobalVariable(global) => Some(Variable::Global(global.index())),
            Expression::LocalVariable(local) => Some(Variable::Local(local.index())),
            Expression::FunctionArgument(position) => Some(Variable::Argument(position as usize)),
            _ => None,
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            self.now += 2;
            self.statement(statement);
            let is_loop = matches!(statement, Statement::Loop { .. });
            self.loops.extend(is_loop.then(|| (self.now, Vec::new())));
            blocks(statement).into_iter().for_each(|inner| self.block(inner));
            // The next turn needs them again.
            for value in self.loops.pop_if(|_| is_loop).into_iter().flat_map(|(_, used)| used) {
                self.spans[value.index()].1 = self.now + 1;
            }
        }
    }

    /// Only what can take or give an array or a struct matters here.
    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Emit(ref range) => {
                for value in range.clone() {
                    self.define(value);
                    match self.function.expressions[value] {
                        Expression::AccessIndex { base, index } => {
                            self.keep(base);
                            self.parts[base.index()].push((index, value));
                        }
                        ref other => operands(other).into_iter().for_each(|it| self.need(it)),
                    }
                }
            }
            Statement::Store { pointer, value } => {
                self.need(value);
                self.write(self.variable(pointer), self.now + 1);
            }
            Statement::Return { value: Some(value) } => self.need(value),
            Statement::Call { function, ref arguments, result } => {
                let parameters = &self.module.functions[function].arguments;
                for (&argument, parameter) in arguments.iter().zip(parameters) {
                    self.need(argument);
                    if self.module.types[parameter.ty].inner.pointer_space().is_some() {
                        self.write(self.variable(argument), self.now);
                    }
                }
                for (global, _) in self.module.global_variables.iter() {
                    if self.info[function][global].contains(GlobalUse::WRITE) {
                        self.write(Some(Variable::Global(global.index())), self.now);
                    }
                }
                self.write(
                    self.has_barrier[function.index()].then_some(Variable::Shared),
                    self.now,
                );
                result.into_iter().for_each(|result| self.define(result));
            }
            Statement::WorkGroupUniformLoad { result, .. } => {
                self.write(Some(Variable::Shared), self.now);
                self.define(result);
            }
            Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => {
                self.write(Some(Variable::Shared), self.now);
            }
            _ => {}
        }
    }

    fn define(&mut self, value: Handle<Expression>) {
        self.spans[value.index()] = (self.now, self.now);
    }

    fn need(&mut self, value: Handle<Expression>) {
        self.is_needed_whole[value.index()] = true;
        self.keep(value);
    }

    fn keep(&mut self, value: Handle<Expression>) {
        let (start, end) = &mut self.spans[value.index()];
        *end = self.now;
        if let Some((_, used)) = self.loops.iter_mut().find(|(begun, _)| begun > start) {
            used.push(value);
        }
    }

    fn write(&mut self, variable: Option<Variable>, time: Time) {
        if let Some(variable) = variable {
            self.writes.entry(variable).or_default().push(time);
        }
    }
}
