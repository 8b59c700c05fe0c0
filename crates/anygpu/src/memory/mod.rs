//! Device memory: typed buffers and views, over untyped extents of allocations.

mod allocation;
mod buffer;
mod methods;
mod poison;
mod transfer;
mod view;

pub(crate) use allocation::{Allocation, Extent};
pub use buffer::Buffer;
pub use view::{View, ViewMut};
