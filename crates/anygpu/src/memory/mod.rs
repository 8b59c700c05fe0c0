//! Device memory: typed buffers and views, over untyped extents of allocations.

mod allocation;
mod allocator;
mod buffer;
mod extent;
mod host;
mod methods;
mod peers;
mod poison;
mod ranges;
mod staged;
mod strided;
mod submit;
mod transfer;
mod usage;
mod view;
mod zeros;

pub(crate) use allocation::Allocation;
pub use allocator::MemoryStats;
pub(crate) use allocator::{Allocator, retry_with_room};
pub use buffer::Buffer;
pub(crate) use extent::Extent;
pub use host::PinnedBuffer;
pub(crate) use peers::Peers;
pub(crate) use poison::or_poison;
pub(crate) use staged::StagingPool;
pub use strided::Strided;
pub(crate) use submit::{resubmit, submit, submit_once};
pub(crate) use usage::Access;
pub use view::{View, ViewMut};
