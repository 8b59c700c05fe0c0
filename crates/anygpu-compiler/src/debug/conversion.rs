//! One `%` conversion of a format, as C's `printf` defines it, with Vulkan's `v` for vectors.

use naga::{Scalar, ScalarKind};

/// The most that a width or a precision may be, which bounds the output.
const MAX_DIGITS: usize = 255;

/// The type as which a scalar is logged. A narrower one is widened to one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    I32,
    U32,
    F32,
    I64,
    U64,
    F64,
}

impl Word {
    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::I32 => Scalar::I32,
            Self::U32 => Scalar::U32,
            Self::F32 => Scalar::F32,
            Self::I64 => Scalar::I64,
            Self::U64 => Scalar::U64,
            Self::F64 => Scalar::F64,
        }
    }

    /// How many `u32`s it takes.
    pub(crate) fn len(self) -> usize {
        usize::from(self.scalar().width / 4)
    }
}

/// `%`, then flags, a width, a precision, a vector's size, a length and a letter.
#[derive(Debug)]
pub(crate) struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// One for a scalar.
    pub(crate) components: usize,
    is_long: bool,
    letter: char,
}

impl Conversion {
    /// Reads the conversion that `text` starts with, and gives its length too.
    pub(crate) fn parse(text: &str) -> Result<(Self, usize), String> {
        let mut rest = text.strip_prefix('%').unwrap_or(text);
        let flags = take(&mut rest, |it| "-+ #0".contains(it)).to_owned();
        let width = number(&mut rest);
        let precision = eat(&mut rest, ".").then(|| number(&mut rest));
        let size = eat(&mut rest, "v").then(|| number(&mut rest));
        let length = take(&mut rest, |it| "hl".contains(it));
        let letter = rest.chars().next().unwrap_or('\0');
        let len = text.len() - rest.len() + rest.chars().next().map_or(0, char::len_utf8);

        let problem = if !"diuoxXceEfFgGaA".contains(letter)
            || !["", "h", "l", "ll"].contains(&length)
        {
            "is not a conversion; those end in one of `diuoxXceEfFgGaA`, and `%%` prints `%`".into()
        } else if size.is_some_and(|size| !(2..=4).contains(&size)) {
            "is not a conversion; a vector has 2, 3 or 4 components".into()
        } else if width.max(precision.unwrap_or(0)) > MAX_DIGITS {
            format!("has a width or a precision above {MAX_DIGITS}")
        } else {
            let (components, is_long) = (size.unwrap_or(1), length.starts_with('l'));
            return Ok((Self { flags, width, precision, components, is_long, letter }, len));
        };
        Err(format!("`{}` {problem}", text[..len].escape_debug()))
    }

    /// The type as which it logs a `scalar`, if it can print one.
    pub(crate) fn word(&self, scalar: Scalar) -> Option<Word> {
        use ScalarKind::{AbstractInt, Bool, Float, Sint, Uint};
        let (signed, unsigned) =
            if self.is_long { (Word::I64, Word::U64) } else { (Word::I32, Word::U32) };
        let is_wide = scalar.width == 8;
        match (self.letter.to_ascii_lowercase(), scalar.kind) {
            ('e' | 'f' | 'g' | 'a', Float) if is_wide => Some(Word::F64),
            ('e' | 'f' | 'g' | 'a', Float | AbstractInt) => Some(Word::F32),
            (_, Sint | Uint | Bool) if is_wide != self.is_long => None,
            ('d' | 'i' | 'o' | 'x' | 'c', Sint | AbstractInt | Bool) => Some(signed),
            ('u' | 'o' | 'x' | 'c', Uint) | ('u', AbstractInt | Bool) => Some(unsigned),
            _ => None,
        }
    }

    /// A conversion that prints so many components of `scalar`.
    pub(crate) fn suggest(scalar: Scalar, components: usize) -> String {
        let vector = if components > 1 { format!("v{components}") } else { String::new() };
        let letters = match (scalar.kind, scalar.width) {
            (ScalarKind::Float | ScalarKind::AbstractFloat, _) => "f",
            (ScalarKind::Sint, 8) => "ld",
            (ScalarKind::Uint, 8) => "lu",
            (ScalarKind::Uint, _) => "u",
            (ScalarKind::Sint | ScalarKind::AbstractInt | ScalarKind::Bool, _) => "d",
        };
        format!("%{vector}{letters}")
    }

