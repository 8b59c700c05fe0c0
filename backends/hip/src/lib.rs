//! The HIP backend of anygpu.

mod generate;

pub use generate::generate_source;
