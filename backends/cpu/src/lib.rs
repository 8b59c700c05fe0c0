//! The SIMD CPU backend of anygpu.
//!
//! A kernel runs as *gangs*: up to 64 invocations, one in each lane of a few vector registers. `plan`
//! chooses the gang and finds what varies across it, and `emit` turns the compiler's scalar IR into the
//! `vector` IR. `x86` compiles that for AVX2 or AVX-512, and `cranelift` for any other processor.
//!
//! A `queue` runs each `command` in order. A `launch` that is not brief runs in `parallel`, through
//! the `pool`. Kernels poll their device's `status`, so that an abort can stop them.
//!
//! Nothing here is stable: use the `anygpu` crate.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod abi;
mod arguments;
mod backend;
mod code;
mod command;
mod copies;
mod cranelift;
mod device;
mod emit;
mod host;
mod isa;
mod kernel;
mod launch;
mod memory;
mod parallel;
mod partition;
mod placement;
mod plan;
mod pool;
mod queue;
mod scratch;
mod stack;
mod status;
#[cfg(test)]
mod tests;
mod vector;
mod x86;

pub use backend::CpuBackend;
