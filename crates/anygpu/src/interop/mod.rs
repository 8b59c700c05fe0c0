//! Sharing memory, streams and contexts with foreign code.

mod adopt;
#[cfg(feature = "cudarc")]
mod cudarc;
pub mod dlpack;
mod loan;

pub use loan::Loan;
