//! The splitting of a grid that is too large for one launch on a device.

use crate::{Limits, Result, hal};

/// How much of a kernel's grid a device takes at once.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    pub(crate) workgroup_size: [u32; 3],
    /// The most workgroups on each axis.
    pub(crate) max_groups: [u32; 3],
}

impl Split {
    pub(super) fn new(workgroup_size: [u32; 3], limits: &Limits) -> Self {
        let max_groups = std::array::from_fn(|axis| {
            let by_invocations = limits.max_launch_invocations / u64::from(workgroup_size[axis]);
            let by_invocations = by_invocations.min(max_grid_groups(workgroup_size[axis]));
            by_invocations.min(limits.max_launch_groups[axis].into()).max(1) as u32
        });
        Self { workgroup_size, max_groups }
    }

    /// `grid` as the size of one launch, unless it is empty or needs more than one.
    #[inline(always)]
    pub(crate) fn as_one_piece(&self, [x, y, z]: [u64; 3]) -> Option<[u32; 3]> {
        let fit = |count: u64, axis: usize| {
            (count.wrapping_sub(1) < self.max_groups[axis].into()).then_some(count as u32)
        };
        Some([fit(x, 0)?, fit(y, 1)?, fit(z, 2)?])
    }

    /// Calls `each` with the boxes that make up `whole`, which is a launch of all its grid.
    pub(crate) fn for_each_piece<'a, E>(
        &self,
        whole: hal::Launch<'a>,
        mut each: impl FnMut(hal::Launch<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let runs = |axis: usize| {
            let (count, max) = (whole.grid[axis], self.max_groups[axis]);
            (0..count).step_by(max as usize).map(move |first| (first, max.min(count - first)))
        };
        let mut piece = whole;
        for z in runs(2) {
            for y in runs(1) {
                for x in runs(0) {
                    (piece.first_group, piece.groups) = ([x.0, y.0, z.0], [x.1, y.1, z.1]);
                    each(piece)?;
                }
            }
        }
        Ok(())
    }
}

/// The most workgroups that a grid may have on an axis. Their number, and each invocation's id,
/// must fit a `u32`.
pub(crate) fn max_grid_groups(workgroup_size: u32) -> u64 {
    ((1 << 32) / u64::from(workgroup_size)).min(u32::MAX.into())
}
