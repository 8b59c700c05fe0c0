//! Builds one function's graph, by the rules of WGSL's section on uniformity.

use std::collections::BTreeSet;

use naga::{
    AddressSpace, Barrier, Block, Expression, Function, Handle, Module, Span, Statement,
    StorageAccess, TypeInner,
};

use super::Summary;
use super::graph::{Cause, Graph, Node, Origin};
use crate::front::walk::{blocks, operands, root};

/// What is known at a point that control can reach.
#[derive(Clone)]
struct State {
    control: Node,
    /// The contents of each local, then of what each argument points at.
    variables: Vec<Node>,
}

/// The states in which control leaves some code, by each way out.
#[derive(Default)]
struct Exits {
    next: Option<State>,
    breaks: Option<State>,
    continues: Option<State>,
    returns: bool,
}

/// The variable behind a pointer.
enum Root {
    /// An index into [`State::variables`], and whether the pointer is to all of it.
    Tracked {
        variable: usize,
        whole: bool,
    },
    ReadOnly,
    Shared,
}

struct Walk<'a> {
    module: &'a Module,
    summaries: &'a [Summary],
    function: &'a Function,
    graph: Graph,
    /// By expression. For a pointer, it is the address that may or may not be uniform.
    values: Vec<Option<Node>>,
    required: Vec<(Node, Span)>,
    returned: Node,
    /// What each argument points at when the function returns.
    written: Vec<Node>,
}

pub(super) fn summarise(
    module: &Module,
    summaries: &[Summary],
    function: &Function,
    origin_of_argument: impl Fn(usize) -> Origin,
) -> Summary {
    let mut graph = Graph::default();
    let control = graph.origin(Origin::Call);
    let positions = 0..function.arguments.len();
    let mut variables = vec![control; function.local_variables.len()];
    variables.extend(positions.clone().map(|position| graph.origin(Origin::Pointee(position))));
    let values = function.expressions.iter().map(|(_, expression)| match *expression {
        Expression::FunctionArgument(position) => {
            Some(graph.origin(origin_of_argument(position as usize)))
        }
        _ => None,
    });
    let values = values.collect();
    let (returned, written) = (graph.join([]), positions.map(|_| graph.join([])).collect());
    let mut walk = Walk {
        module,
        summaries,
        function,
        graph,
        values,
        required: Vec::new(),
        returned,
        written,
    };
    if let Some(end) = walk.block(&function.body, State { control, variables }).next {
        walk.leave(&end);
    }

    let origins = |node| walk.graph.origins(&[(node, ())]).into_iter().map(|(it, ())| it).collect();
    let pointers = walk.written.iter().enumerate().filter(|&(at, _)| walk.points_at_local(at));
    Summary {
        required: walk.graph.origins(&walk.required),
        returned: origins(walk.returned),
        written: pointers.map(|(position, &node)| (position, origins(node))).collect(),
    }
}

