//! One module, as the linker needs it.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::extent::{self, bytes, text};
use super::imports::{self, Import};
use super::{conditions, paths};
use crate::error::Diagnostic;
use crate::front::syntax::lexer::{Kind, Token};
use crate::front::syntax::nesting;
use crate::front::syntax::parser::{Parsed, Parser};
use crate::front::syntax::tree::{DeclarationKind, Item, ItemKind};

/// What is left of a module once its conditions are applied.
#[derive(Default)]
pub(crate) struct Unit<'s> {
    pub(crate) imports: Vec<Import<'s>>,
    /// The keyword and the bytes of each directive.
    pub(crate) directives: Vec<(&'s str, Range<usize>)>,
    pub(crate) items: Vec<Declared<'s>>,
    /// The bytes that are to be left out of the items, in order.
    pub(crate) removed: Vec<Range<usize>>,
}

/// Something at module scope.
pub(crate) struct Declared<'s> {
    pub(crate) kind: DeclaredKind<'s>,
    /// An assertion has none.
    pub(crate) name: Option<Token<'s>>,
    pub(crate) is_private: bool,
    pub(crate) bytes: Range<usize>,
    /// The offset of what a substitution replaces: the body, or else the `=` or the `;`.
    pub(crate) definition: usize,
    /// The names and the paths in it that are not local, in order.
    pub(crate) uses: Vec<Token<'s>>,
    /// Words among which are all its local names.
    pub(crate) locals: FxHashSet<&'s str>,
}

#[derive(PartialEq)]
pub(crate) enum DeclaredKind<'s> {
    Alias,
    Assertion,
    Constant,
    EntryPoint,
    Function {
        parameters: Vec<&'s str>,
        has_result: bool,
    },
    Override,
    /// A variable that a launch supplies.
    Resource,
    Struct,
    Variable,
}

impl<'s> Unit<'s> {
    /// Reads a `source` that lies at offset `start`.
    pub(crate) fn parse(
        source: &'s str,
        start: usize,
        is_set: &dyn Fn(&str) -> bool,
    ) -> Parsed<Self> {
        let (all, mut unit) = (paths::lex(source, start), Self::default());
        let (mut kept, mut next) = (Vec::new(), 0);
        for removal in conditions::removals(&all, is_set)? {
            kept.extend(&all[next..removal.start]);
            next = removal.end;
            unit.removed.push(bytes(&all[removal]));
        }
        kept.extend(&all[next..]);
        let body = unit.read_header(&kept)?;
        unit.read_items(&kept[body..])?;
        Ok(unit)
    }

    /// Reads the imports and the directives, and says where they end.
    fn read_header(&mut self, tokens: &[Token<'s>]) -> Parsed<usize> {
        let mut start = 0;
        loop {
            let keyword = extent::attributes(tokens, start);
            let end = extent::through(tokens, keyword, ";");
            match (text(tokens, keyword), text(tokens, keyword + 1)) {
                ("import", _) | ("public", "import") => {
                    self.imports.extend(imports::parse(&tokens[start..end])?);
                }
                (keyword @ ("enable" | "requires" | "diagnostic"), _) => {
                    self.directives.push((keyword, bytes(&tokens[start..end])));
                }
                // Any module may be imported with a wildcard.
                ("wildcardable", ";") if text(tokens, start + 1) == "!" => {}
                _ => return Ok(start),
            }
            start = end;
        }
    }

    fn read_items(&mut self, written: &[Token<'s>]) -> Parsed<()> {
        let (mut tokens, mut private) = (Vec::new(), FxHashSet::default());
        for (at, &token) in written.iter().enumerate() {
            match (token.text, text(written, at + 1)) {
                ("import", next) if next != ":" => {
                    let message = "an import must come before all declarations";
                    return Err(Diagnostic::invalid(message, token.span));
                }
                (
                    "public" | "private",
                    "alias" | "const" | "fn" | "override" | "struct" | "var",
                ) => {
                    private.extend((token.text == "private").then_some(tokens.len()));
                    self.removed.push(bytes(&[token]));
                }
                _ => tokens.push(token),
            }
        }
        self.removed.sort_by_key(|range| range.start);
        nesting::check(&tokens)?;
        let items = Parser::new(&tokens).module()?.items;
        let position = |item: &Item<'_>| {
            let start = item.head.to_range().unwrap_or_default().start;
            tokens.partition_point(|&token| bytes(&[token]).start < start)
        };
        let ends = items.iter().skip(1).map(position).chain([tokens.len()]);
        for (item, end) in items.iter().zip(ends) {
            let start = position(item);
            let is_private = private.contains(&extent::attributes(&tokens, start));
            self.items.push(Declared::new(item, &tokens[start..end], is_private));
        }
        Ok(())
    }
}

impl<'s> Declared<'s> {
    fn new(item: &Item<'s>, tokens: &[Token<'s>], is_private: bool) -> Self {
        let mut uses = item.uses.clone();
        uses.sort_by_key(|&token| bytes(&[token]).start);
        let definition = extent::find(tokens, 0, &["{", "=", ";"]);
        let is_local = |pair: &&[Token<'s>]| {
            let start = bytes(&pair[1..]).start;
            matches!(item.kind, ItemKind::Function(_))
                && pair[1].kind == Kind::Word
                && !matches!(pair[0].text, "." | "@" | "fn")
                && uses.binary_search_by_key(&start, |&token| bytes(&[token]).start).is_err()
        };
        Self {
            kind: DeclaredKind::of(item),
            name: item.name(),
            is_private,
            bytes: bytes(tokens),
            definition: bytes(&tokens[definition..]).start,
            locals: tokens.windows(2).filter(is_local).map(|pair| pair[1].text).collect(),
            uses,
        }
    }
}

impl<'s> DeclaredKind<'s> {
    fn of(item: &Item<'s>) -> Self {
        match &item.kind {
            ItemKind::Alias(..) => Self::Alias,
            ItemKind::Assertion(..) => Self::Assertion,
            ItemKind::Struct(..) => Self::Struct,
            ItemKind::Function(_) if item.attribute("compute").is_some() => Self::EntryPoint,
            ItemKind::Function(function) => Self::Function {
                parameters: function.parameters.iter().map(|it| it.name.text).collect(),
                has_result: function.result.is_some(),
            },
            ItemKind::Declaration(declaration) => match declaration.kind {
                DeclarationKind::Const | DeclarationKind::Let => Self::Constant,
                DeclarationKind::Override => Self::Override,
                DeclarationKind::Var { space: Some("storage" | "uniform" | "immediate") } => {
                    Self::Resource
                }
                DeclarationKind::Var { .. } => Self::Variable,
            },
        }
    }
}
