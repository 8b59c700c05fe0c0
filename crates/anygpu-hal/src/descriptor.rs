//! The arguments of a device's methods: allocations, regions, rows, launches and commands.

use crate::{Code, Memory};

/// The most [`Argument::Data`] bytes in one launch, with each argument rounded up to 16.
///
/// More than that reaches a backend in memory.
pub const MAX_DATA_BYTES: u64 = 2048;

/// A request for memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Allocation {
    /// Never zero. Device memory is within [`max_buffer_bytes`](crate::Limits::max_buffer_bytes).
    pub bytes: u64,
    /// Where it lives. A backend answers a kind that it does not know as unsupported.
    pub kind: MemoryKind,
}

impl Allocation {
    /// A request for device memory.
    #[doc(hidden)]
    pub fn new(bytes: u64) -> Self {
        Self { bytes, kind: MemoryKind::Device }
    }

    /// A request for pinned host memory.
    #[doc(hidden)]
    pub fn pinned(bytes: u64) -> Self {
        Self { bytes, kind: MemoryKind::Pinned }
    }
}

/// Where memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// Where kernels reach it fastest.
    Device,
    /// In the host's memory, page-locked for every device of the backend, and aligned to 256. It
    /// is asked only of a device that [pins memory](crate::DeviceInfo::pins_memory).
    Pinned,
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

/// A copy of at least two evenly spaced rows, between two regions that do not overlap.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Rows<'a> {
    /// The first row written. It is not empty.
    pub target: Region<'a>,
    /// Bytes from the start of one written row to the next: at least a row's length.
    pub target_pitch: u64,
    /// The first row read, which has the same length.
    pub source: Region<'a>,
    /// Bytes from the start of one read row to the next: at least a row's length.
    pub source_pitch: u64,
    /// How many rows there are. All lie within their memory.
    pub count: u64,
}

impl<'a> Rows<'a> {
    /// `count` rows, from the first row and the pitch of each side.
    #[doc(hidden)]
    pub fn new(target: (Region<'a>, u64), source: (Region<'a>, u64), count: u64) -> Self {
        let ((target, target_pitch), (source, source_pitch)) = (target, source);
        Self { target, target_pitch, source, source_pitch, count }
    }

    /// Each row's target and source.
    pub fn each(&self) -> impl Iterator<Item = (Region<'a>, Region<'a>)> {
        let moved = |first: Region<'a>, by| Region { offset: first.offset + by, ..first };
        (0..self.count).map(move |row| {
            let (target_step, source_step) = (row * self.target_pitch, row * self.source_pitch);
            (moved(self.target, target_step), moved(self.source, source_step))
        })
    }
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
    /// For [indirect](crate::Program::is_indirect) code, and only for that: three `u32`s at an
    /// offset that is a multiple of 4. No `read_write` argument overlaps them.
    ///
    /// When the launch's turn comes, it runs the grid that [`indirect_grid`] gives for them,
    /// whatever the device's limits are. `first_group`, `groups` and `grid` then mean nothing.
    pub indirect: Option<Region<'a>>,
}

impl<'a> Launch<'a> {
    /// A launch of all of `grid`.
    #[doc(hidden)]
    pub fn new(grid: [u32; 3], arguments: &'a [Argument<'a>]) -> Self {
        Self { arguments, first_group: [0; 3], groups: grid, grid, shared_bytes: 0, indirect: None }
    }
}

/// The grid of an indirect launch whose memory holds `counts`, or `None` if nothing runs.
///
/// Nothing runs for an empty grid, for one with more than 2^32 invocations on an axis, or for one
/// of 2^32 workgroups or more. So a workgroup's number within the grid fits a `u32`.
pub fn indirect_grid(counts: [u32; 3], workgroup_size: [u32; 3]) -> Option<[u32; 3]> {
    let total = counts.into_iter().try_fold(1, u32::checked_mul)?;
    let fits = |axis: usize| u64::from(counts[axis]) * u64::from(workgroup_size[axis]) <= 1 << 32;
    (total > 0 && (0..3).all(fits)).then_some(counts)
}

/// One step of a [graph](crate::Device::build_graph): the arguments of the method of its name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the method's arguments")]
pub enum Command<'a> {
    /// As [`Device::fill`](crate::Device::fill).
    Fill { target: Region<'a>, pattern: [u8; 4] },
    /// As [`Device::copy`](crate::Device::copy).
    Copy { target: Region<'a>, source: Region<'a> },
    /// As [`Device::copy_rows`](crate::Device::copy_rows).
    CopyRows(Rows<'a>),
    /// As [`Device::launch`](crate::Device::launch).
    Launch { code: &'a Code, launch: Launch<'a> },
}
