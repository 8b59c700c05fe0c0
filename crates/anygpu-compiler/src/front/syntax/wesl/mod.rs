//! What WESL adds to WGSL's grammar: conditions, imports, paths and visibility.
//!
//! These are taken out of the tokens, and WGSL's own parser reads what is left.

mod conditions;
mod extent;
mod imports;
mod paths;
mod survey;
mod unit;

pub(crate) use imports::{Fragment, Import};
pub(crate) use paths::segments;
pub(crate) use survey::{is_wesl, modules_named, tests_flag};
pub(crate) use unit::{Declared, DeclaredKind, Unit};
