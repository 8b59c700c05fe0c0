//! What a source may need, whichever of its conditions hold. Errors are left for its parsing.

use super::extent::{self, text};
use super::{imports, paths};
use crate::front::syntax::lexer::{Kind, tokens};

/// Whether `source` has anything that WGSL lacks.
pub(crate) fn is_wesl(source: &str) -> bool {
    // Most sources are cleared without being split into tokens.
    let is_suspect = |after: &str| {
        !after.starts_with(char::is_alphabetic)
            || after.starts_with("if")
            || after.starts_with("el")
    };
    if !["::", "import", "public"].iter().any(|word| source.contains(word))
        && !source.split('@').skip(1).any(is_suspect)
    {
        return false;
    }
    tokens(source).windows(2).any(|pair| {
        matches!(
            (pair[0].text, pair[1].text),
            ("::" | "import" | "public", _) | ("@", "if" | "elif" | "else" | "!")
        )
    })
}

/// Whether a condition of `source` tests `flag`.
pub(crate) fn tests_flag(source: &str, flag: &str) -> bool {
    source.contains(flag) && flags(source).contains(&flag)
}

fn flags(source: &str) -> Vec<&str> {
    let (tokens, mut flags, mut at) = (tokens(source), Vec::new(), 0);
    while at < tokens.len() {
        if matches!((text(&tokens, at), text(&tokens, at + 1)), ("@", "if" | "elif")) {
            let end = extent::attribute(&tokens, at);
            let words = tokens[at + 2..end].iter().filter(|it| it.kind == Kind::Word);
            flags.extend(words.map(|it| it.text));
            at = end;
        } else {
            at += 1;
        }
    }
    flags
}

/// The paths in `source` that may be those of modules, with imported names written out.
pub(crate) fn modules_named(source: &str) -> Vec<Vec<&str>> {
    let (tokens, mut imports, mut inline, mut at) =
        (paths::lex(source, 0), Vec::new(), Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let end = if token.text == "import" { extent::through(&tokens, at, ";") } else { at + 1 };
        if token.text == "import" {
            imports.extend(imports::parse(&tokens[at..end]).unwrap_or_default());
        } else if token.kind == Kind::Word && token.text.contains(':') {
            inline.push(paths::segments(token.text));
        }
        at = end;
    }
    inline.sort_unstable();
    inline.dedup();
    let mut modules = Vec::new();
    for path in inline.iter().filter_map(|path| Some(path.split_last()?.1)) {
        let bound = imports.iter().filter(|import| Some(&import.name.text) == path.first());
        modules.extend(bound.map(|import| [&import.path, &path[1..]].concat()));
        modules.push(path.to_vec());
    }
    for import in imports {
        modules.extend(import.path.split_last().map(|(_, parent)| parent.to_vec()));
        modules.push(import.path);
    }
    modules
}
