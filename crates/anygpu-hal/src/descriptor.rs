//! What a device is asked to do.

use crate::Memory;

/// The most [`Argument::Data`] bytes in one launch, with each argument rounded up to 16.
///
/// More than that reaches a backend in memory.
pub const MAX_DATA_BYTES: u64 = 2048;

/// A request for memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Allocation {
    /// Never zero, and within [`Limits::max_buffer_bytes`](crate::Limits::max_buffer_bytes).
    pub bytes: u64,
    /// Where it lives. A backend answers a kind that it does not know as unsupported.
    pub kind: MemoryKind,
}

impl Allocation {
    /// A request for device memory.
    pub fn new(bytes: u64) -> Self {
        Self { bytes, kind: MemoryKind::Device }
    }
}

/// Where memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Where kernels reach it fastest.
    Device,
}

/// A range of bytes in an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    /// The allocation.
    pub memory: &'a Memory,
    /// Bytes from its start.
    pub offset: u64,
    /// The length in bytes.
    pub len: u64,
}

/// The value of one [`Parameter`](crate::Parameter).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// Memory, for a storage or uniform parameter.
    ///
    /// The offset is a multiple of the parameter's alignment. The length is the parameter's size
    /// plus a whole number, below 2^32, of elements of its runtime-sized array, so it may be zero.
    /// Arguments may share an allocation, but a `read_write` one overlaps no other.
    Memory(Region<'a>),
    /// Host bytes, for a uniform or immediate parameter. They are no longer than the parameter,
    /// and where they are shorter the rest is padding.
    Data(&'a [u8]),
}

/// One launch: a whole grid, or a box cut from a grid that is beyond the device's limits.
///
/// The kernel must see `workgroup_id`, `global_invocation_id` and `num_workgroups` as they are in
/// the whole grid.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// One for each of the program's parameters, in order, and each within the device's limits.
    pub arguments: &'a [Argument<'a>],
    /// The id of the first workgroup to run.
    pub first_group: [u32; 3],
    /// How many workgroups to run on each axis: never zero, and within the device's limits.
    pub groups: [u32; 3],
    /// The whole grid, in workgroups. It has at most 2^32 invocations on each axis.
    pub grid: [u32; 3],
    /// Workgroup memory beyond what the kernel declares. It is zero for a WGSL kernel.
    pub shared_bytes: u32,
}

impl<'a> Launch<'a> {
    /// A launch of all of `grid`.
    pub fn new(grid: [u32; 3], arguments: &'a [Argument<'a>]) -> Self {
        Self { arguments, first_group: [0; 3], groups: grid, grid, shared_bytes: 0 }
    }
}
