//! Moves neighbouring halves as one word. A SIMD target can transpose words, but must gather halves.

use crate::ir::{Address, BinaryOp, Builder, Function, Inst, Op, Space, Type, UnaryOp, Value};

/// The word of an argument that the half at `address` is in, if it is the same word at every index.
/// The argument may have any alignment, since the CPU backend asks that only of atomics.
fn word_around(function: &Function, address: &Address) -> Option<Address> {
    let memory = function.memory(address.memory);
    let mut sizes = address.indices.iter().map(|it| it.stride).chain([memory.size]);
    let suits = matches!(memory.space, Space::Argument { .. }) && !address.indices.is_empty();
    (suits && sizes.all(|it| it.is_multiple_of(4)))
        .then(|| Address { offset: address.offset & !3, ..address.clone() })
}

/// The half at `address`, by way of its word.
pub(super) fn load(builder: &mut Builder, address: &Address) -> Option<Value> {
    let word = builder.define(Type::I32, Op::Load(word_around(builder.function(), address)?));
    let (op, by) = if address.offset.is_multiple_of(4) {
        (BinaryOp::And, 0xffff)
    } else {
        (BinaryOp::UShr, 16)
    };
    let by = builder.int(by);
    let bits = builder.binary(op, word, by);
    Some(builder.unary(UnaryOp::FromBits(Type::F16), bits))
}

/// The word that the first two of `insts` store between them, and its halves.
pub(super) fn stored_pair<'a>(
    function: &Function,
    insts: &'a [Inst],
) -> Option<(&'a Address, [Value; 2])> {
    let [Inst::Store(address, low), Inst::Store(next, high), ..] = insts else { return None };
    let is_word = function.ty(*low) == Type::F16
        && *next == address.plus(2)
        && word_around(function, address)? == *address;
    is_word.then_some((address, [*low, *high]))
}

pub(super) fn store(builder: &mut Builder, address: Address, halves: [Value; 2]) {
    let ([low, high], by) = (halves.map(|it| builder.unary(UnaryOp::ToBits, it)), builder.int(16));
    let high = builder.binary(BinaryOp::Shl, high, by);
    let word = builder.binary(BinaryOp::Or, low, high);
    builder.store(address, word);
}
