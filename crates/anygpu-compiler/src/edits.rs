//! Replaces and moves parts of the source, and maps spans of the result back to the original text.

use std::cmp::Reverse;
use std::ops::Range;

use naga::Span;

/// Changes to a source, in any order. A replacement that lies inside another is dropped, and of two
/// that cover the same bytes the later wins.
#[derive(Default)]
pub(crate) struct Edits {
    replacements: Vec<(Range<usize>, String)>,
    /// Ranges that do not overlap, and the offset that each moves to.
    moves: Vec<(Range<usize>, usize)>,
    /// Text for the end, and the bytes that it is blamed on.
    appendix: Vec<(Range<usize>, String)>,
}

/// Bytes of the source, and their replacement if they have one.
type Piece = (Range<usize>, Option<String>);

/// The bytes of `span`.
pub(crate) fn bytes(span: Span) -> Range<usize> {
    span.to_range().unwrap_or_default()
}

impl Edits {
    pub(crate) fn replace(&mut self, span: Span, text: String) {
        self.replacements.extend(span.to_range().map(|old| (old, text)));
    }

    /// Replaces the bytes `old`. Insertions at one offset keep their order, and come before a
    /// replacement that starts there.
    pub(crate) fn splice(&mut self, old: Range<usize>, text: impl Into<String>) {
        self.replacements.push((old, text.into()));
    }

    pub(crate) fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.splice(offset..offset, text);
    }

    /// Moves the bytes `old`, with the replacements inside them, to `offset`.
    pub(crate) fn relocate(&mut self, old: Range<usize>, offset: usize) {
        for boundary in [old.start, old.end, offset] {
            self.insert(boundary, "");
        }
        self.moves.push((old, offset));
    }

    /// Adds lines after the end of the source. A span inside them maps to `origin`.
    pub(crate) fn append(&mut self, origin: Span, text: &str) {
        self.appendix.push((bytes(origin), format!("\n{text}")));
    }

    pub(crate) fn apply(mut self, source: &str) -> (String, SourceMap) {
        let mut pieces = pieces(self.replacements, source.len());
        self.moves.sort_by_key(|(old, _)| old.start);
        pieces.sort_by_key(|(piece, _)| {
            let started = &self.moves[..self.moves.partition_point(|it| it.0.start < piece.end)];
            match started.last() {
                Some((moved, offset)) if piece.start < moved.end => (*offset, 0),
                _ => (piece.start, 1),
            }
        });
        let appendix = self.appendix.into_iter().map(|(old, text)| (old, Some(text)));
        let (mut edited, mut map) = (String::new(), SourceMap::default());
        for (old, text) in pieces.into_iter().chain(appendix) {
            let start = edited.len();
            edited += text.as_deref().unwrap_or_else(|| &source[old.clone()]);
            if edited.len() > start {
                map.0.push(Segment { start, old, is_copy: text.is_none() });
            }
        }
        (edited, map)
    }
}

/// Cuts a source of `len` bytes at each replacement that is not dropped.
fn pieces(replacements: Vec<(Range<usize>, String)>, len: usize) -> Vec<Piece> {
    let mut ordered: Vec<_> = replacements.into_iter().enumerate().collect();
    ordered.sort_by_key(|(order, (old, _))| {
        let longest_and_latest = (!old.is_empty()).then_some(Reverse((old.end, *order)));
        (old.start, longest_and_latest)
    });
    let (mut pieces, mut copied) = (Vec::new(), 0);
    for (_, (old, text)) in ordered {
        if old.start >= copied {
            pieces.push((copied..old.start, None));
            copied = old.end;
            pieces.push((old, Some(text)));
        }
    }
    pieces.push((copied..len, None));
    pieces
}

/// Takes spans of edited text to the user's source. The default leaves them as they are.
#[derive(Debug, Default)]
pub(crate) struct SourceMap(Vec<Segment>);

/// A run of edited text, which ends where the next starts.
#[derive(Debug)]
struct Segment {
    start: usize,
    old: Range<usize>,
    is_copy: bool,
}

impl SourceMap {
    /// The span in the user's source. A span inside a replacement maps to all the text that it
    /// replaced.
    pub(crate) fn original(&self, span: Span) -> Span {
        let Some(Range { start, end }) = span.to_range() else { return span };
        let last_before = |offset| self.0[..self.0.partition_point(|it| it.start < offset)].last();
        let start = last_before(start + 1).map_or(start, |it| match it.is_copy {
            true => it.old.start + (start - it.start),
            false => it.old.start,
        });
        let end = last_before(end).map_or(end, |it| match it.is_copy {
            true => it.old.start + (end - it.start),
            false => it.old.end,
        });
        Span::from(start..end.max(start))
    }
}
