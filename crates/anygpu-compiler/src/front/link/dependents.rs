//! What changes with an alias, for code that is to serve every type that it may stand for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::linked::Linked;
use crate::error::Diagnostic;
use crate::front::syntax::{self, ExpressionKind, ItemKind, Name};

/// The declarations that use an alias, directly or not, by their names.
pub type Dependents = BTreeMap<String, Dependence>;

/// How a declaration depends on an alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// It is that type, or a variable of it.
    Same,
    /// It is an array of that type, or a variable of such an array.
    Array,
    /// In any other way.
    Other,
}

impl Linked {
    /// What depends on the kernel's `alias`. There is nothing if it has no such alias.
    pub(crate) fn dependents(&self, alias: &str) -> Result<Dependents, Diagnostic> {
        let (module, alias) = (syntax::parse(self.text())?, self.linked_name(alias));
        let (mut users, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for item in &module.items {
            let Some(name) = item.name() else { continue };
            item.uses
                .iter()
                .for_each(|used| users.entry(used.text).or_default().push((name.text, item)));
            if name.text == alias && matches!(item.kind, ItemKind::Alias(..)) {
                pending.push((alias, Dependence::Same));
            }
        }
        let mut found = FxHashMap::from_iter(pending.clone());
        while let Some((used, dependence)) = pending.pop() {
            for (name, item) in users.get(used).into_iter().flatten() {
                let ty = match &item.kind {
                    ItemKind::Alias(_, ty) => Some(ty),
                    ItemKind::Declaration(declaration) => declaration.ty.as_ref(),
                    _ => None,
                };
                let new = ty.map_or(Dependence::Other, |ty| dependence.in_type(used, ty));
                // An array may be reached through its length first, and then through its element.
                if found.get(name).is_none_or(|&old| old == Dependence::Other && new != old) {
                    found.insert(name, new);
                    pending.push((name, new));
                }
            }
        }
        Ok(found.into_iter().map(|(name, dependence)| (self.user_name(name), dependence)).collect())
    }
}

impl Dependence {
    /// How `ty` depends on the alias, given that this is how `used` does.
    fn in_type(self, used: &str, ty: &Name<'_>) -> Self {
        match (ty.token.text, ty.arguments.first().map(|it| &it.kind)) {
            (name, None) if name == used => self,
            ("array", Some(ExpressionKind::Name(element)))
                if element.token.text == used && self == Self::Same =>
            {
                Self::Array
            }
            _ => Self::Other,
        }
    }
}
