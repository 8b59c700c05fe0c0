//! Estimates how far constants expand, since naga copies a composite constant at each use, and a
//! few lines of `const b = array(a, a);` would exhaust memory inside its parser.

use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::tokens;
use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::EXPANDED_CONSTANTS;

pub(super) fn check(source: &str) -> Result<(), Diagnostic> {
    let (starts, words): (Vec<usize>, Vec<&str>) = tokens(source).unzip();
    let mut sizes =
        Sizes { initialisers: composite_constants(&words), known: FxHashMap::default() };
    let mut total = 0_u64;
    for (&start, word) in starts.iter().zip(&words) {
        total = total.saturating_add(sizes.of(word));
        if total > EXPANDED_CONSTANTS {
            let message =
                format!("copies of constants pass the limit of {EXPANDED_CONSTANTS} elements");
            let span = Span::from(start..start + word.len());
            return Err(Diagnostic::new(CompileErrorKind::Limit, message).at(span, ""));
        }
    }
    Ok(())
}

/// The tokens of each `const` that may be an array or a struct, or another name for one.
fn composite_constants<'a>(words: &'a [&'a str]) -> FxHashMap<&'a str, &'a [&'a str]> {
    let declared = words.windows(2).filter(|pair| matches!(pair[0], "struct" | "alias"));
    let types: FxHashSet<_> = declared.map(|pair| pair[1]).chain(["array"]).collect();
    let constants = words.split(|&word| word == ";").filter_map(|statement| {
        let keyword = statement.iter().rposition(|&word| word == "const")?;
        let (name, rest) = statement[keyword + 1..].split_first()?;
        let is_renaming = matches!(rest, [.., "=", _]);
        (is_renaming || rest.iter().any(|word| types.contains(word))).then_some((*name, rest))
    });
    constants.collect()
}

struct Sizes<'a> {
    initialisers: FxHashMap<&'a str, &'a [&'a str]>,
    known: FxHashMap<&'a str, u64>,
}

impl<'a> Sizes<'a> {
    /// About how many elements `word` stands for.
    fn of(&mut self, word: &'a str) -> u64 {
        // Taking the initialiser out also ends a cycle, which naga will report.
        if let Some(initialiser) = self.initialisers.remove(word) {
            let parts = initialiser.iter().map(|&part| self.of(part).max((part == ",").into()));
            let size = parts.fold(0, u64::saturating_add);
            self.known.insert(word, size);
        }
        self.known.get(word).copied().unwrap_or(0)
    }
}
