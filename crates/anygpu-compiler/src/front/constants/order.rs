//! Which items of a module use which.

use rustc_hash::FxHashMap;

use crate::front::syntax::Item;

/// The positions of `roots` and of all that they use, each after the items that it uses.
///
/// Cycles and duplicate names are ignored here, since naga reports them. A chain of uses may be as
/// long as the source, so this does not recurse.
pub(super) fn used_by(items: &[Item<'_>], roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let named = items.iter().enumerate().filter_map(|(at, item)| Some((item.name()?.text, at)));
    let positions: FxHashMap<_, _> = named.collect();
    let (mut order, mut is_seen, mut path) = (Vec::new(), vec![false; items.len()], Vec::new());
    for root in roots {
        let mut next = Some(root);
        loop {
            if let Some(at) = next.filter(|&at| !is_seen[at]) {
                is_seen[at] = true;
                path.push((at, items[at].uses.iter()));
            }
            let Some((_, uses)) = path.last_mut() else { break };
            next = uses.find_map(|name| positions.get(name.text).copied());
            if next.is_none() {
                order.extend(path.pop().map(|(at, _)| at));
            }
        }
    }
    order
}
