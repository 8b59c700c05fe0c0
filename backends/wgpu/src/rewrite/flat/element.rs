//! Choosing the element type of a flat binding.

use naga::{ArraySize, GlobalVariable, Handle, Module, Scalar, Span, Type, TypeInner};
use rustc_hash::FxHashSet;

pub(super) const WORD_BYTES: u32 = 4;

/// What a flat binding is an array of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Element {
    pub(super) scalar: Scalar,
    pub(super) is_atomic: bool,
    /// Whether the view starts where an element does.
    pub(super) is_aligned: bool,
}

impl Element {
    pub(crate) fn bytes(self) -> u64 {
        self.scalar.width.into()
    }

    /// The type of the binding.
    pub(crate) fn declare_array(self, module: &mut Module) -> Handle<Type> {
        let mut declare = |inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
        let wrap = if self.is_atomic { TypeInner::Atomic } else { TypeInner::Scalar };
        let (base, stride) = (declare(wrap(self.scalar)), self.scalar.width.into());
        declare(TypeInner::Array { base, size: ArraySize::Dynamic, stride })
    }
}

/// The scalars in a variable, as far as they decide its [`Element`].
#[derive(Clone, Copy)]
pub(crate) struct Contents {
    /// The type of them all, if they have only one.
    only_scalar: Option<Scalar>,
    has_atomics: bool,
    has_halves: bool,
    /// The size of the largest that must be accessed in one piece.
    indivisible_bytes: u32,
}

impl Contents {
    pub(crate) fn of(module: &Module, variable: &GlobalVariable) -> Self {
        let (mut plain, mut atomic) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (vec![variable.ty], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            match &module.types[ty].inner {
                _ if !seen.insert(ty) => {}
                TypeInner::Struct { members, .. } => pending.extend(members.iter().map(|it| it.ty)),
                TypeInner::Array { base, .. } => pending.push(*base),
                TypeInner::Atomic(scalar) => atomic.push(*scalar),
                other => plain.extend(other.scalar()),
            }
        }
        let all = [&plain[..], &atomic[..]].concat();
        let is_volatile = !variable.memory_decorations.is_empty();
        let indivisible = if is_volatile { &all } else { &atomic };
        Self {
            only_scalar: all.first().copied().filter(|first| all.iter().all(|it| it == first)),
            has_atomics: !atomic.is_empty(),
            has_halves: all.iter().any(|it| u32::from(it.width) < WORD_BYTES),
            indivisible_bytes: indivisible.iter().map(|it| it.width.into()).max().unwrap_or(0),
        }
    }

    /// The element for a view at `offset`. There is none if an atomic would lie in two of them.
    pub(crate) fn element(self, offset: u64, is_written: bool) -> Option<Element> {
        if let Some(scalar) = self.only_scalar.filter(|it| offset.is_multiple_of(it.width.into())) {
            return Some(Element { scalar, is_atomic: self.has_atomics, is_aligned: true });
        }
        let is_aligned = offset.is_multiple_of(WORD_BYTES.into());
        // Another invocation may be writing the rest of such a word.
        let writes_parts_of_words = is_written && (self.has_halves || !is_aligned);
        let is_atomic = self.has_atomics || writes_parts_of_words;
        let element = Element { scalar: Scalar::U32, is_atomic, is_aligned };
        (self.indivisible_bytes <= if is_aligned { WORD_BYTES } else { 0 }).then_some(element)
    }
}
