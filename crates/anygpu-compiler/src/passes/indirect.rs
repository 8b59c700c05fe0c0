//! Indirect launches on a GPU, whose driver takes a grid's size only from the host.
//!
//! A row of workgroups is started, and each runs those of the real grid in turn, a row's length
//! apart. This pass comes last and leaves the body as it is. Each turn is then one workgroup of a
//! direct launch, so what the other passes have proved still holds: the body zeroes its workgroup
//! memory and initialises its private variables itself.

use super::dead_code;
use crate::Target;
use crate::ir::{
    Address, BinaryOp, Builder, Builtin, Function, Math, Memory, Number, Op, Space, Type, Value,
};

/// Makes `function` run the grid whose size is in a further argument, at `position`.
///
/// In the result, the built-in values are those of the row that is started.
pub(crate) fn run(function: Function, target: Target, position: usize) -> Function {
    // A turn must not overwrite what the last one is still reading, and lanes that returned early
    // must be back among the others.
    let mut memories = function.accessed_memories().into_iter();
    let needs_barrier = function.has_subgroup_operations()
        || memories.any(|memory| function.memory(memory).space == Space::Workgroup);
    let inputs: Vec<_> = function.values().filter(|&it| function.op(it).is_leaf()).collect();

    let (mut builder, body) = Builder::around(function);
    let counts = load_counts(&mut builder, position);
    let total = total(&mut builder, target, counts);
    let [first, row] = [Builtin::GroupId(0), Builtin::GroupCount(0)]
        .map(|builtin| builder.define(Type::I32, Op::Builtin(builtin)));

    let (label, carried) = builder.begin_loop(vec![first]);
    let number = carried[0];
    let is_in_grid = builder.binary(BinaryOp::ULt, number, total);
    builder.begin_if(is_in_grid);
    builder.begin_otherwise();
    builder.exit(label, Vec::new());
    builder.end();

    let id = group_id(&mut builder, number, counts);
    let real = |input| match *builder.function().op(input) {
        Op::Builtin(Builtin::GroupId(axis)) => Some((input, id[axis])),
        Op::Builtin(Builtin::GroupCount(axis)) => Some((input, counts[axis])),
        _ => None,
    };
    builder.redefine(inputs.into_iter().filter_map(real).collect());
    builder.append(body);
    if needs_barrier {
        builder.barrier();
    }

    // It stops at the total, since a whole row further on may be past 2^32.
    let left = builder.binary(BinaryOp::Sub, total, number);
    let step = builder.binary(BinaryOp::UMin, left, row);
    let next = builder.binary(BinaryOp::Add, number, step);
    builder.repeat(vec![next]);
    builder.end();

    let mut function = builder.finish();
    dead_code::remove(&mut function);
    function
}

fn load_counts(builder: &mut Builder, position: usize) -> [Value; 3] {
    let space = Space::Argument { position, writable: false };
    let memory = builder.add_memory(Memory { name: "grid".into(), space, size: 12, alignment: 4 });
    [0, 4, 8].map(|offset| builder.define(Type::I32, Op::Load(Address::of(memory).plus(offset))))
}

/// How many workgroups run: none if there are 2^32 or more, or over 2^32 invocations on an axis.
fn total(builder: &mut Builder, target: Target, counts: [Value; 3]) -> Value {
    let size = builder.function().workgroup_size;
    let math = Math::new(builder, target);
    let counts = counts.map(|count| math.number(count));
    let [x, y, z] = [0, 1, 2].map(|axis| match u32::try_from((1 << 32) / u64::from(size[axis])) {
        Ok(most) => counts[axis].gt(most).select(0, counts[axis]),
        Err(_) => counts[axis],
    });
    product_or_zero(product_or_zero(x, y), z).value()
}

fn product_or_zero<'m>(a: Number<'m>, b: Number<'m>) -> Number<'m> {
    let (low, high) = (a.resize(Type::I64, false) * b.resize(Type::I64, false)).halves();
    high.eq(0).select(low, 0)
}

/// The id of the workgroup with this `number`, which is below the product of `counts`.
fn group_id(builder: &mut Builder, number: Value, [width, height, _]: [Value; 3]) -> [Value; 3] {
    let mut divide = |dividend, divisor| {
        [BinaryOp::UDiv, BinaryOp::URem].map(|op| builder.binary(op, dividend, divisor))
    };
    let [rows, x] = divide(number, width);
    let [z, y] = divide(rows, height);
    [x, y, z]
}
