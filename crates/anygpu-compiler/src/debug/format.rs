//! The format string of a `debugPrintf`, together with the types of its arguments.

use std::mem;

use super::conversion::{Conversion, Word};

/// A format that fits its arguments.
#[derive(Debug)]
pub(crate) struct Format {
    /// Each conversion, with the text before it and the type of what it prints.
    parts: Vec<(String, Conversion, Word)>,
    /// The text after the last, which ends the line.
    tail: String,
}

impl Format {
    /// Reads what stands between the quotes. `next` gives the type of each conversion's argument,
    /// and `invalid` makes the error for a fault in the text.
    pub(crate) fn parse<E>(
        mut text: &str,
        mut next: impl FnMut(&Conversion, &str) -> Result<Word, E>,
        invalid: impl Fn(String) -> E,
    ) -> Result<Self, E> {
        let (mut parts, mut plain) = (Vec::new(), String::new());
        while let Some(at) = text.find(['%', '\\']) {
            plain.push_str(&text[..at]);
            text = &text[at..];
            if let Some(character) = escaped(text) {
                plain.push(character);
                text = &text[2..];
            } else if text.starts_with('%') {
                let (conversion, len) = Conversion::parse(text).map_err(&invalid)?;
                let word = next(&conversion, &text[..len])?;
                parts.push((mem::take(&mut plain), conversion, word));
                text = &text[len..];
            } else {
                return Err(invalid(
                    r#"the only escapes are `\n`, `\r`, `\t`, `\"` and `\\`"#.into(),
                ));
            }
        }
        plain.push_str(text);
        if !plain.ends_with('\n') {
            plain.push('\n');
        }
        Ok(Self { parts, tail: plain })
    }

    /// How many words its arguments take.
    pub(crate) fn words(&self) -> usize {
        self.parts.iter().map(|(_, conversion, word)| conversion.components * word.len()).sum()
    }

    /// The line for arguments with these [words](Self::words).
    pub(crate) fn line(&self, words: &[u32]) -> String {
        let (mut line, mut words) = (String::new(), words.iter());
        for (before, conversion, word) in &self.parts {
            line.push_str(before);
            for component in 0..conversion.components {
                let halves = words.by_ref().take(word.len()).zip([0, 32]);
                let bits = halves.map(|(&half, shift)| u64::from(half) << shift).sum();
                line.extend([
                    if component > 0 { ", " } else { "" },
                    &conversion.apply(*word, bits),
                ]);
            }
        }
        line + &self.tail
    }
}

/// The character that the first two bytes of `text` stand for, if they are an escape.
fn escaped(text: &str) -> Option<char> {
    Some(match text.as_bytes() {
        [b'%', b'%', ..] => '%',
        [b'\\', b'n', ..] => '\n',
        [b'\\', b'r', ..] => '\r',
        [b'\\', b't', ..] => '\t',
        [b'\\', b'"', ..] => '"',
        [b'\\', b'\\', ..] => '\\',
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str, word: Word, words: &[u32]) -> String {
        Format::parse(text, |_, _| Ok(word), |why| why).unwrap().line(words)
    }

    #[test]
    fn a_line_has_its_escapes_and_vectors_and_ends_once() {
        assert_eq!(line(r#"\"%u%%\"\t\\"#, Word::U32, &[7]), "\"7%\"\t\\\n");
        assert_eq!(line(r"(%2v2lx) é\n", Word::U64, &[1, 0, 2, 3]), "( 1, 300000002) é\n");
        assert_eq!(line("", Word::U32, &[]), "\n");
    }
}
