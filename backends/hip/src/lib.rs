//! The HIP backend of anygpu.
