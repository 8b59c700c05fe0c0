//! The second layer: typed buffers and views, over untyped extents of allocations, and what is
//! known of their bytes. Of all the work that a device does, it queues only lazy zeros.

mod allocation;
mod buffer;
mod extent;
mod pinned;
mod poison;
mod sharing;
mod strided;
mod uses;
mod view;
mod zeros;

pub(crate) use allocation::Allocation;
pub use buffer::Buffer;
pub(crate) use extent::{Extent, Hold, OwnedExtent};
pub use pinned::PinnedBuffer;
pub(crate) use sharing::Claim;
pub(crate) use strided::Placement;
pub use strided::Strided;
pub(crate) use uses::{Effect, Use, lock};
pub use view::{InPlace, View, ViewMut};
