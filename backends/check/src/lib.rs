//! The checker: a device that interprets kernels, and fails a launch that has a hazard.
//!
//! `plan` assigns storage to each of a kernel's values and variables, and `run` walks naga's
//! statements. `race` remembers who accessed what, and `report` puts a finding into words. Nothing
//! here uses the compiler's lowering or its IR, so the checker is also an oracle for them.
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod backend;
mod device;
mod error;
mod grid;
mod interpreter;
mod memory;
mod plan;
mod pointer;
mod race;
mod report;
mod run;
mod settings;
mod shape;
mod status;

pub use backend::CheckBackend;
pub use interpreter::Interpreter;
