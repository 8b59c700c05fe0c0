//! Device memory: typed buffers and views, over untyped extents of allocations.

mod allocation;
mod allocator;
mod buffer;
mod extent;
mod host;
mod methods;
mod peers;
mod poison;
mod staged;
mod strided;
mod transfer;
mod usage;
mod view;

pub(crate) use allocation::Allocation;
pub(crate) use allocator::Allocator;
pub use allocator::MemoryStats;
pub use buffer::Buffer;
pub(crate) use extent::{Extent, submit, submit_each};
pub use host::PinnedBuffer;
pub(crate) use peers::Peers;
pub(crate) use staged::StagingPool;
pub use strided::Strided;
pub(crate) use usage::Access;
pub use view::{View, ViewMut};
