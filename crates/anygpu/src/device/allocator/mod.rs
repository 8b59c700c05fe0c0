//! The caching allocator, and the blocks that it hands out.

mod block;
mod cache;
mod policy;
mod usage;

pub(crate) use block::Block;
pub(crate) use policy::Allocator;
pub(crate) use usage::Access;
