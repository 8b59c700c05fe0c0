//! Fuses a float product into the one sum or difference that uses it, as WGSL allows.

use rustc_hash::FxHashSet;

use crate::ir::{BinaryOp, Builder, Form, Function, Inst, Op, UnaryOp, Value};

/// The products that are used once.
pub(super) fn plan(function: &Function) -> FxHashSet<Value> {
    let mut uses = vec![0_u32; function.values().len()];
    let mut count = |values: &[Value]| values.iter().for_each(|value| uses[value.index()] += 1);
    function.body.walk(&mut |inst| match inst {
        Inst::Define(value) => count(&function.op(*value).operands()),
        Inst::Store(_, value) => count(&[*value]),
        Inst::Construct(construct) => {
            construct.regions().for_each(|region| count(region.jump.arguments()));
            if let Form::Loop { initial, .. } = &construct.form {
                count(initial);
            }
        }
        Inst::Barrier => {}
    });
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
