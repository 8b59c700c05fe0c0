//! Fuses a float product into the one sum or difference that uses it, as WGSL allows.

use rustc_hash::FxHashSet;

use crate::ir::{BinaryOp, Builder, Function, Op, UnaryOp, Value};

/// The products that are used once.
pub(super) fn plan(function: &Function) -> FxHashSet<Value> {
    let uses = function.use_counts();
    let is_product = |value| matches!(function.op(value), Op::Binary(BinaryOp::FMul, ..));
    function.values().filter(|&value| is_product(value) && uses[value.index()] == 1).collect()
}

/// `op` as a fused operation on `new` values, if it uses one of `products`.
pub(super) fn fuse(
    function: &Function,
    op: &Op,
    products: &FxHashSet<Value>,
    new: impl Fn(Value) -> Value,
    builder: &mut Builder,
) -> Option<Op> {
    let Op::Binary(kind @ (BinaryOp::FAdd | BinaryOp::FSub), left, right) = *op else {
        return None;
    };
    let factors = |value| match *function.op(value) {
        Op::Binary(_, a, b) if products.contains(&value) => Some((new(a), new(b))),
        _ => None,
    };
    let mut signed = |value| match kind {
        BinaryOp::FSub => builder.unary(UnaryOp::FNeg, value),
        _ => value,
    };
    match (factors(left), factors(right)) {
        (_, Some((a, b))) => Some(Op::MulAdd(signed(a), b, new(left))),
        (Some((a, b)), None) => Some(Op::MulAdd(a, b, signed(new(right)))),
        (None, None) => None,
    }
}
