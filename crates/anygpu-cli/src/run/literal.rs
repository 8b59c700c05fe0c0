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
        Scalar::I8 => integer::<i8>(text, target),
        Scalar::U8 => integer::<u8>(text, target),
        Scalar::I16 => integer::<i16>(text, target),
        Scalar::U16 => integer::<u16>(text, target),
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
    let wide = match text.split_once("0x") {
        Some((sign @ ("" | "-"), digits)) if !digits.starts_with(['+', '-']) => {
            i128::from_str_radix(&format!("{sign}{digits}"), 16)
        }
        _ => text.parse(),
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
    // A user may ask for `inf` or `nan` by name, but digits that round to infinity are a mistake.
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    ensure!(value.into().is_finite() || !has_digits, "it is out of range");
    target.copy_from_slice(bytes_of(&value));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(text: &str, scalar: Scalar) -> Option<Vec<u8>> {
        let mut bytes = vec![0; scalar.size() as usize];
        encode(text, scalar, &mut bytes).ok().map(|()| bytes)
    }

    /// Not every device has these types, so no kernel is run.
    #[test]
    fn optional_types_keep_their_whole_range() {
        assert_eq!(encoded("18446744073709551615", Scalar::U64).unwrap(), bytes_of(&u64::MAX));
        assert_eq!(encoded("-9223372036854775808", Scalar::I64).unwrap(), bytes_of(&i64::MIN));
        assert_eq!(encoded("0.1", Scalar::F64).unwrap(), bytes_of(&0.1_f64));
        assert_eq!(encoded("65504", Scalar::F16).unwrap(), bytes_of(&f16::MAX));
        assert_eq!(encoded("18446744073709551616", Scalar::U64), None);
        assert_eq!(encoded("70000", Scalar::F16), None);
    }

    #[test]
    fn a_sign_comes_before_the_base() {
        assert_eq!(encoded("-0x10", Scalar::I32).unwrap(), bytes_of(&-16));
        assert_eq!(encoded("0x-10", Scalar::I32), None);
    }

    #[test]
    fn fuzz_literals() {
        anygpu_testkit::fuzz::text(&["-12", "0x7f", "-0x10", "1.5e-3", "inf"], 2000, |text| {
            let [narrow, wide] = [Scalar::I32, Scalar::I64].map(|scalar| encoded(text, scalar));
            assert!(narrow.is_none() || wide.is_some());
            assert!(wide.is_none() || text.rfind(['-', '+']).is_none_or(|at| at == 0));
            [wide, encoded(text, Scalar::F16), encoded(text, Scalar::F64)]
                .iter()
                .any(Option::is_some)
        });
    }
}
