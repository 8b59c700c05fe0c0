//! From a file's bytes to rows of cells.

use std::iter;
use std::ops::Range;

use anyhow::{Result, ensure};
use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::number;

/// A row that is not blank.
pub(super) struct Row {
    /// Where it starts, counted from 1.
    pub(super) line: usize,
    pub(super) cells: StringRecord,
}

impl Row {
    /// The columns from its first value to its last. Spreadsheets pad rows on both sides.
    pub(super) fn filled(&self) -> Range<usize> {
        let before = self.cells.iter().take_while(|cell| cell.is_empty()).count();
        let after = self.cells.iter().rev().take_while(|cell| cell.is_empty()).count();
        before..self.cells.len() - after
    }

    /// Past the row's end, a cell is empty.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// The cells that are not empty.
    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

/// The file's text, with each line ending in `\n`, and comments left as empty lines.
pub(super) fn decode(file: &[u8]) -> Result<String> {
    let guess = match file {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ if str::from_utf8(file).is_ok() => UTF_8,
        // Digits are the same in every Windows code page.
        _ => WINDOWS_1252,
    };
    // A byte-order mark overrules the guess, and is removed.
    let (text, ..) = guess.decode(file);
    ensure!(!text.contains('\0'), "this is not a text file: save it as CSV");
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n");
    let lines = text.trim_end_matches('\x1a').split(['\n', '\r']);
    Ok(lines.flat_map(|line| [if is_comment(line) { "" } else { line }, "\n"]).collect())
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    let first_cell = line.split([',', ';', '\t', '|', ' ']).next().unwrap_or_default();
    ["#", "%", "//", "```"].iter().any(|start| line.starts_with(start))
        && !number::is_missing(first_cell)
}

/// The rows of `text`, which came from [`decode`]. Any run of spaces counts as one delimiter.
pub(super) fn split(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader = (ReaderBuilder::new().delimiter(delimiter))
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = StringRecord::new();
    let rows = iter::from_fn(move || {
        let more = reader.read_record(&mut record).expect("flexible rows of a `str` always parse");
        // Counted from its end, since the reader starts a row at the empty lines before it.
        let breaks = record.as_slice().matches('\n').count();
        let line = (reader.position().line() as usize - 1 - breaks).max(1);
        let mut cells = StringRecord::with_capacity(record.as_slice().len(), record.len());
        match delimiter {
            b' ' => cells.extend(record.iter().flat_map(str::split_ascii_whitespace)),
            _ => cells.extend(record.iter().map(unquoted)),
        }
        more.then_some(Row { line, cells })
    });
    rows.filter(|row| row.values().next().is_some())
}

/// The reader leaves the quotes on a cell that starts with a space, as in `"1", "2"`.
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}
