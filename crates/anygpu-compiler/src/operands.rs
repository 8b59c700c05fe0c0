//! The expressions that one of naga's expressions or statements refers to, for code that copies it.

use naga::{AtomicFunction, Expression, GatherMode, Handle, Statement};
use smallvec::SmallVec;

/// Handles that may be replaced.
pub type Operands<'a> = SmallVec<[&'a mut Handle<Expression>; 4]>;

/// `None` for an expression that no kernel has.
pub fn of_expression(expression: &mut Expression) -> Option<Operands<'_>> {
    use Expression as E;
    Some(match expression {
        E::Literal(_)
        | E::Constant(_)
        | E::Override(_)
        | E::ZeroValue(_)
        | E::FunctionArgument(_)
        | E::GlobalVariable(_)
        | E::LocalVariable(_)
        | E::CallResult(_)
        | E::AtomicResult { .. }
        | E::WorkGroupUniformLoadResult { .. }
        | E::SubgroupBallotResult
        | E::SubgroupOperationResult { .. } => Operands::new(),
        E::AccessIndex { base: only, .. }
        | E::Splat { value: only, .. }
        | E::Swizzle { vector: only, .. }
        | E::Load { pointer: only }
        | E::Unary { expr: only, .. }
        | E::Relational { argument: only, .. }
        | E::As { expr: only, .. }
        | E::Bitcast { expr: only, .. }
        | E::ArrayLength(only) => Operands::from_iter([only]),
        E::Access { base, index } => Operands::from_iter([base, index]),
        E::Binary { left, right, .. } => Operands::from_iter([left, right]),
        E::Select { condition, accept, reject } => Operands::from_iter([condition, accept, reject]),
        E::Compose { components, .. } => components.iter_mut().collect(),
        E::Math { arg, arg1, arg2, arg3, .. } => {
            [arg].into_iter().chain(arg1).chain(arg2).chain(arg3).collect()
        }
        _ => return None,
    })
}

/// For a statement that is not a call and holds no block. Its result, if any, is included.
pub fn of_statement(statement: &mut Statement) -> Option<Operands<'_>> {
    use Statement as S;
    Some(match statement {
        S::Break | S::Continue | S::ControlBarrier(_) | S::MemoryBarrier(_) => Operands::new(),
        S::Return { value } => value.iter_mut().collect(),
        S::Store { pointer, value } => Operands::from_iter([pointer, value]),
        S::Atomic { pointer, fun, value, result } => {
            let compare = match fun {
                AtomicFunction::Exchange { compare } => compare.as_mut(),
                _ => None,
            };
            [pointer, value].into_iter().chain(compare).chain(result).collect()
        }
        S::WorkGroupUniformLoad { pointer, result } => Operands::from_iter([pointer, result]),
        S::SubgroupBallot { predicate, result } => predicate.iter_mut().chain([result]).collect(),
        S::SubgroupCollectiveOperation { argument, result, .. }
        | S::SubgroupBallotFindBit { argument, result, .. } => {
            Operands::from_iter([argument, result])
        }
        S::SubgroupGather { mode, argument, result } => {
            let lane = match mode {
                GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => None,
                GatherMode::Broadcast(lane)
                | GatherMode::Shuffle(lane)
                | GatherMode::ShuffleDown(lane)
                | GatherMode::ShuffleUp(lane)
                | GatherMode::ShuffleXor(lane)
                | GatherMode::QuadBroadcast(lane) => Some(lane),
            };
            lane.into_iter().chain([argument, result]).collect()
        }
        _ => return None,
    })
}
