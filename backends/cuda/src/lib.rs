//! The CUDA backend of anygpu.
