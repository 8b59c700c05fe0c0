//! The checker: a device that interprets kernels, and fails a launch that has a hazard.
//!
//! `plan` gives each of a kernel's values and variables a place, and `run` walks naga's statements.
//! `race` remembers who touched what, and `report` puts a finding into words. Nothing here uses the
//! compiler's lowering or its IR, so the checker is also an oracle for them.
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod backend;
mod device;
mod plan;
mod race;
mod report;
mod run;
mod settings;
mod shape;

use anygpu_hal::{Error, ErrorKind, Result};

pub use backend::CheckBackend;

/// What the front end should have refused.
#[cold]
fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the checker cannot run {what:?}"))
}

/// Zeros that cost nothing until they are written, or an error where the host has no room.
fn zeros<T: bytemuck::Zeroable>(len: u64) -> Result<Vec<T>> {
    (usize::try_from(len).ok())
        .and_then(|len| bytemuck::allocation::try_zeroed_vec(len).ok())
        .ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the host refused the memory"))
}
