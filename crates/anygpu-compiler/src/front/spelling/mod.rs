//! Standard WGSL that naga's parser rejects or misreads, respelled so that it does not.
//!
//! An edit never moves the text around it, and helpers go after the end. So every span that naga
//! records is also a span of the user's source.

mod alignment;
mod bitcast;
mod directives;
mod frexp;
mod text;

use naga::Module;
use naga::front::wgsl::parse_str;

use super::parse::syntax_error;
use crate::error::Diagnostic;
use text::Text;

/// The lowest running lane is the one with none before it.
const ELECT: &str =
    "@must_use fn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }";

pub(super) fn parse(source: &str) -> Result<Module, Diagnostic> {
    let mut text = Text::new(source);
    directives::remove_known_extensions(&mut text);
    directives::remove_statement_diagnostics(&mut text);
    bitcast::fold_in_constants(&mut text);
    if let Some(call) = text.calls_of_builtin("subgroupElect").first() {
        text.append_helper(ELECT, &["bool", "subgroupExclusiveAdd"], call.clone())?;
    }
    frexp::respell(&mut text)?;

    let module = parse_text(&text)?;
    if !alignment::spell_out(&mut text, &module)? {
        return Ok(module);
    }
    // Some structs are now among the helpers, so the source no longer parses without them.
    parse_str(text.with_helpers()).map_err(|error| {
        syntax_error(&error).note("an `@align` on a member also aligns its struct")
    })
}

fn parse_text(text: &Text<'_>) -> Result<Module, Diagnostic> {
    parse_str(text.with_helpers()).map_err(|error| {
        // Source that stops short runs on into the helpers, where there is nothing to show.
        let start = error.labels().next().and_then(|(span, _)| span.to_range()).map(|it| it.start);
        let overran = start.is_some_and(|start| start > text.without_helpers().len());
        let own = overran.then(|| parse_str(text.without_helpers()).err()).flatten();
        syntax_error(&own.unwrap_or(error))
    })
}
