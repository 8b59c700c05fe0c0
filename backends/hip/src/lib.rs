//! The HIP backend of anygpu.
//!
//! It loads ROCm's runtime on first need, or with the feature `linked` takes it from `hip-sys`.
//! Kernels become HIP C++, which hipRTC compiles. What it shares with CUDA, such as switching
//! devices and owning handles, is in `anygpu-vendor`.
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod api;
mod apu;
mod backend;
mod code;
mod compiler;
#[doc(hidden)]
pub mod declarations;
mod device;
mod diagnosis;
mod generate;
mod image;
mod library;
#[cfg(feature = "linked")]
mod linked;
mod memory;
mod queue;
mod status;

pub use backend::HipBackend;
pub use compiler::compile_code_object;
pub use generate::generate_source;

/// Makes every card claim one architecture. It is reported, and never set.
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The threads in a wavefront that hipRTC compiles for, on an architecture such as `gfx942`.
pub fn wavefront_size(architecture: &str) -> u32 {
    let is_rdna = architecture.strip_prefix("gfx").is_some_and(|number| number.starts_with('1'));
    if is_rdna { 32 } else { 64 }
}
