//! The top layer: the public calls that queue work or wait for it. Each checks lengths and devices,
//! and passes the rest to `command`.

mod buffers;
mod device;
mod event;
mod handle;
mod launcher;
mod mapped;
mod profiler;
mod transfer;
pub(crate) mod typed;
mod vector;

pub use event::Event;
pub use handle::Stream;
pub use launcher::Launcher;
pub(crate) use launcher::Sealed;
pub use mapped::{Mapped, MappedMut};
pub use profiler::Profiler;
pub use transfer::{HostMemory, Transfer};
