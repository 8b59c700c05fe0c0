//! The Python dictionary that describes an array.

use std::fmt;

use anyhow::{Context, Result, bail};

pub(super) struct Header {
    /// A type code such as `<f4`, or the source text of a structured type.
    pub(super) dtype: String,
    pub(super) column_major: bool,
    pub(super) shape: Vec<u64>,
}

impl Header {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let entries = items(text, '{', '}').context("it is not a dictionary")?;
        let value_of = |key: &str| {
            let mut pairs = entries.iter().filter_map(|entry| entry.split_once(':'));
            let found = pairs.find(|(name, _)| unquoted(name) == key);
            found.map(|(_, value)| value.trim()).with_context(|| format!("it has no `{key}`"))
        };
        let dtype = unquoted(value_of("descr")?).to_owned();
        let column_major = match value_of("fortran_order")? {
            "True" => true,
            "False" => false,
            other => bail!("`fortran_order` is `{other}`, not `True` or `False`"),
        };
        let shape = value_of("shape")?;
        // Python 2 wrote `3L`.
        let length = |text: &str| text.trim_end_matches('L').parse().ok();
        let shape = items(shape, '(', ')')
            .and_then(|lengths| lengths.into_iter().map(length).collect())
            .with_context(|| format!("the shape `{shape}` is not a tuple of lengths"))?;
        Ok(Self { dtype, column_major, shape })
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.column_major { "True" } else { "False" };
        write!(f, "{{'descr': '{}', 'fortran_order': {order}, 'shape': (", self.dtype)?;
        self.shape.iter().try_for_each(|len| write!(f, "{len},"))?;
        f.write_str(")}")
    }
}

/// The comma-separated items between `open` and `close`, each of which may have brackets itself.
fn items(text: &str, open: char, close: char) -> Option<Vec<&str>> {
    let inside = text.trim().strip_prefix(open)?.strip_suffix(close)?;
    let mut depth = 0_i64;
    let pieces = inside.split(|c| {
        depth += i64::from("([{".contains(c)) - i64::from(")]}".contains(c));
        c == ',' && depth == 0
    });
    Some(pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect())
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['\'', '"'])
}
