//! Modules with some of their declarations replaced.

use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::loader::File;
use crate::front::syntax::wesl::{self, Fragment};

/// A module as it is written, or as an import with `@set` changes it.
#[derive(Default)]
pub(super) struct Instance<'s> {
    pub(super) file: usize,
    /// What replaces each of some items.
    pub(super) values: FxHashMap<usize, Value<'s>>,
    /// `None` for the module as it is written.
    pub(super) derivation: Option<Derivation>,
}

pub(super) struct Derivation {
    /// The instance for the module as it is written.
    pub(super) base: usize,
    /// The items that the values may change. The others are those of the base, so that a resource or
    /// an override stays one.
    pub(super) changed: FxHashSet<usize>,
    /// The import's first `@set`.
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) struct Value<'s> {
    pub(super) fragment: Fragment<'s>,
    /// The instance whose names it uses.
    pub(super) scope: usize,
}

/// An item of an instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ItemId {
    pub(super) instance: usize,
    pub(super) item: usize,
}

/// The items of `file` that are among `replaced`, or that may depend on one that is.
pub(super) fn changed_by(
    file: &File<'_>,
    replaced: impl Iterator<Item = usize>,
) -> FxHashSet<usize> {
    let (mut users, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::from_iter(replaced));
    let has_generic_wildcard = file.wildcards().any(|import| !import.settings.is_empty());
    for (user, item) in file.unit.items.iter().enumerate() {
        for name in &item.uses {
            if let Some(&used) = file.declared.get(name.text) {
                users.entry(used).or_default().push(user);
                continue;
            }
            // Another `@set` may pass a replaced item on.
            let import = wesl::segments(name.text).first().and_then(|first| file.import(first));
            if import.map_or(has_generic_wildcard, |import| !import.settings.is_empty()) {
                pending.push(user);
            }
        }
    }
    let mut changed = FxHashSet::default();
    while let Some(item) = pending.pop() {
        if changed.insert(item) {
            pending.extend(users.remove(&item).unwrap_or_default());
        }
    }
    changed
}
