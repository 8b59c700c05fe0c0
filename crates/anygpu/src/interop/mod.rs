//! Sharing memory, streams and contexts with foreign code.

mod adopt;
pub mod dlpack;
mod loan;

pub use loan::Loan;
