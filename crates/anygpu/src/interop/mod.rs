//! Sharing memory, streams and contexts with foreign code.

mod adopt;
mod loan;

pub use loan::Loan;
