//! The files that a kernel is made from.

use std::ops::Range;

/// Files laid end to end, so that one offset says both the file and the place in it.
#[derive(Debug, Default)]
pub(crate) struct Sources(Vec<SourceFile>);

#[derive(Debug)]
pub(crate) struct SourceFile {
    /// What errors call it.
    pub(crate) label: String,
    pub(crate) text: String,
    pub(crate) start: usize,
}

impl Sources {
    /// Returns the offset of the file's first byte.
    pub(crate) fn add(&mut self, label: String, text: &str) -> usize {
        // The gap keeps the end of one file apart from the start of the next.
        let start = self.0.last().map_or(0, |last| last.start + last.text.len() + 1);
        self.0.push(SourceFile { label, text: text.to_owned(), start });
        start
    }

    /// The kernel's own file is the first.
    pub(crate) fn files(&self) -> &[SourceFile] {
        &self.0
    }

    /// The index of the file in which `range` starts, and the part of that file which it covers.
    pub(crate) fn locate(&self, range: Range<usize>) -> Option<(usize, Range<usize>)> {
        let index = self.0.partition_point(|file| file.start <= range.start).checked_sub(1)?;
        let SourceFile { text, start, .. } = &self.0[index];
        let within = range.start - start..range.end.saturating_sub(*start).min(text.len());
        text.get(within.clone()).map(|_| (index, within))
    }

    pub(crate) fn text(&self, range: Range<usize>) -> &str {
        self.locate(range).map_or("", |(index, within)| &self.0[index].text[within])
    }
}

pub(crate) fn strip_byte_order_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}
