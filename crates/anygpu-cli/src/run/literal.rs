//! Numbers typed on the command line.

use std::num::IntErrorKind::{NegOverflow, PosOverflow};
use std::str::FromStr;

use anygpu_compiler::types::Scalar;
use anyhow::{Context, Result, bail, ensure};
use bytemuck::{Pod, bytes_of};
use half::f16;

/// Writes the `scalar` that `text` spells to `target`, which has its size.
pub(super) fn encode(text: &str, scalar: Scalar, target: &mut [u8]) -> Result<()> {
    let outcome = match scalar {
        Scalar::I32 => integer::<i32>(text, target),
        Scalar::I64 => integer::<i64>(text, target),
        Scalar::U32 | Scalar::Bool => integer::<u32>(text, target),
        Scalar::U64 => integer::<u64>(text, target),
        Scalar::F16 => float::<f16>(text, target),
        Scalar::F32 => float::<f32>(text, target),
        Scalar::F64 => float::<f64>(text, target),
    };
    outcome.with_context(|| format!("expected {scalar}, and was given `{text}`"))
}

fn integer<T: Pod + TryFrom<i128>>(text: &str, target: &mut [u8]) -> Result<()> {
    let wide = match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let value = match wide {
        Ok(wide) => T::try_from(wide).ok(),
        Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => None,
        Err(_) => bail!("it is not a whole number"),
    };
    target.copy_from_slice(bytes_of(&value.context("it is out of range")?));
    Ok(())
}

fn float<T: Pod + FromStr + Into<f64>>(text: &str, target: &mut [u8]) -> Result<()> {
    let value: T = text.parse().ok().context("it is not a number")?;
    // `inf` and `nan` are what they say; digits that round to infinity are a mistake.
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    ensure!(value.into().is_finite() || !has_digits, "it is out of range");
    target.copy_from_slice(bytes_of(&value));
    Ok(())
}
