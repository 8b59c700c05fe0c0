//! Kernels, which belong to no device.

mod builder;
mod cache;
mod definition;
mod handle;
mod native;
mod package;
mod signature;
mod slot;

pub use builder::KernelBuilder;
pub(crate) use cache::evict_unused;
pub(crate) use definition::{Definition, KernelId, Native, Versions};
pub use handle::Kernel;
pub use native::{NativeBuilder, NativeType};
pub use package::Package;
pub(crate) use signature::{Number, Source};
pub(crate) use slot::Slot;