impl Walk<'_> {
    fn block(&mut self, block: &Block, state: State) -> Exits {
        let mut exits = Exits { next: Some(state), ..Exits::default() };
        for (statement, &span) in block.span_iter() {
            let Some(state) = exits.next.take() else { break };
            let more = self.statement(statement, span, state);
            exits = self.either(exits, more);
        }
        exits
    }

    fn statement(&mut self, statement: &Statement, span: Span, mut state: State) -> Exits {
        match *statement {
            Statement::Block(ref body) => return self.block(body, state),
            Statement::If { condition, ref accept, ref reject } => {
                let exits = self.branches(condition, [accept, reject], &state);
                return reconverge(exits, state.control);
            }
            Statement::Switch { selector, ref cases } => {
                let bodies = cases.iter().filter(|case| !case.fall_through).map(|case| &case.body);
                let mut exits = self.branches(selector, bodies, &state);
                exits.next = self.merge(exits.next, exits.breaks.take());
                return reconverge(exits, state.control);
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                return self.repeat(body, continuing, break_if, &state);
            }
            Statement::Break => return Exits { breaks: Some(state), ..Exits::default() },
            Statement::Continue => return Exits { continues: Some(state), ..Exits::default() },
            Statement::Return { value } => {
                let value = self.depending_on(value, &state);
                self.graph.add_need(self.returned, value);
                self.leave(&state);
                return Exits { returns: true, ..Exits::default() };
            }
            Statement::Emit(ref range) => range.clone().for_each(|it| self.evaluate(it, &state)),
            Statement::Store { pointer, value } => {
                let value = self.depending_on([pointer, value], &state);
                self.write(pointer, value, &mut state);
            }
            Statement::Call { function, ref arguments, result } => {
                self.call(&self.summaries[function.index()], arguments, result, &mut state);
            }
            // A subgroup's barrier needs only its own subgroup to agree.
            Statement::ControlBarrier(Barrier::SUB_GROUP) => {}
            Statement::ControlBarrier(_) => self.required.push((state.control, span)),
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let address = self.depending_on([pointer], &state);
                self.required.push((address, span));
                self.values[result.index()] = Some(state.control);
            }
            Statement::Atomic { result: Some(result), .. }
            | Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. } => {
                let cause = Cause { span, what: "its result differs between invocations" };
                self.values[result.index()] = Some(self.graph.origin(Origin::Varying(cause)));
            }
            _ => {}
        }
        Exits { next: Some(state), ..Exits::default() }
    }

    fn branches<'b>(
        &mut self,
        condition: Handle<Expression>,
        arms: impl IntoIterator<Item = &'b Block>,
        before: &State,
    ) -> Exits {
        let control = self.depending_on([condition], before);
        arms.into_iter().fold(Exits::default(), |all, arm| {
            let exits = self.block(arm, State { control, variables: before.variables.clone() });
            self.either(all, exits)
        })
    }

    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Handle<Expression>>,
        before: &State,
    ) -> Exits {
        let mut changing = BTreeSet::new();
        [body, continuing].into_iter().for_each(|block| self.find_written(block, &mut changing));
        let mut top = State { control: self.graph.join([before.control]), ..before.clone() };
        for &variable in &changing {
            top.variables[variable] = self.graph.join([before.variables[variable]]);
        }
        let Exits { next, mut breaks, continues, returns } = self.block(body, top.clone());
        let tail = self.merge(next, continues);
        if let Some(mut bottom) = tail.and_then(|state| self.block(continuing, state).next) {
            if break_if.is_some() {
                bottom.control = self.depending_on(break_if, &bottom);
                breaks = self.merge(breaks, Some(bottom.clone()));
            }
            self.graph.add_need(top.control, bottom.control);
            for variable in changing {
                self.graph.add_need(top.variables[variable], bottom.variables[variable]);
            }
        }
        reconverge(Exits { next: breaks, returns, ..Exits::default() }, before.control)
    }

    fn find_written(&self, block: &Block, variables: &mut BTreeSet<usize>) {
        for statement in block {
            let pointers = match statement {
                Statement::Store { pointer, .. } => std::slice::from_ref(pointer),
                Statement::Call { arguments, .. } => arguments,
                _ => &[],
            };
            for &pointer in pointers {
                if let Root::Tracked { variable, .. } = self.root(pointer) {
                    variables.insert(variable);
                }
            }
            blocks(statement).into_iter().for_each(|inner| self.find_written(inner, variables));
        }
    }

    fn call(
        &mut self,
        callee: &Summary,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        state: &mut State,
    ) {
        let before = state.clone();
        let here = |walk: &mut Self, origins: &[Origin]| {
            let nodes = origins.iter().map(|&origin| match origin {
                Origin::Call => before.control,
                Origin::Argument(position) => walk.depending_on([arguments[position]], &before),
                Origin::Pointee(position) => walk.read(arguments[position], &before),
                Origin::Varying(_) => walk.graph.origin(origin),
            });
            let nodes: Vec<_> = nodes.chain([before.control]).collect();
            walk.graph.join(nodes)
        };
        for &(origin, barrier) in &callee.required {
            let node = here(self, &[origin]);
            self.required.push((node, barrier));
        }
        if let Some(result) = result {
            self.values[result.index()] = Some(here(self, &callee.returned));
        }
        for (position, origins) in &callee.written {
            // An alias that the callee never touches is allowed, and must not hide a write.
            let mut contents = here(self, origins);
            if let Root::Tracked { variable, .. } = self.root(arguments[*position])
                && state.variables[variable] != before.variables[variable]
            {
                contents = self.graph.join([contents, state.variables[variable]]);
            }
            self.write(arguments[*position], contents, state);
        }
    }

    fn leave(&mut self, state: &State) {
        let pointees = &state.variables[self.function.local_variables.len()..];
        for (&written, &contents) in self.written.iter().zip(pointees) {
            self.graph.add_need(written, contents);
        }
    }

    fn evaluate(&mut self, handle: Handle<Expression>, state: &State) {
        let node = match self.function.expressions[handle] {
            Expression::Load { pointer } => self.read(pointer, state),
            ref expression => self.depending_on(operands(expression), state),
        };
        self.values[handle.index()] = Some(node);
    }

    /// A node for something computed here from `expressions`.
    fn depending_on(
        &mut self,
        expressions: impl IntoIterator<Item = Handle<Expression>>,
        state: &State,
    ) -> Node {
        let values = expressions.into_iter().filter_map(|it| self.values[it.index()]);
        self.graph.join(values.chain([state.control]))
    }

    fn read(&mut self, pointer: Handle<Expression>, state: &State) -> Node {
        let address = self.depending_on([pointer], state);
        match self.root(pointer) {
            Root::Tracked { variable, .. } => self.graph.join([address, state.variables[variable]]),
            Root::ReadOnly => address,
            Root::Shared => self.graph.origin(Origin::Varying(Cause {
                span: self.function.expressions.get_span(pointer),
                what: "it reads a module-scope variable that can change",
            })),
        }
    }

    fn write(&mut self, pointer: Handle<Expression>, value: Node, state: &mut State) {
        if let Root::Tracked { variable, whole } = self.root(pointer) {
            let kept = (!whole).then_some(state.variables[variable]);
            let address = self.values[pointer.index()];
            state.variables[variable] =
                self.graph.join([Some(value), kept, address].into_iter().flatten());
        }
    }

    fn root(&self, pointer: Handle<Expression>) -> Root {
        let root = root(self.function, pointer);
        let tracked = |variable| Root::Tracked { variable, whole: root == pointer };
        match self.function.expressions[root] {
            Expression::LocalVariable(local) => tracked(local.index()),
            Expression::FunctionArgument(position) if self.points_at_local(position as usize) => {
                tracked(self.function.local_variables.len() + position as usize)
            }
            Expression::GlobalVariable(global) => {
                match self.module.global_variables[global].space {
                    AddressSpace::Uniform | AddressSpace::Immediate => Root::ReadOnly,
                    AddressSpace::Storage { access: StorageAccess::LOAD } => Root::ReadOnly,
                    _ => Root::Shared,
                }
            }
            _ => Root::Shared,
        }
    }

    fn points_at_local(&self, argument: usize) -> bool {
        let ty = &self.module.types[self.function.arguments[argument].ty].inner;
        matches!(ty, TypeInner::Pointer { space: AddressSpace::Function, .. })
    }

    /// The ways out of code that does one thing or the other.
    fn either(&mut self, a: Exits, b: Exits) -> Exits {
        Exits {
            next: self.merge(a.next, b.next),
            breaks: self.merge(a.breaks, b.breaks),
            continues: self.merge(a.continues, b.continues),
            returns: a.returns || b.returns,
        }
    }

    fn merge(&mut self, a: Option<State>, b: Option<State>) -> Option<State> {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        let controls = [(&mut a.control, b.control)];
        for (mine, other) in a.variables.iter_mut().zip(b.variables).chain(controls) {
            *mine = self.graph.both(*mine, other);
        }
        Some(a)
    }
}

/// Invocations meet again after a statement only if none can have jumped further.
fn reconverge(mut exits: Exits, before: Node) -> Exits {
    if let Exits { next: Some(state), breaks: None, continues: None, returns: false } = &mut exits {
        state.control = before;
    }
    exits
}
