//! Declarations that are added to a kernel, for what naga cannot say in an expression.

use std::collections::BTreeMap;

use naga::Span;

use crate::edits::Edits;

/// Ends the name of each helper, and of each local that an edit declares.
pub(super) const SUFFIX: &str = "_as_supplied_by_anygpu";

/// The text of each helper by its name, and the first code that needed it.
#[derive(Default)]
pub(super) struct Helpers(BTreeMap<String, (Span, String)>);

/// A name that no kernel uses, made from `stem`, which may spell a type.
pub(super) fn name(stem: &str) -> String {
    stem.replace(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric(), "_") + SUFFIX
}

/// Whether a helper may call the built-in function `name`, apart from those that printed values use.
pub(super) fn uses(name: &str) -> bool {
    matches!(name, "abs" | "select" | "subgroupExclusiveAdd")
}

impl Helpers {
    /// Returns the name of the helper `stem`. On first use, `text` makes its declaration from that
    /// name, and whatever is reported inside it is reported at `origin`.
    pub(super) fn declare(
        &mut self,
        stem: &str,
        origin: Span,
        text: impl FnOnce(&str) -> String,
    ) -> String {
        let name = name(stem);
        self.0.entry(name.clone()).or_insert_with(|| (origin, text(&name)));
        name
    }

    pub(super) fn append_to(self, edits: &mut Edits) {
        self.0.values().for_each(|(origin, text)| edits.append(*origin, text));
    }
}
