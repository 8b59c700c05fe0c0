//! How many invocations to run.

use crate::Limits;

/// How many invocations a launch runs. A grid beyond a device's limits is split, and the kernel
/// cannot tell. More than 2^32 invocations on an axis is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    counts: [usize; 3],
    unit: Unit,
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
        Self { counts: [x, y, z], unit: Unit::Threads }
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
        Self { counts: [x, y, z], unit: Unit::Groups }
    }

    pub(super) fn in_groups(self, workgroup_size: [u32; 3]) -> [u64; 3] {
        std::array::from_fn(|axis| match self.unit {
            Unit::Threads => (self.counts[axis] as u64).div_ceil(workgroup_size[axis].into()),
            Unit::Groups => self.counts[axis] as u64,
        })
    }
}

/// Cuts `groups` into boxes that a device runs at once: each one's first group, and its size.
pub(super) fn split(
    groups: [u32; 3],
    workgroup_size: [u32; 3],
    limits: &Limits,
) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let runs = move |axis: usize| {
        let by_invocations = limits.max_launch_invocations / u64::from(workgroup_size[axis]);
        let most = by_invocations.min(limits.max_launch_groups[axis].into()).max(1) as u32;
        let firsts = (0..groups[axis]).step_by(most as usize);
        firsts.map(move |first| (first, most.min(groups[axis] - first)))
    };
    runs(2).flat_map(move |z| {
        runs(1).flat_map(move |y| runs(0).map(move |x| ([x.0, y.0, z.0], [x.1, y.1, z.1])))
    })
}
