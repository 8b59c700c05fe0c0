//! Loads and stores of scalars in a row, which may start and end anywhere in a word.

use anygpu_compiler::build::{Builder, Value};
use naga::BinaryOperator::{Add, And, ExclusiveOr, InclusiveOr, NotEqual, ShiftLeft, ShiftRight};
use naga::{AtomicFunction, BinaryOperator, Expression, Scalar, Statement, TypeInner, VectorSize};

use super::element::WORD_BYTES;
use super::memory::{FlatMemory, with};

impl FlatMemory {
    pub(super) fn load_scalars(
        self,
        new: &mut Builder<'_>,
        address: Value,
        scalar: Scalar,
        count: u32,
    ) -> Vec<Value> {
        let bytes = u32::from(scalar.width) * count;
        let len = bytes.div_ceil(self.element.scalar.width.into());
        let mut elements: Vec<_> = (0..len).map(|later| self.read(new, address, later)).collect();
        if !self.is_whole(scalar, count) {
            // This is one of those words again, unless the bytes reach into a further one.
            let last_byte = with(new, address, Add, bytes - 1);
            elements.push(self.read(new, last_byte, 0));
            let shift = Shift::at(new, address);
            elements = elements.windows(2).map(|it| shift.down(new, it[0], it[1])).collect();
        }
        let mut scalars = reinterpret(new, &elements, self.element.scalar, scalar);
        scalars.truncate(count as usize);
        scalars
    }

    pub(super) fn store_scalars(
        self,
        new: &mut Builder<'_>,
        address: Value,
        scalar: Scalar,
        scalars: &[Value],
    ) {
        let (elements, count) =
            (reinterpret(new, scalars, scalar, self.element.scalar), scalars.len() as u32);
        if !self.is_whole(scalar, count) {
            return self.store_bytes(new, address, &elements, u32::from(scalar.width) * count);
        }
        for (later, element) in (0..).zip(elements) {
            let pointer = self.pointer(new, address, later);
            new.store(pointer, element);
        }
    }

    /// Stores the first `bytes` of `words`, and leaves the bytes on either side of them alone.
    fn store_bytes(self, new: &mut Builder<'_>, address: Value, words: &[Value], bytes: u32) {
        let mask_of =
            |index: u32| u32::MAX >> (8 * ((index + 1) * WORD_BYTES).saturating_sub(bytes));
        let nothing = (new.u32(0), 0);
        let masked = words.iter().copied().zip((0..).map(mask_of));
        let padded: Vec<_> = [nothing].into_iter().chain(masked).chain([nothing]).collect();
        let shift = Shift::at(new, address);
        for (later, &[(low, low_mask), (high, high_mask)]) in (0..).zip(padded.array_windows()) {
            let (pointer, word) = (self.pointer(new, address, later), shift.up(new, low, high));
            if low_mask & high_mask == u32::MAX {
                new.store(pointer, word);
            } else {
                let [low, high] = [low_mask, high_mask].map(|mask| new.u32(mask));
                let mask = shift.up(new, low, high);
                merge(new, pointer, word, mask);
            }
        }
    }
}

/// Overwrites the bits of an atomic word that are in `mask`. No bit that has its new value already
/// changes meanwhile, so many invocations may store the same value at once.
fn merge(new: &mut Builder<'_>, pointer: Value, word: Value, mask: Value) {
    let has_bits = with(new, mask, NotEqual, 0);
    new.if_then(has_bits, |new| {
        let others = with(new, mask, ExclusiveOr, u32::MAX);
        let (kept, set) = (new.binary(word, InclusiveOr, others), new.binary(word, And, mask));
        for (fun, value) in [(AtomicFunction::And, kept), (AtomicFunction::InclusiveOr, set)] {
            new.push(Statement::Atomic { pointer, fun, value, result: None });
        }
    });
}

/// How far into a word an address is, in bits.
#[derive(Clone, Copy)]
struct Shift(Value);

impl Shift {
    fn at(new: &mut Builder<'_>, address: Value) -> Self {
        let bytes = with(new, address, And, WORD_BYTES - 1);
        Self(with(new, bytes, ShiftLeft, 3))
    }

    /// The low word of the pair, shifted down.
    fn down(self, new: &mut Builder<'_>, low: Value, high: Value) -> Value {
        self.funnel(new, (low, ShiftRight), (high, ShiftLeft))
    }

    /// The high word of the pair, shifted up.
    fn up(self, new: &mut Builder<'_>, low: Value, high: Value) -> Value {
        self.funnel(new, (high, ShiftLeft), (low, ShiftRight))
    }

    fn funnel(
        self,
        new: &mut Builder<'_>,
        (word, forth): (Value, BinaryOperator),
        (neighbour, back): (Value, BinaryOperator),
    ) -> Value {
        let shifted = new.binary(word, forth, self.0);
        // This takes two steps, since a shift by all 32 bits is not defined.
        let (first, rest) = (with(new, neighbour, back, 1), with(new, self.0, ExclusiveOr, 31));
        let entering = new.binary(first, back, rest);
        new.binary(shifted, InclusiveOr, entering)
    }
}

/// The same bits as scalars of another type, which is as wide, or twice or half as wide. The bits
/// that an odd number of narrow ones leaves over are arbitrary.
fn reinterpret(new: &mut Builder<'_>, values: &[Value], from: Scalar, to: Scalar) -> Vec<Value> {
    if from == to {
        return values.to_vec();
    }
    let pair_of = |scalar: Scalar| scalar.to_inner_vector(VectorSize::Bi);
    let mut results = Vec::new();
    for group in values.chunks(to.width.div_ceil(from.width).into()) {
        if from.width < to.width {
            let (ty, components) =
                (new.unnamed_type(pair_of(from)), vec![group[0], group[group.len() - 1]]);
            let pair = new.emit(Expression::Compose { ty, components });
            results.push(new.bitcast(pair, TypeInner::Scalar(to)));
        } else if from.width > to.width {
            let pair = new.bitcast(group[0], pair_of(to));
            results.extend([0, 1].map(|index| new.member(pair, index)));
        } else {
            results.push(new.bitcast(group[0], TypeInner::Scalar(to)));
        }
    }
    results
}