    /// The text for one scalar.
    pub(crate) fn apply(&self, word: Word, bits: u64) -> String {
        let text = match (self.letter, word) {
            ('c', _) => {
                let character = u32::try_from(bits).ok().and_then(char::from_u32);
                return self.pad("", &character.unwrap_or('\u{fffd}').to_string(), false);
            }
            (_, Word::F32) => self.float(f32::from_bits(bits as u32).into()),
            (_, Word::F64) => self.float(f64::from_bits(bits)),
            ('d' | 'i', Word::I32) => self.signed((bits as i32).into()),
            ('d' | 'i', _) => self.signed(bits as i64),
            ('o', _) if self.has('#') => {
                let digits = self.digits(format!("{bits:o}"));
                let zero = if digits.starts_with('0') { "" } else { "0" };
                self.pad(zero, &digits, self.precision.is_none())
            }
            ('o', _) => self.integer("", format!("{bits:o}")),
            ('x' | 'X', _) => self
                .integer(if self.has('#') && bits != 0 { "0x" } else { "" }, format!("{bits:x}")),
            _ => self.integer("", bits.to_string()),
        };
        if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.has('+') => "+",
            () if self.has(' ') => " ",
            () => "",
        }
    }

    /// Fills the width. Zeros go between the `prefix` and the `body`.
    fn pad(&self, prefix: &str, body: &str, allows_zeros: bool) -> String {
        let width = self.width.saturating_sub(prefix.len());
        if self.has('-') {
            format!("{prefix}{body:<width$}")
        } else if self.has('0') && allows_zeros {
            format!("{prefix}{body:0>width$}")
        } else {
            format!("{:>1$}", [prefix, body].concat(), self.width)
        }
    }

    fn signed(&self, value: i64) -> String {
        self.integer(self.sign(value < 0), value.unsigned_abs().to_string())
    }

    fn integer(&self, prefix: &str, digits: String) -> String {
        self.pad(prefix, &self.digits(digits), self.precision.is_none())
    }

    /// An integer's precision is the fewest digits that it has.
    fn digits(&self, digits: String) -> String {
        format!("{:0>1$}", digits.trim_start_matches('0'), self.precision.unwrap_or(1))
    }

    fn float(&self, value: f64) -> String {
        // Devices disagree on the sign of a NaN, so it is left out.
        let sign = self.sign(value.is_sign_negative() && !value.is_nan());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { "nan" } else { "inf" }, false);
        }
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let letter = self.letter.to_ascii_lowercase();
        let (mut digits, exponent) = match letter {
            'f' => (format!("{value:.precision$}"), None),
            'e' => scientific(value, precision),
            'g' => general(value, precision.max(1)),
            _ => hexadecimal(value, self.precision),
        };
        if self.has('#') {
            digits.extend((!digits.contains('.')).then_some('.'));
        } else if digits.contains('.') && (letter == 'g' || (letter, self.precision) == ('a', None))
        {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        match exponent {
            Some(it) if letter == 'a' => {
                self.pad(&format!("{sign}0x"), &format!("{digits}p{it:+}"), true)
            }
            Some(it) => self.pad(sign, &format!("{digits}e{it:+03}"), true),
            None => self.pad(sign, &digits, true),
        }
    }
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|it| !wanted(it)).unwrap_or(rest.len()));
    taken
}

/// No digits count as zero.
fn number(rest: &mut &str) -> usize {
    match take(rest, |it| it.is_ascii_digit()) {
        "" => 0,
        digits => digits.parse().unwrap_or(usize::MAX),
    }
}

/// The digits of `value`, and the power of ten that they are scaled by.
fn scientific(value: f64, precision: usize) -> (String, Option<i32>) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().ok())
}

/// So many `significant` digits, with an exponent only for a very large or small value.
fn general(value: f64, significant: usize) -> (String, Option<i32>) {
    match scientific(value, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            (format!("{value:.0$}", (significant as i32 - 1 - exponent) as usize), None)
        }
        scaled => scaled,
    }
}

/// The hexadecimal digits of `value`, and the power of two that they are scaled by.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, Option<i32>) {
    const FRACTION_DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let precision = precision.unwrap_or(FRACTION_DIGITS);
    let kept = precision.min(FRACTION_DIGITS);
    // It has 53 bits, so only the last step rounds.
    let significand = (fraction | u64::from(biased > 0) << 52) as f64;
    let rounded =
        (significand / (1_u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even();
    let digits = format!("{:01$x}", rounded as u64, kept + 1);
    let (whole, fraction) = digits.split_at(1);
    let point = if precision > 0 { "." } else { "" };
    (format!("{whole}{point}{fraction:0<precision$}"), Some(exponent))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: &str, word: Word, bits: u64) -> String {
        Conversion::parse(text).unwrap().0.apply(word, bits)
    }

    #[test]
    fn integers_are_printed_as_c_prints_them() {
        let cases = [
            ("%d", -42, "-42"),
            ("%+i", 42, "+42"),
            ("% 05d", 42, " 0042"),
            ("%-05d", -42, "-42  "),
            ("%08.3d", -7, "    -007"),
            ("%.0d", 0, ""),
            ("%d", 0, "0"),
            ("%x", -1, "ffffffff"),
            ("%#010X", 0xbeef, "0X0000BEEF"),
            ("%#x", 0, "0"),
            ("%#o", 8, "010"),
            ("%#.0o", 0, "0"),
            ("%3c", 0x41, "  A"),
        ];
        for (text, value, expected) in cases {
            assert_eq!(
                apply(text, Word::I32, i32::cast_unsigned(value).into()),
                expected,
                "{text}"
            );
        }
        assert_eq!(apply("%ld", Word::I64, 1 << 63), "-9223372036854775808");
        assert_eq!(apply("%+llu", Word::U64, u64::MAX), "18446744073709551615");
    }

    #[test]
    fn floats_are_printed_as_c_prints_them() {
        let cases = [
            ("%f", -0.0, "-0.000000"),
            ("%.0f", 2.5, "2"),
            ("%#.0f", 3.5, "4."),
            ("%+08.2f", 1.005, "+0001.00"),
            ("%e", 12345.678, "1.234568e+04"),
            ("%.1E", 1e-300, "1.0E-300"),
            ("%g", 100000.0, "100000"),
            ("%g", 999999.5, "1e+06"),
            ("%g", 0.0001, "0.0001"),
            ("%G", 0.000015, "1.5E-05"),
            ("%#g", 1.5, "1.50000"),
            ("%.0g", 0.0, "0"),
            ("%a", 0.75, "0x1.8p-1"),
            ("%a", 0.0, "0x0p+0"),
            ("%.1A", 255.0, "0X2.0P+7"),
            ("%a", 5e-324, "0x0.0000000000001p-1022"),
            ("%06f", f64::NEG_INFINITY, "  -inf"),
            ("%F", -f64::NAN, "NAN"),
        ];
        for (text, value, expected) in cases {
            assert_eq!(apply(text, Word::F64, f64::to_bits(value)), expected, "{text}");
        }
    }
}
