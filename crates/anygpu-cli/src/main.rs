//! The `anygpu` program.
fn main() {}
