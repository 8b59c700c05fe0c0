//! The Vulkan, Metal and DX12 backend of anygpu, over wgpu.
//!
//! wgpu promises less than [`anygpu_hal::Device`] does, and this crate makes up the difference. Each
//! layer uses only those that are listed before it:
//!
//! | Layer | Job |
//! |---|---|
//! | `rewrite` | Changes a kernel so that it sees exact views and the whole grid. |
//! | `adapter` | Describes an adapter, and opens a wgpu device whose failures are values. |
//! | `resource` | Buffers and pipelines. |
//! | `command` | Encodes dispatches, fills and copies into batches, and submits them. |
//! | `device` | Implements [`anygpu_hal::Device`], with transfers to and from the host. |
//! | `instance` | Finds the adapters, and implements [`anygpu_hal::Backend`]. |
//! | `interop` | Adopts an application's own device, and shares buffers with it. |
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod adapter;
mod command;
mod device;
mod error;
mod instance;
pub mod interop;
mod resource;
mod rewrite;
#[cfg(test)]
mod tests;

pub use instance::WgpuBackend;
