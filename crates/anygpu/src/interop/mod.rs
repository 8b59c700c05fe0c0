//! Sharing memory, streams and contexts with foreign code.

mod adopt;
#[cfg(feature = "cudarc")]
mod cudarc;
pub mod dlpack;
mod loan;
#[cfg(feature = "wgpu-interop")]
mod wgpu;

pub use loan::Loan;
