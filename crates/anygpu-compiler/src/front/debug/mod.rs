//! Turns `debugPrintf` and `assert` into writes to the [log](crate::debug::Log).
//!
//! It takes two steps. [`flatten`] checks every call of the source, before naga validates it, and
//! leaves a `DebugPrintf` statement of plain words for each. [`expand`] replaces those that the
//! entry point reaches. A kernel that reaches none gets no log.

mod expand;
mod flatten;
mod statements;

pub(super) use expand::expand;
pub(super) use flatten::flatten;
