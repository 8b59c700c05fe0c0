//! Scans for any type and operator, to call from a kernel.

anygpu::package! {
    /// Has the module `scans::block`.
    pub const WESL = ["block.wesl"];
}
