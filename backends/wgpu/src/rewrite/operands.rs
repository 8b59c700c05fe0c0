//! The expressions that an expression or statement refers to.

use anygpu_hal::Result;
use naga::{AtomicFunction, Expression, GatherMode, Handle, Statement};

use crate::Few;
use crate::device::unsupported;

type Operands<'a> = Few<&'a mut Handle<Expression>>;

pub(super) fn of_expression(expression: &mut Expression) -> Result<Operands<'_>> {
    use Expression as E;
    Ok(match expression {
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
        | E::SubgroupOperationResult { .. } => Few::new(),
        E::AccessIndex { base: only, .. }
        | E::Splat { value: only, .. }
        | E::Swizzle { vector: only, .. }
        | E::Load { pointer: only }
        | E::Unary { expr: only, .. }
        | E::Relational { argument: only, .. }
        | E::As { expr: only, .. }
        | E::Bitcast { expr: only, .. }
        | E::ArrayLength(only) => Few::from_iter([only]),
        E::Access { base, index } => Few::from_iter([base, index]),
        E::Binary { left, right, .. } => Few::from_iter([left, right]),
        E::Select { condition, accept, reject } => Few::from_iter([condition, accept, reject]),
        E::Compose { components, .. } => components.iter_mut().collect(),
        E::Math { arg, arg1, arg2, arg3, .. } => {
            [arg].into_iter().chain(arg1).chain(arg2).chain(arg3).collect()
        }
        other => return Err(unsupported(format!("the expression {other:?}"))),
    })
}

/// For a statement that is not a call and holds no block. Its result, if any, is included.
pub(super) fn of_statement(statement: &mut Statement) -> Result<Operands<'_>> {
    use Statement as S;
    Ok(match statement {
        S::Break | S::Continue | S::ControlBarrier(_) | S::MemoryBarrier(_) => Few::new(),
        S::Return { value } => value.iter_mut().collect(),
        S::Store { pointer, value } => Few::from_iter([pointer, value]),
        S::Atomic { pointer, fun, value, result } => {
            let compare = match fun {
                AtomicFunction::Exchange { compare } => compare.as_mut(),
                _ => None,
            };
            [pointer, value].into_iter().chain(compare).chain(result).collect()
        }
        S::WorkGroupUniformLoad { pointer, result } => Few::from_iter([pointer, result]),
        S::SubgroupBallot { predicate, result } => predicate.iter_mut().chain([result]).collect(),
        S::SubgroupCollectiveOperation { argument, result, .. }
        | S::SubgroupBallotFindBit { argument, result, .. } => Few::from_iter([argument, result]),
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
        other => return Err(unsupported(format!("the statement {other:?}"))),
    })
}
