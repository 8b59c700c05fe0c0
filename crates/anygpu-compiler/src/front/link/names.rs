//! Choosing the names that declarations have in the linked text.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Node};
use super::resolve::ROOT;
use crate::front::syntax::wesl::DeclaredKind;
use crate::modules;

/// A name for each node. It keeps its own if that is free, and else gets its module's in front.
/// The kernel's declarations choose first, and then those that are seen from outside.
pub(super) fn choose(graph: &Graph<'_, '_>) -> Vec<String> {
    let Graph { resolver, nodes, predeclared, .. } = graph;
    let files: Vec<_> = nodes.iter().map(|node| resolver.file(node.id.instance)).collect();
    let declared = |node: usize| &files[node].unit.items[nodes[node].id.item];
    let wanted = |node: usize| nodes[node].kernel_name.or(declared(node).name.map(|it| it.text));
    let is_supplied = |node: usize| {
        matches!(declared(node).kind, DeclaredKind::Override | DeclaredKind::Resource)
    };

    // Where two could be meant, a name that the user gives must not pick one in silence.
    let mut supplied = FxHashMap::<_, usize>::default();
    for node in (0..nodes.len()).filter(|&node| is_supplied(node)) {
        *supplied.entry(wanted(node)).or_default() += 1;
    }
    let mut order = Vec::from_iter(0..nodes.len());
    order.sort_by_key(|&node| {
        let is_struct = declared(node).kind == DeclaredKind::Struct;
        (nodes[node].kernel_name.is_none(), !is_supplied(node), !is_struct)
    });

    let kernel_names = nodes.iter().filter_map(|node| node.kernel_name);
    let mut taken: FxHashSet<_> = kernel_names.map(str::to_owned).collect();
    let mut names = vec![String::new(); nodes.len()];
    for node in order {
        let (Some(own), Node { id, kernel_name, users, .. }) = (wanted(node), &nodes[node]) else {
            continue;
        };
        let (module, may_keep) = match (&files[node].path[..], &declared(node).kind) {
            _ if id.instance == ROOT => ("kernel".to_owned(), true),
            (path @ [modules::PACKAGE, ..], DeclaredKind::Function { .. }) => {
                (path.join("_"), false)
            }
            (path, _) => (
                path.last().copied().unwrap_or_default().to_owned(),
                !is_supplied(node) || supplied[&Some(own)] == 1,
            ),
        };
        let is_free = |name: &String| {
            let is_hidden = |&(user, visible): &(usize, Option<&str>)| {
                visible != Some(name) && declared(user).locals.contains(name.as_str())
            };
            (*kernel_name == Some(name) || !taken.contains(name))
                && !predeclared.contains(name.as_str())
                && !users.iter().any(is_hidden)
        };
        let plain = (may_keep || kernel_name.is_some()).then(|| own.to_owned());
        let numbered = (2..).map(|number| format!("{module}_{own}_{number}"));
        let mut candidates = plain.into_iter().chain([format!("{module}_{own}")]).chain(numbered);
        names[node] = candidates.find(is_free).unwrap_or_default();
        taken.insert(names[node].clone());
    }
    names
}
