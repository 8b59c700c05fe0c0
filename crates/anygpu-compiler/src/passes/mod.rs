//! Optimisation that every code generator shares.
//!
//! Folding, sharing, hoisting and proving indices in bounds happen in the [`Builder`]. What needs
//! a view of the whole function is planned here, and applied while copying it through a new one.
//!
//! [`Builder`]: crate::ir::Builder

mod contract;
mod converge;
mod dead_code;
mod promote;
mod rewrite;
mod unroll;

use crate::Target;
use crate::ir::Function;
pub(crate) use promote::MOST_PROMOTED_BYTES;
use rewrite::{Plan, rewrite};

/// Each round unrolls innermost loops, which may let the next promote arrays and unroll further.
const MOST_ROUNDS: usize = 4;

pub(crate) fn run(function: Function, target: Target) -> Function {
    let function = optimise(function);
    if target != Target::Simd && function.has_subgroup_operations() {
        return optimise(converge::name_members(&function, target));
    }
    function
}

fn optimise(mut function: Function) -> Function {
    let apply = |function: &Function, plan| {
        let mut improved = rewrite(function, plan);
        dead_code::remove(&mut improved);
        debug_assert_eq!(improved.verify().map_err(|broken| broken.to_string()), Ok(()));
        improved
    };
    let mut growth = unroll::MOST_GROWTH;
    for round in 0..=MOST_ROUNDS {
        let promoted = promote::plan(&function);
        let unrolled =
            if round < MOST_ROUNDS { unroll::plan(&function, &mut growth) } else { <_>::default() };
        if round > 0 && promoted.is_empty() && unrolled.is_empty() {
            break;
        }
        function = apply(&function, Plan { promoted, unrolled, ..Plan::default() });
    }
    apply(&function, Plan { fused: contract::plan(&function), ..Plan::default() })
}
