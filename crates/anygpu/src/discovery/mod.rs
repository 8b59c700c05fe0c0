//! Finding, naming, choosing and opening devices.

mod builtin;
mod entry;
mod listing;
mod open;
mod rank;
mod registry;
mod selection;

pub use listing::{Diagnosis, device_count, devices, diagnose};
pub use rank::local_rank;
pub use registry::register;
pub use selection::Selection;
