//! The host's side of `debugPrintf` and `assert`.
//!
//! The front end turns each call into writes to one more storage buffer, the [`Log`]. So a backend
//! needs to know nothing of either.

mod conversion;
mod format;
mod log;

pub(crate) use conversion::{Conversion, Word};
pub(crate) use format::Format;
pub use log::{Failure, Log};
pub(crate) use log::{Field, RECORD_WORDS, Site};
