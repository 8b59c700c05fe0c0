//! The CUDA backend of anygpu.

mod generate;

pub use generate::generate_ptx;
