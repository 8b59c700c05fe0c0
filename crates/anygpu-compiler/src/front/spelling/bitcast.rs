//! naga cannot evaluate `bitcast`, which is how constants such as the greatest `f32` are written.

use super::text::{Text, with_brace_depth};

/// Replaces each `bitcast` of a literal by its value, where WGSL needs a constant.
pub(super) fn fold_in_constants(text: &mut Text<'_>) {
    if ["bitcast", "f32", "i32", "u32"].iter().any(|name| text.declares(name)) {
        return;
    }
    let (mut folded, mut in_constant) = (Vec::new(), false);
    for (at, depth) in with_brace_depth(&text.words) {
        let (ty, sign, literal, len) = match text.words[at..] {
            ["bitcast", "<", ty, ">", "(", "-", literal, ")", ..] => (ty, -1, literal, 8),
            ["bitcast", "<", ty, ">", "(", literal, ")", ..] => (ty, 1, literal, 7),
            [word @ ("const" | "const_assert" | ";"), ..] => {
                in_constant = word != ";";
                continue;
            }
            _ => continue,
        };
        if in_constant || depth == 0 {
            let value = bits(sign, literal).and_then(|bits| spelled_as(ty, bits));
            folded.extend(value.map(|value| (text.bytes(at..at + len), value)));
        }
    }
    folded.into_iter().for_each(|(bytes, value)| text.overwrite(bytes, &value));
}

/// The bits of a 32-bit integer, or of a decimal float.
fn bits(sign: i8, literal: &str) -> Option<u32> {
    let literal = literal.to_ascii_lowercase();
    let digits = literal.strip_suffix(['u', 'i']).unwrap_or(&literal);
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok()?,
        None if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.parse().ok()?,
        None if literal.starts_with(|c: char| c.is_ascii_digit()) => {
            let float: f32 = literal.strip_suffix('f').unwrap_or(&literal).parse().ok()?;
            return float.is_finite().then(|| (f32::from(sign) * float).to_bits());
        }
        None => return None,
    };
    let value = i64::from(sign) * i64::from(magnitude);
    let signed = i32::try_from(value).ok().filter(|_| !literal.ends_with('u'));
    let unsigned = u32::try_from(value).ok().filter(|_| !literal.ends_with('i'));
    signed.map(i32::cast_unsigned).or(unsigned)
}

fn spelled_as(ty: &str, bits: u32) -> Option<String> {
    let float = f32::from_bits(bits);
    match ty {
        "u32" => Some(format!("{bits}u")),
        "i32" => Some(format!("i32({})", bits.cast_signed())),
        // WGSL has no constant that is infinite or not a number.
        "f32" if float.is_finite() => Some(format!("({float:e}f)")),
        _ => None,
    }
}
