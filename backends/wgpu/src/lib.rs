//! The Vulkan, Metal and DX12 backend of anygpu, over wgpu.
//!
//! wgpu promises less than [`anygpu_hal::Device`] does. The difference is made up in three places:
//! `rewrite` changes a kernel so that it sees exact views and the whole grid, `launch` binds
//! memory at any offset, and `transfer` moves bytes at any alignment.
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod adapter;
mod backend;
mod batch;
mod clock;
mod code;
mod context;
mod device;
mod download;
mod heap;
mod launch;
mod memory;
mod probe;
mod profile;
mod queue;
mod receipt;
mod rewrite;
mod rows;
mod staging;
mod starter;
#[cfg(test)]
mod tests;
mod transfer;

pub use backend::WgpuBackend;

/// Up to this many arguments need no heap.
type Few<T> = smallvec::SmallVec<[T; 8]>;
