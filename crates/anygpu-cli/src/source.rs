//! Reading a kernel's source, however an editor saved it.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub(crate) fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    // WGSL starts with ASCII and has no NUL, which gives UTF-16 away even without a mark.
    let guess = match bytes[..] {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ if str::from_utf8(&bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    // A byte-order mark overrules the guess, and is removed.
    let (text, ..) = guess.decode(&bytes);
    Ok(text.into_owned())
}
