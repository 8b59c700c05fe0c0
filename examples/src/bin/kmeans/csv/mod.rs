//! Reading a table of numbers, however it was typed or saved.
//!
//! What is skipped is reported, and what could be read in two ways is an error.

mod dialect;
mod number;
mod rows;

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use crate::points::Points;
use dialect::Dialect;
use number::Mark;
use rows::Row;

/// What cannot always be told from the file.
#[derive(Clone, Copy, Default, clap::Args)]
#[group(id = "csv")]
pub(crate) struct Options {
    /// The decimal mark, where the file leaves it open
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<Mark>,

    /// Take the first full row as the columns' names, even if they are numbers
    #[arg(long)]
    header: bool,
}

pub(crate) fn parse(file: &[u8], options: Options, note: fn(fmt::Arguments<'_>)) -> Result<Points> {
    let text = rows::decode(file)?;
    let Dialect { delimiter, columns } = Dialect::detect(&text, options.decimal)?;
    let all_rows = || rows::split(&text, delimiter);

    let mut above: Vec<_> = all_rows().take_while(|row| is_heading(row, &columns)).collect();
    if options.header && above.last().is_none_or(|row| row.filled().end != columns.end) {
        above.extend(all_rows().nth(above.len()));
    }
    let (header, data) = (above.last(), || all_rows().skip(above.len()));
    let first = data().next().context("there is no row of numbers")?;

    // pandas and R write row numbers, under an empty name.
    let named = columns.start + 1..columns.end;
    let is_indexed = header.is_some_and(|header| header.filled() == named);
    let features = if is_indexed { named } else { columns.clone() };
    if is_indexed {
        note(format_args!("note: the first column has no name, so it is left out as an index"));
    }
    if header.is_some() {
        note(format_args!("note: the numbers start on line {}", first.line));
    } else if columns.len() > 1 && counts_from_zero(&first) {
        note(format_args!("note: if line {} only numbers the columns, pass --header", first.line));
    }

    let mark = match options.decimal {
        Some(mark) => mark,
        None => dialect::decimal_mark(delimiter, header, data)?,
    };
    let mut points = Points::new(features.len());
    let mut point = vec![0.0; features.len()];
    for row in data() {
        let (line, filled) = (row.line, row.filled());
        ensure!(
            filled.start >= columns.start && filled.end == columns.end,
            "line {line} is ragged: expected {} value(s), and found {}",
            columns.len(),
            filled.end - filled.start.min(columns.start),
        );
        for (value, column) in point.iter_mut().zip(features.clone()) {
            *value = read_value(&row.cells[column], mark)
                .with_context(|| format!("line {line}, column {}", column + 1))?;
        }
        points.push(&point);
    }
    Ok(points)
}

/// Whether `row` is a title or a header. A first row of data with a slip in it must not pass.
fn is_heading(row: &Row, columns: &Range<usize>) -> bool {
    let starts_with_word = row.values().next().is_some_and(number::is_word);
    if row.filled().end == columns.end && row.filled().start <= columns.start {
        row.values().any(number::is_word) && !row.values().any(number::is_number)
    } else {
        starts_with_word || row.values().all(|cell| cell.contains(' ') && !number::is_number(cell))
    }
}

/// Whether `row` is `0,1,2…`, which is how pandas names columns that have no names.
fn counts_from_zero(row: &Row) -> bool {
    row.values().enumerate().all(|(index, cell)| cell == index.to_string())
}

fn read_value(cell: &str, mark: Mark) -> Result<f64> {
    /// Beyond this, a sum of squares could overflow.
    const LARGEST: f64 = 1e140;
    let shown = || cell.chars().take(40).flat_map(char::escape_debug).collect::<String>();
    match mark.read(cell) {
        Some(value) if value.abs() <= LARGEST => Ok(value),
        Some(value) if value.is_finite() => bail!("`{}` is beyond ±{LARGEST:e}", shown()),
        Some(_) => bail!("`{}` is not a finite number", shown()),
        None if cell.is_empty() => bail!("the value is missing"),
        None if number::is_number(cell) => {
            bail!("`{}` does not fit the decimal {mark} of the other numbers", shown())
        }
        None => bail!("`{}` is not a number", shown()),
    }
}
