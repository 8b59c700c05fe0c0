//! Reading literals.

use naga::{Literal, Scalar};

use crate::eval::{Number, scale};
use crate::front::types::{SCALARS, is_float};

/// `None` if `text` is malformed or out of range, which naga then reports.
pub(super) fn parse(text: &str) -> Option<Number> {
    if let Ok(truth) = text.parse() {
        return Some(Number::literal(Literal::Bool(truth)));
    }
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let body = hex.unwrap_or(text);
    // In hexadecimal `f` is a digit, until the exponent.
    let allows = |scalar| !is_float(scalar) || hex.is_none() || body.contains(['p', 'P']);
    let suffixed = SCALARS
        .iter()
        .rev()
        .filter(|it| !it.2.is_empty() && allows(it.0))
        .find_map(|&(scalar, _, suffix)| Some((scalar, body.strip_suffix(suffix)?)));
    let marks = if hex.is_some() { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] };
    let is_whole = !body.contains(marks);
    let unsuffixed = if is_whole { Scalar::ABSTRACT_INT } else { Scalar::ABSTRACT_FLOAT };
    let (scalar, digits) = suffixed.unwrap_or((unsuffixed, body));
    if hex.is_none() && is_whole && digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    if !is_float(scalar) {
        let exact = i128::from_str_radix(digits, if hex.is_some() { 16 } else { 10 }).ok()?;
        return Some(Number::from_integer(scalar, exact)).filter(|it| it.integer() == exact);
    }
    let exact = match scalar {
        _ if hex.is_some() => hex_float(digits)?,
        // Through `f64` it would be rounded twice.
        Scalar::F32 => digits.parse::<f32>().ok()?.into(),
        _ => digits.parse().ok()?,
    };
    Some(Number::from_float(scalar, exact)).filter(|it| it.float().is_finite())
}

fn hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = if whole.is_empty() { fraction } else { fraction.trim_end_matches('0') };
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i128::from(exponent.parse::<i64>().ok()?) - 4 * fraction.len() as i128;
    Some(scale(digits as f64, exponent))
}
