//! [`Grid`]: the size of a launch.

/// How many invocations a launch runs. A grid beyond a device's limits is split, and the kernel
/// cannot tell. More than 2^32 invocations on an axis is an error. So is any grid that
/// [native code](crate::Kernel::native) would need split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    counts: [usize; 3],
    unit: Unit,
    pub(super) shared_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unit {
    Threads,
    Groups,
}

impl Grid {
    /// At least `x` invocations: the count is rounded up to whole workgroups.
    pub const fn threads(x: usize) -> Self {
        Self::threads_3d(x, 1, 1)
    }

    /// At least `x` by `y` invocations.
    pub const fn threads_2d(x: usize, y: usize) -> Self {
        Self::threads_3d(x, y, 1)
    }

    /// At least `x` by `y` by `z` invocations.
    pub const fn threads_3d(x: usize, y: usize, z: usize) -> Self {
        Self { counts: [x, y, z], unit: Unit::Threads, shared_bytes: 0 }
    }

    /// `x` workgroups.
    pub const fn groups(x: usize) -> Self {
        Self::groups_3d(x, 1, 1)
    }

    /// `x` by `y` workgroups.
    pub const fn groups_2d(x: usize, y: usize) -> Self {
        Self::groups_3d(x, y, 1)
    }

    /// `x` by `y` by `z` workgroups.
    pub const fn groups_3d(x: usize, y: usize, z: usize) -> Self {
        Self { counts: [x, y, z], unit: Unit::Groups, shared_bytes: 0 }
    }

    /// Gives each workgroup of a native kernel this much dynamic shared memory. WGSL ignores it.
    #[must_use]
    pub const fn with_shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    #[inline]
    pub(super) fn in_groups(self, workgroup_size: [u32; 3]) -> [u64; 3] {
        let count = |axis: usize| match self.unit {
            Unit::Threads => (self.counts[axis] as u64).div_ceil(workgroup_size[axis].into()),
            Unit::Groups => self.counts[axis] as u64,
        };
        [count(0), count(1), count(2)]
    }
}
