//! The SIMD CPU backend of anygpu.
