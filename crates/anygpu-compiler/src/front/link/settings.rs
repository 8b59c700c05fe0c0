//! Applying what the options set: aliases, functions, flags and overrides.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::Graph;
use super::instance::{ItemId, Value};
use super::loader::truth;
use super::resolve::{ROOT, Resolver};
use crate::error::Diagnostic;
use crate::front::syntax::wesl::DeclaredKind;
use crate::{CompileErrorKind, OverrideValue};

/// Replaces the aliases and the functions that the options name. Returns the extensions that the
/// new types need, which the source cannot know of.
pub(super) fn substitute(
    resolver: &mut Resolver<'_, '_>,
) -> Result<BTreeSet<&'static str>, Diagnostic> {
    let mut extensions = BTreeSet::new();
    for (name, text) in &resolver.loader.options.substitutions {
        let id = named(resolver, name)?.ok_or_else(|| unknown(resolver, name))?;
        match resolver.kind(id) {
            DeclaredKind::Alias | DeclaredKind::Function { .. } => {}
            DeclaredKind::Override => {
                return Err(error(format!(
                    "override `{name}` takes a number, `true` or `false`, not `{text}`"
                )));
            }
            _ => return Err(unknown(resolver, name)),
        }
        let fragment = resolver.loader.fragment(format!("<value of {name}>"), text)?;
        extensions.extend(fragment.uses.iter().filter_map(|it| extension_for(it.text)));
        resolver.instances[id.instance].values.insert(id.item, Value { fragment, scope: ROOT });
    }
    Ok(extensions)
}

/// Adds the overrides that the options name as the kernel's own file would, and returns their nodes.
pub(super) fn link_overrides<'s>(
    graph: &mut Graph<'s, '_>,
) -> Result<BTreeMap<&'s str, usize>, Diagnostic> {
    let mut nodes = BTreeMap::new();
    for (name, value) in &graph.resolver.loader.options.overrides {
        let Some(id) = named(&mut graph.resolver, name)? else { continue };
        match graph.resolver.kind(id) {
            DeclaredKind::Override => drop(nodes.insert(name.as_str(), graph.add(id))),
            DeclaredKind::Alias if !graph.resolver.loader.is_flag(name) => {
                return Err(error(format!("alias `{name}` takes a type, not {value}")));
            }
            _ => {}
        }
    }
    Ok(nodes)
}

/// The values of overrides, by their `names` in the linked text and without the flags. `nodes` is
/// from [`link_overrides`].
pub(super) fn overrides(
    graph: &Graph<'_, '_>,
    nodes: &BTreeMap<&str, usize>,
    names: &[String],
) -> Result<BTreeMap<String, OverrideValue>, Diagnostic> {
    let Graph { resolver, .. } = graph;
    let linked: Vec<_> = (graph.nodes.iter().zip(names))
        .filter(|(node, _)| *resolver.kind(node.id) == DeclaredKind::Override)
        .map(|(node, name)| (resolver.file(node.id.instance).unit.items[node.id.item].name, name))
        .collect();
    // An override that a module declares may be set even where a flag leaves it unused.
    let is_unused = |key: &str| {
        let mut items = resolver
            .loader
            .files
            .iter()
            .flat_map(|file| Some(&file.unit.items[*file.declared.get(key)?]));
        items.any(|item| item.kind == DeclaredKind::Override)
            && !linked.iter().any(|(declared, _)| declared.is_some_and(|it| it.text == key))
    };
    let mut values = BTreeMap::new();
    for (key, &value) in &resolver.loader.options.overrides {
        let name = nodes.get(key.as_str()).map_or(key, |&node| &names[node]);
        let is_flag = resolver.loader.is_flag(key);
        if is_flag && truth(value).is_none() {
            return Err(error(format!("flag `{key}` takes `true` or `false`, not {value}")));
        }
        let is_kept = linked.iter().any(|it| it.1 == name) || !(is_flag || is_unused(key));
        if is_kept && values.insert(name.clone(), value).is_some() {
            return Err(error(format!("override `{name}` is set twice")));
        }
    }
    Ok(values)
}

/// The item that the kernel's own file would reach by the name or the path `key`.
fn named<'s>(resolver: &mut Resolver<'s, '_>, key: &'s str) -> Result<Option<ItemId>, Diagnostic> {
    let fragment = resolver.loader.fragment("<name to set>".to_owned(), key);
    let name = fragment.ok().and_then(|it| it.as_name());
    name.map_or(Ok(None), |name| resolver.resolve(ROOT, name))
}

fn unknown(resolver: &Resolver<'_, '_>, name: &str) -> Diagnostic {
    if resolver.loader.is_flag(name) {
        return error(format!("flag `{name}` takes `true` or `false`"));
    }
    let kernel = resolver.file(ROOT);
    let known: Vec<_> = (kernel.unit.items.iter())
        .filter(|it| matches!(it.kind, DeclaredKind::Alias | DeclaredKind::Function { .. }))
        .filter_map(|it| Some(format!("`{}`", it.name?.text)))
        .collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    error(format!("there is no alias or function `{name}`; the kernel has {known}"))
        .note("one in another module is named by its path, as in `package::reduce::T`")
}

fn extension_for(ty: &str) -> Option<&'static str> {
    match ty.as_bytes() {
        b"f16" | [b'v', b'e', b'c', b'2'..=b'4', b'h'] | [b'm', b'a', b't', _, b'x', _, b'h'] => {
            Some("f16")
        }
        b"f64" => Some("wgpu_f64"),
        b"i16" | b"u16" => Some("wgpu_int16"),
        _ => None,
    }
}

fn error(message: String) -> Diagnostic {
    Diagnostic::new(CompileErrorKind::Override, message)
}
