//! An `@align` on a member also aligns its struct, which naga forgets once that struct is a member
//! of another. So the outer struct is declared again, with the alignment spelled out.

use std::ops::Range;

use naga::proc::Layouter;
use naga::{Handle, Module, Type, TypeInner};
use rustc_hash::FxHashMap;

use super::text::Text;
use crate::error::Diagnostic;

/// A struct's declaration, by the positions of its words.
struct Declaration {
    words: Range<usize>,
    /// Each member's name, and the bracketed expression of its `@align`.
    members: Vec<(usize, Option<Range<usize>>)>,
}

/// Returns whether the text changed. `module` is what it gave before.
pub(super) fn spell_out(text: &mut Text<'_>, module: &Module) -> Result<bool, Diagnostic> {
    let mut layouter = Layouter::default();
    if !text.words.contains(&"align") || layouter.update(module.to_ctx()).is_err() {
        return Ok(false);
    }
    let declarations = declarations(&text.words);
    // For each type that an attribute aligns, the constant that says how far. Parts come first.
    let mut constants = FxHashMap::<Handle<Type>, String>::default();
    let (mut helpers, mut moved) = (String::new(), Vec::new());
    for (handle, ty) in module.types.iter() {
        let declaration = ty.name.as_deref().and_then(|name| declarations.get(name));
        let (members, declaration) = match (&ty.inner, declaration) {
            (TypeInner::Struct { members, .. }, Some(declaration)) => (members, declaration),
            (TypeInner::Array { base, .. }, _) => {
                constants.extend(constants.get(base).cloned().map(|it| (handle, it)));
                continue;
            }
            _ => continue,
        };
        let whole = text.bytes(declaration.words.clone());
        let (mut respelled, mut copied, mut asked) = (String::new(), whole.start, Vec::new());
        for (member, (name, attribute)) in members.iter().zip(&declaration.members) {
            if let Some(attribute) = attribute {
                asked
                    .push(format!("u32{}", &text.without_helpers()[text.bytes(attribute.clone())]));
            } else if let Some(inherited) = constants.get(&member.ty) {
                let start = text.bytes(*name..name + 1).start;
                respelled +=
                    &format!("{} @align({inherited}) ", &text.without_helpers()[copied..start]);
                copied = start;
                asked.push(inherited.clone());
            }
        }
        if !asked.is_empty() {
            let (name, natural) =
                (format!("anygpu_alignment_{}", handle.index()), layouter[handle].alignment);
            helpers += &format!("const {name} = max({natural}u, {});\n", greatest(&asked));
            constants.insert(handle, name);
        }
        if !respelled.is_empty() {
            helpers.extend([&respelled, &text.without_helpers()[copied..whole.end], "\n"]);
            moved.push(declaration.words.clone());
        }
    }
    let Some(first) = moved.first() else { return Ok(false) };
    text.append_helper(&helpers, &["max", "u32"], text.bytes(first.clone()))?;
    moved.into_iter().for_each(|words| text.erase(words));
    Ok(true)
}

/// A balanced tree, since a long chain would overflow naga's stack.
fn greatest(terms: &[String]) -> String {
    match terms.split_at(terms.len() / 2) {
        ([], only) => only.concat(),
        (left, right) => format!("max({}, {})", greatest(left), greatest(right)),
    }
}

/// The source has parsed, so a struct's body holds no brace, and a colon only after each name.
fn declarations<'a>(words: &[&'a str]) -> FxHashMap<&'a str, Declaration> {
    let starts = (0..words.len()).filter(|&at| matches!(words[at..], ["struct", _, "{", ..]));
    let declaration = |start: usize| {
        let end = start + words[start..].iter().position(|&it| it == "}")? + 1;
        let (mut members, mut attribute) = (Vec::new(), None);
        for at in start..end {
            match words[at..] {
                ["@", "align", "(", ..] => attribute = Some(at + 2..after_bracket(words, at + 2)?),
                [_, ":", ..] => members.push((at, attribute.take())),
                _ => {}
            }
        }
        Some((words[start + 1], Declaration { words: start..end, members }))
    };
    starts.filter_map(declaration).collect()
}

/// The position just after the `)` that matches the `(` at `open`.
fn after_bracket(words: &[&str], open: usize) -> Option<usize> {
    let mut depth = 0;
    let is_match = |word: &&str| {
        depth += i32::from(*word == "(") - i32::from(*word == ")");
        depth == 0
    };
    words[open..].iter().position(is_match).map(|it| open + it + 1)
}
