//! [`MemoryStats`], which both a device and an out-of-memory error report.

/// A device's memory, as its allocator sees it. Sizes are in bytes, of whole blocks.
///
/// Adopted memory and the host's are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// What live buffers hold.
    pub in_use: u64,
    /// The most that they have held at once.
    pub peak_in_use: u64,
    /// What dropped buffers have left for reuse.
    pub cached: u64,
    /// The limit from [`Device::set_memory_cap`](crate::Device::set_memory_cap).
    pub cap: Option<u64>,
    /// How many allocations the cache has served.
    pub cache_hits: u64,
    /// How many have needed a new block from the driver.
    pub cache_misses: u64,
}
