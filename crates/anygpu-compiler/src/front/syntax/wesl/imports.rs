//! The grammar of `import`.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::paths::{self, segments};
use crate::error::Diagnostic;
use crate::front::syntax::lexer::Token;
use crate::front::syntax::nesting;
use crate::front::syntax::parser::{Parsed, Parser};
use crate::limits::MAX_PATH_SEGMENTS;

/// One name that an `import` binds. A collection gives several.
pub(crate) struct Import<'s> {
    /// Of a declaration or a module. With a wildcard, of a module.
    pub(crate) path: Vec<&'s str>,
    /// The name, which is `*` for a wildcard.
    pub(crate) name: Token<'s>,
    /// From `@set(name, value)`: what replaces declarations of the imported module.
    pub(crate) settings: Rc<[(Token<'s>, Fragment<'s>)]>,
    /// Whether other modules can import the name from this one.
    pub(crate) is_public: bool,
}

/// A type or an expression that replaces a declaration's own.
#[derive(Clone)]
pub(crate) struct Fragment<'s> {
    pub(crate) bytes: Range<usize>,
    pub(crate) uses: Vec<Token<'s>>,
}

impl<'s> Fragment<'s> {
    /// Reads all of a `source` that lies at offset `start`.
    pub(crate) fn parse(source: &'s str, start: usize) -> Parsed<Self> {
        let tokens = paths::lex(source, start);
        nesting::check(&tokens)?;
        let mut parser = Parser::new(&tokens);
        let fragment = parser.fragment()?;
        if parser.peek().is_empty() { Ok(fragment) } else { Err(parser.expected("nothing more")) }
    }

    /// The name or the path, if it is nothing else.
    pub(crate) fn as_name(&self) -> Option<Token<'s>> {
        self.uses.first().copied().filter(|it| it.span.to_range().as_ref() == Some(&self.bytes))
    }
}

/// Reads one statement, from its attributes to its `;`.
pub(super) fn parse<'s>(statement: &[Token<'s>]) -> Parsed<Vec<Import<'s>>> {
    nesting::check(statement)?;
    let mut parser = Parser::new(statement);
    let (mut settings, mut is_public) = (Vec::new(), false);
    while parser.eat("@") {
        let attribute = parser.word()?;
        match attribute.text {
            "set" => settings.push(parser.setting()?),
            "publish" => is_public = true,
            // It can only turn off warnings, and we give none.
            "diagnostic" => while parser.next_if(|_| true).is_some_and(|it| it.text != ")") {},
            name => {
                let message = format!("`@{name}` does not apply to an import");
                return Err(Diagnostic::invalid(message, attribute.span));
            }
        }
    }
    is_public |= parser.eat("public");
    parser.expect("import")?;
    let (mut leaves, settings) = (Vec::new(), Rc::from(settings));
    parser.import_tree(&[], &mut leaves)?;
    parser.expect(";")?;
    let import = |(path, name)| Import { path, name, settings: Rc::clone(&settings), is_public };
    Ok(leaves.into_iter().map(import).collect())
}

impl<'s> Parser<'_, 's> {
    fn fragment(&mut self) -> Parsed<Fragment<'s>> {
        let bytes = self.expression()?.span.to_range().unwrap_or_default();
        Ok(Fragment { bytes, uses: mem::take(&mut self.uses) })
    }

    fn setting(&mut self) -> Parsed<(Token<'s>, Fragment<'s>)> {
        self.expect("(")?;
        let name = self.word()?;
        self.expect(",")?;
        let value = self.fragment()?;
        self.eat(",");
        self.expect(")")?;
        Ok((name, value))
    }

    /// Adds the path and the name of each import that is written after `prefix`.
    fn import_tree(
        &mut self,
        prefix: &[&'s str],
        leaves: &mut Vec<(Vec<&'s str>, Token<'s>)>,
    ) -> Parsed<()> {
        if self.eat("{") {
            return self.list("}", |parser| parser.import_tree(prefix, leaves)).map(drop);
        }
        if let Some(star) = self.next_if(|token| token.text == "*" && !prefix.is_empty()) {
            leaves.push((prefix.to_vec(), star));
            return Ok(());
        }
        let written = self.word()?;
        let path = [prefix, &segments(written.text)].concat();
        // Each import of a collection has its own copy of the path.
        if path.len() > MAX_PATH_SEGMENTS {
            let message = format!("the path is past the limit of {MAX_PATH_SEGMENTS} names");
            return Err(Diagnostic::limit(message, written.span));
        }
        if self.eat("::") {
            return self.import_tree(&path, leaves);
        }
        let last = Token { text: path.last().copied().unwrap_or_default(), ..written };
        let name = if self.eat("as") { self.word()? } else { last };
        leaves.push((path, name));
        Ok(())
    }
}
