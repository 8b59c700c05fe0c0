//! Writing the linked text, and the map from it back to the user's files.

use std::collections::BTreeSet;
use std::ops::Range;

use naga::Span;

use super::graph::{Graph, Part};
use super::loader::KERNEL;
use crate::sources::Sources;

/// The linked text, and where each piece of it came from.
#[derive(Debug, Default)]
pub(super) struct Output {
    pub(super) text: String,
    pieces: Vec<Piece>,
}

#[derive(Debug)]
struct Piece {
    new: Range<usize>,
    old: Range<usize>,
    /// Whether the two have the same bytes.
    is_copy: bool,
    /// The `@set` that made its module.
    instance: Option<Span>,
}

impl Output {
    /// `extensions` are enabled besides those that the modules enable.
    pub(super) fn write(
        graph: &Graph<'_, '_>,
        names: &[String],
        extensions: &BTreeSet<&str>,
    ) -> Self {
        let (resolver, loader) = (&graph.resolver, &graph.resolver.loader);
        let mut output = Self::default();
        output.text.extend(extensions.iter().map(|name| format!("enable {name};\n")));
        let used = graph.nodes.iter().map(|node| resolver.instances[node.id.instance].file);
        let mut written = BTreeSet::new();
        for file in BTreeSet::from_iter(used.chain([KERNEL])) {
            for (keyword, bytes) in &loader.files[file].unit.directives {
                // One module's choice of diagnostics is no business of the others.
                let is_wanted = *keyword != "diagnostic" || file == KERNEL;
                if is_wanted && written.insert(loader.sources.text(bytes.clone())) {
                    output.copy(
                        loader.sources,
                        bytes.clone(),
                        &loader.files[file].unit.removed,
                        None,
                    );
                    output.text.push('\n');
                }
            }
        }
        for node in &graph.nodes {
            let instance = &resolver.instances[node.id.instance];
            let origin = instance.derivation.as_ref().map(|it| it.span);
            let removed = &loader.files[instance.file].unit.removed;
            for part in &node.parts {
                match part {
                    Part::Source(bytes) => {
                        output.copy(loader.sources, bytes.clone(), removed, origin)
                    }
                    Part::Name(node, old) => output.push(&names[*node], old.clone(), false, origin),
                    Part::New(text, old) => output.push(text, old.clone(), false, origin),
                }
            }
            output.text.push('\n');
        }
        output
    }

    /// Appends `bytes` of the sources, except for those that are `removed`.
    fn copy(
        &mut self,
        sources: &Sources,
        bytes: Range<usize>,
        removed: &[Range<usize>],
        instance: Option<Span>,
    ) {
        let later = &removed[removed.partition_point(|gap| gap.start < bytes.start)..];
        let mut start = bytes.start;
        for gap in later.iter().take_while(|gap| gap.end <= bytes.end) {
            self.push(sources.text(start..gap.start), start..gap.start, true, instance);
            self.text.push(' ');
            start = gap.end;
        }
        self.push(sources.text(start..bytes.end), start..bytes.end, true, instance);
    }

    fn push(&mut self, text: &str, old: Range<usize>, is_copy: bool, instance: Option<Span>) {
        if !text.is_empty() {
            let new = self.text.len()..self.text.len() + text.len();
            self.text.push_str(text);
            self.pieces.push(Piece { new, old, is_copy, instance });
        }
    }

    /// The last piece that starts at or before `offset`.
    fn piece_at(&self, offset: usize) -> Option<&Piece> {
        let before = &self.pieces[..self.pieces.partition_point(|it| it.new.start <= offset)];
        before.last().filter(|_| offset < self.text.len())
    }

    /// The span in the [`Sources`] for one in the text.
    pub(super) fn original(&self, span: Span) -> Span {
        let Some(Range { start, end }) = span.to_range() else { return span };
        let Some(first) = self.piece_at(start) else { return Span::UNDEFINED };
        let last = self.piece_at(end.saturating_sub(1)).unwrap_or(first);
        let within = |piece: &Piece, offset: usize| {
            piece.old.end.min(piece.old.start + offset.saturating_sub(piece.new.start))
        };
        let start = if first.is_copy { within(first, start) } else { first.old.start };
        let end = if last.is_copy { within(last, end) } else { last.old.end };
        Span::from(start..if end < start { first.old.end } else { end })
    }

    /// The `@set` that made the module in which `span` lies.
    pub(super) fn instance(&self, span: Span) -> Option<Span> {
        self.piece_at(span.to_range()?.start)?.instance
    }
}
