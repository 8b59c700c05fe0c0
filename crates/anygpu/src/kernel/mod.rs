//! Kernels, which belong to no device.

mod cache;
mod definition;
mod handle;
mod native;
mod signature;
mod slot;

pub(crate) use cache::evict_unused;
pub(crate) use definition::{Definition, KernelId, Native, Versions};
pub use handle::{Kernel, KernelBuilder};
pub use native::{NativeBuilder, NativeType};
pub(crate) use signature::{Number, Source};
pub(crate) use slot::Slot;
