//! Assignment to a swizzle, as in `v.xy = w` and `v.zyx[i] += 1`, which naga lacks.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::edits::{Edits, bytes};
use crate::front::constants::Folding;
use crate::front::helpers;
use crate::front::inference::{Types, member};
use crate::front::syntax::{Assignment, Expression, ExpressionKind, ForLoop, ItemKind, Module};
use crate::front::types::{Shape, Type, swizzle};

pub(super) struct Swizzles<'s> {
    /// The names of the members of every struct.
    members: FxHashSet<&'s str>,
    /// The offset of the `;` or `)` after each assignment that has become a block.
    blocks: FxHashSet<usize>,
}

/// Some components of a vector, after any number of swizzles.
struct View<'e, 's> {
    vector: &'e Expression<'s>,
    components: Vec<usize>,
    /// Whether a swizzle on the way picks several components. If none does, naga can assign it.
    has_several: bool,
}

impl<'s> Swizzles<'s> {
    pub(super) fn new(module: &Module<'s>) -> Self {
        let fields = module.items.iter().flat_map(|item| match &item.kind {
            ItemKind::Struct(_, fields) => &fields[..],
            _ => &[],
        });
        Self { members: fields.map(|it| it.name.text).collect(), blocks: FxHashSet::default() }
    }

    /// Respells `assignment` if its target is a swizzle. One that is not valid is left for naga.
    pub(super) fn assignment(&mut self, assignment: &Assignment<'s>, folding: &mut Folding<'s>) {
        let (Assignment { target, value, end }, Folding { edits, types, .. }) =
            (assignment, folding);
        let (swizzled, index) = match &target.kind {
            ExpressionKind::Index(both) => (&both[0], Some(&both[1])),
            _ => (target, None),
        };
        let Some(View { vector, components, has_several: true }) = self.view(swizzled, types)
        else {
            return;
        };
        let (target, base) = (bytes(target.span), bytes(vector.span));
        let (before, after) = (target.start..base.start, base.end..target.end);
        let letters: String = components.iter().map(|&it| &"xyzw"[it..=it]).collect();
        let is_distinct =
            (1..components.len()).all(|at| !components[..at].contains(&components[at]));
        match (index.map(|it| bytes(it.span)), value) {
            (Some(index), _) => {
                let listed: String = components.iter().map(|it| format!("{it}u,")).collect();
                edits.splice(before, "");
                edits.splice(
                    after.start..index.start,
                    format!("[vec{}({listed})[", components.len()),
                );
                edits.splice(index.end..after.end, "]]");
            }
            (None, _) if components.len() == 1 => {
                edits.splice(before, "");
                edits.splice(after, format!(".{letters}"));
            }
            // The operator acts on a copy of the components, which are then stored one by one.
            (None, Some(_)) if is_distinct => {
                let (pointer, copy) = (helpers::name("vector"), helpers::name("components"));
                let address = if types.is_pointer(vector) { "" } else { "&" };
                edits.splice(before, format!("{{ let {pointer} = {address}("));
                edits.splice(after, format!("); var {copy} = {pointer}.{letters}; {copy}"));
                let mut stores = String::new();
                for (index, letter) in letters.chars().enumerate() {
                    let _ = write!(stores, "; {pointer}.{letter} = {copy}[{index}]");
                }
                edits.insert(bytes(*end).start, format!("{stores}; }}"));
                self.blocks.insert(bytes(*end).start);
            }
            (None, _) => {}
        }
    }

    /// Spells a `for` loop as a `loop` if its header has become a block, which `for` does not take.
    pub(super) fn for_loop(&self, it: &ForLoop, edits: &mut Edits) {
        let ([first, second], close) = (it.semicolons.map(bytes), bytes(it.close));
        if !self.blocks.contains(&first.start) && !self.blocks.contains(&close.start) {
            return;
        }
        edits.replace(it.open, "{".to_owned());
        edits.splice(first, if it.has_condition { "; loop { if (" } else { "; loop { if (true" });
        edits.insert(second.start, ") {} else { break; }");
        edits.relocate(second.start..close.end, bytes(it.end).end);
        edits.splice(second, " continuing { ");
        edits.splice(close, "; } } }");
    }

    /// The components that `expression` stands for, if it ends in swizzles.
    fn view<'e>(&self, expression: &'e Expression<'s>, types: &Types<'s>) -> Option<View<'e, 's>> {
        let (mut root, mut accesses) = (expression, Vec::new());
        while let ExpressionKind::Member(base, name) = &root.kind {
            accesses.push((&**base, *name));
            root = base;
        }
        let (mut ty, mut view) = (types.of(root), None::<View<'_, '_>>);
        for (base, name) in accesses.into_iter().rev() {
            let len = match ty {
                Some(Type::Numeric(_, Shape::Vector(len))) => Some(len),
                None if !self.members.contains(name) => Some(4),
                _ => None,
            };
            if let Some(len) = len {
                let whole =
                    View { vector: base, components: (0..len).collect(), has_several: false };
                let View { vector, components, has_several } = view.unwrap_or(whole);
                let picked = swizzle(name)?.into_iter().map(|it| components.get(it).copied());
                let components: Vec<_> = picked.collect::<Option<_>>()?;
                view =
                    Some(View { vector, has_several: has_several || name.len() > 1, components });
            } else if view.is_some() {
                return None;
            }
            ty = ty.and_then(|ty| member(ty, name));
        }
        view
    }
}
