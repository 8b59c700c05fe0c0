//! The cases that every anygpu device must pass.
