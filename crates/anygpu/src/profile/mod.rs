//! What a profiler finds: a [`Record`] of each operation, and a [`Profile`] of many.
//!
//! [`Device::profile`](crate::Device::profile) times a part of a program. With `ANYGPU_PROFILE` set
//! to a file's path, every device of a process adds its records to that file, which
//! [`Profile::read`] reads. That is how `anygpu profile` works.

mod log;
mod record;
mod table;
mod trace;

pub(crate) use log::Log;
pub use record::{Profile, Record};
pub use table::Total;
