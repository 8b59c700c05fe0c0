//! Words that each lane has side by side, as in a vector or a struct.
//!
//! Moved one at a time, each costs a gather. Instead every lane's words move as one short vector,
//! and those are transposed.

use anygpu_compiler::ir::{Access, Address, Bound, Function, Inst, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const WORD: u32 = 4;

/// How the lanes' addresses lie, where they are neither one word nor consecutive words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spacing {
    /// Two words apart.
    Pairs,
    /// Some other constant apart.
    Even,
    Scattered,
}

/// Loads or stores that are made together.
pub(crate) struct Record<'a> {
    pub(crate) stores: bool,
    /// Two or four. The first is always accessed, and a load may leave out any other.
    pub(crate) words: Vec<Option<Access<'a>>>,
    /// Where the first word is.
    pub(crate) address: &'a Address,
    /// How many elements of a runtime-sized array the words reach beyond that one's.
    pub(crate) reach: u32,
    /// The sums that its indices need, in order, and that are not yet computed where it is loaded.
    pub(crate) early: Vec<Value>,
}

/// The records of one region.
#[derive(Default)]
pub(crate) struct Records<'a> {
    whole: FxHashMap<usize, Record<'a>>,
    absorbed: FxHashSet<usize>,
}

impl<'a> Records<'a> {
    pub(crate) fn of(
        function: &'a Function,
        insts: &'a [Inst],
        mut spacing: impl FnMut(&Address) -> Option<Spacing>,
    ) -> Self {
        let is_word = |it: &&Access<'_>| {
            matches!(function.ty(it.value), Type::I32 | Type::F32)
                && function.memory(it.address.memory).space != Space::Private
        };
        let defined_at = insts.iter().enumerate().filter_map(|(position, inst)| match inst {
            Inst::Define(value) if matches!(function.op(*value), Op::Binary(..)) => {
                Some((*value, position))
            }
            _ => None,
        });
        let (defined_at, mut found): (FxHashMap<_, _>, _) = (defined_at.collect(), Self::default());
        for run in function.runs(insts) {
            let words = run.accesses.iter().filter(is_word);
            let mut lowest_first: Vec<_> =
                words.map(|it| (function.anchored(it.address), *it)).collect();
            let mut free: FxHashMap<_, _> = lowest_first.iter().cloned().collect();
            lowest_first.sort_by_key(|((_, bytes), _)| *bytes);
            for (place, _) in lowest_first {
                let Some(first) = free.get(&place) else { continue };
                let Some(spacing) = spacing(first.address) else { continue };
                let count = if spacing == Spacing::Pairs { 2 } else { 4 };
                let places = (0..count).map(|at| (place.0.clone(), place.1 + i64::from(at * WORD)));
                let words = places.clone().map(|it| free.get(&it).copied()).collect();
                if let Some(record) = Record::new(function, run.stores, words, spacing) {
                    places.for_each(|it| _ = free.remove(&it));
                    found.add(function, record, &defined_at);
                }
            }
        }
        found
    }

    /// The record that is moved in place of the instruction at `position`.
    pub(crate) fn at(&self, position: usize) -> Option<&Record<'a>> {
        self.whole.get(&position)
    }

    pub(crate) fn absorbs(&self, position: usize) -> bool {
        self.absorbed.contains(&position)
    }

    fn add(
        &mut self,
        function: &Function,
        mut record: Record<'a>,
        defined_at: &FxHashMap<Value, usize>,
    ) {
        let positions = record.accesses().map(|it| it.position);
        self.absorbed.extend(positions.clone());
        let Some(position) = (if record.stores { positions.max() } else { positions.min() }) else {
            return;
        };
        let is_later = |value: &Value| defined_at.get(value).is_some_and(|&at| at > position);
        let mut wanted: Vec<_> = record.accesses().flat_map(|it| it.address.operands()).collect();
        while let Some(value) = wanted.pop() {
            if is_later(&value) && !record.early.contains(&value) {
                record.early.push(value);
                wanted.extend(function.op(value).operands());
            }
        }
        record.early.sort_unstable_by_key(|value| defined_at[value]);
        self.whole.insert(position, record);
    }
}

impl<'a> Record<'a> {
    /// `None` unless it is both safe and worthwhile to move all the `words`.
    fn new(
        function: &Function,
        stores: bool,
        words: Vec<Option<Access<'a>>>,
        spacing: Spacing,
    ) -> Option<Self> {
        let (address, accessed) = (words[0]?.address, words.iter().flatten().count());
        let reach = reach(function, address, WORD * words.len() as u32)?;
        let is_worthwhile = match spacing {
            _ if stores => accessed == words.len(),
            Spacing::Pairs => true,
            Spacing::Even => accessed > 1,
            // An array's last elements may be gathered often, and must not seem out of bounds.
            Spacing::Scattered => accessed > 1 && (reach == 0 || words.last()?.is_some()),
        };
        is_worthwhile.then_some(Self { stores, words, address, reach, early: Vec::new() })
    }

    pub(crate) fn accesses(&self) -> impl Iterator<Item = &Access<'a>> + Clone {
        self.words.iter().flatten()
    }
}

/// How many further elements `bytes` at `address` may touch, or `None` if they may pass the end of a
/// memory of fixed size.
fn reach(function: &Function, address: &Address, bytes: u32) -> Option<u32> {
    let (mut last_byte, mut element_bytes) =
        (u64::from(address.offset) + u64::from(bytes - 1), None);
    for index in &address.indices {
        match index.bound {
            Bound::Checked(_) => element_bytes = Some(u64::from(index.stride)),
            Bound::Clamped(last) | Bound::Proven(last) => {
                last_byte += u64::from(last) * u64::from(index.stride);
            }
        }
    }
    match last_byte.checked_sub(function.memory(address.memory).size.into()) {
        Some(into_array) => into_array.checked_div(element_bytes?)?.try_into().ok(),
        None => Some(0),
    }
}
