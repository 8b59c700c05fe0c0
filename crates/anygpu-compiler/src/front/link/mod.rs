//! Links a kernel and the WESL modules that it imports into one WGSL text.
//!
//! `loader` parses modules as they are needed, and `resolve` finds the declaration behind each name.
//! `graph` follows those from the kernel's own, `names` gives each a name that is free, and `output`
//! writes them out, with a map back to the user's files. Plain WGSL skips all of this.

mod dependents;
mod folders;
mod graph;
mod instance;
mod linked;
mod loader;
mod names;
mod output;
mod resolve;
mod settings;

pub use dependents::{Dependence, Dependents};
pub(crate) use linked::Linked;
