//! The declarations that a kernel uses, and what each refers to.

use std::ops::Range;

use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::instance::{ItemId, Value};
use super::resolve::{ROOT, Resolver};
use crate::error::Diagnostic;
use crate::front::syntax::Token;
use crate::front::syntax::wesl::{Declared, DeclaredKind};
use crate::limits::MAX_SOURCE_BYTES;

/// A declaration in the linked text.
pub(super) struct Node<'s> {
    pub(super) id: ItemId,
    /// The name by which the kernel's own file declares it or passes it on.
    pub(super) kernel_name: Option<&'s str>,
    pub(super) parts: Vec<Part>,
    /// The nodes that refer to it, each with the name that is known to be visible there.
    pub(super) users: Vec<(usize, Option<&'s str>)>,
}

/// A piece of a declaration's text.
pub(super) enum Part {
    Source(Range<usize>),
    /// The name of a node, in place of some bytes.
    Name(usize, Range<usize>),
    /// New text, which errors blame on some bytes.
    New(String, Range<usize>),
}

pub(super) struct Graph<'s, 'o> {
    pub(super) resolver: Resolver<'s, 'o>,
    pub(super) nodes: Vec<Node<'s>>,
    /// The names that are used and that lead to no declaration. None may take them.
    pub(super) predeclared: FxHashSet<&'s str>,
    by_id: FxHashMap<ItemId, usize>,
}

impl<'s, 'o> Graph<'s, 'o> {
    /// Starts with all that the kernel's own file declares or passes on.
    pub(super) fn new(resolver: Resolver<'s, 'o>) -> Result<Self, Diagnostic> {
        let (kernel, (nodes, predeclared, by_id)) = (resolver.file(ROOT), Default::default());
        let mut graph = Self { resolver, nodes, predeclared, by_id };
        for (item, declared) in kernel.unit.items.iter().enumerate() {
            let node = graph.add(ItemId { instance: ROOT, item });
            graph.nodes[node].kernel_name = declared.name.map(|name| name.text);
        }
        for import in kernel.unit.imports.iter().filter(|it| it.is_public && it.name.text != "*") {
            if let Some(id) = graph.resolver.resolve(ROOT, import.name)? {
                let node = graph.add(id);
                graph.nodes[node].kernel_name.get_or_insert(import.name.text);
            }
        }
        Ok(graph)
    }

    /// The index of the node for `id`.
    pub(super) fn add(&mut self, id: ItemId) -> usize {
        *self.by_id.entry(id).or_insert_with(|| {
            self.nodes.push(Node { id, kernel_name: None, parts: Vec::new(), users: Vec::new() });
            self.nodes.len() - 1
        })
    }

    /// Adds all that the nodes so far use, and the assertions of each module that is used.
    pub(super) fn complete(&mut self) -> Result<(), Diagnostic> {
        let (mut next, mut bytes, mut instances) = (0, 0, FxHashSet::default());
        while let Some(&Node { id, .. }) = self.nodes.get(next) {
            let file = self.resolver.file(id.instance);
            if instances.insert(id.instance) {
                let items = file.unit.items.iter().enumerate();
                for (item, _) in items.filter(|(_, it)| it.kind == DeclaredKind::Assertion) {
                    self.add(self.resolver.item(id.instance, item));
                }
            }
            let declared = &file.unit.items[id.item];
            bytes += declared.bytes.len();
            if bytes > MAX_SOURCE_BYTES {
                let message =
                    format!("the linked source is past the limit of {MAX_SOURCE_BYTES} bytes");
                return Err(Diagnostic::limit(message, Span::from(declared.bytes.clone())));
            }
            self.fill(next, declared)?;
            next += 1;
        }
        Ok(())
    }

    fn fill(&mut self, node: usize, declared: &Declared<'s>) -> Result<(), Diagnostic> {
        let id = self.nodes[node].id;
        let value = self.resolver.value(id);
        let end = if value.is_some() { declared.definition } else { declared.bytes.end };
        let mut start = declared.bytes.start;
        if let Some(name) = declared.name.and_then(|name| name.span.to_range()) {
            self.copy(node, id.instance, start..name.start, &declared.uses)?;
            start = name.end;
            self.nodes[node].parts.push(Part::Name(node, name));
        }
        self.copy(node, id.instance, start..end, &declared.uses)?;
        value.map_or(Ok(()), |value| self.define_as(node, declared, &value))
    }

    /// Ends a declaration with `value`. A function keeps its signature, and calls the one given.
    fn define_as(
        &mut self,
        node: usize,
        declared: &Declared<'s>,
        value: &Value<'s>,
    ) -> Result<(), Diagnostic> {
        let Value { fragment, scope } = value;
        let refuse = |message| Diagnostic::import(message, Span::from(fragment.bytes.clone()));
        let (before, after) = match &declared.kind {
            DeclaredKind::EntryPoint => return Err(refuse("an entry point cannot be replaced")),
            DeclaredKind::Function { .. } if fragment.as_name().is_none() => {
                return Err(refuse("only the name of another can replace a function"));
            }
            DeclaredKind::Function { parameters, has_result } => (
                if *has_result { "{ return " } else { "{ " },
                format!("({}); }}", parameters.join(", ")),
            ),
            _ => (" = ", ";".to_owned()),
        };
        self.nodes[node].parts.push(Part::New(before.to_owned(), fragment.bytes.clone()));
        self.copy(node, *scope, fragment.bytes.clone(), &fragment.uses)?;
        self.nodes[node].parts.push(Part::New(after, fragment.bytes.clone()));
        Ok(())
    }

    /// Appends `bytes` to a node, with those of `uses` that lie there resolved in `scope`.
    fn copy(
        &mut self,
        node: usize,
        scope: usize,
        bytes: Range<usize>,
        uses: &[Token<'s>],
    ) -> Result<(), Diagnostic> {
        let (mut copied, is_own_scope) = (bytes.start, scope == self.nodes[node].id.instance);
        for &name in uses {
            let Some(at) = name.span.to_range().filter(|at| bytes.contains(&at.start)) else {
                continue;
            };
            let Some(id) = self.resolver.resolve(scope, name)? else {
                self.predeclared.insert(name.text);
                continue;
            };
            let used = self.add(id);
            self.nodes[used].users.push((node, is_own_scope.then_some(name.text)));
            self.nodes[node].parts.push(Part::Source(copied..at.start));
            copied = at.end;
            self.nodes[node].parts.push(Part::Name(used, at));
        }
        self.nodes[node].parts.push(Part::Source(copied..bytes.end));
        Ok(())
    }
}
