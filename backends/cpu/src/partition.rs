//! Dividing a launch into numbered items of work, and those into ranges of the grid.

use std::ops;

use anygpu_hal as hal;

use crate::abi::Range;
use crate::code::Code;
use crate::plan::Layout;

/// The workgroups that a launch runs, on each axis.
#[derive(Clone, Copy)]
pub(crate) struct Groups {
    pub(crate) first: [u32; 3],
    pub(crate) count: [u32; 3],
    /// The whole grid, which they may be cut from.
    grid: [u32; 3],
}

impl Groups {
    /// Those of a launch that is not indirect.
    pub(crate) fn of(launch: &hal::Launch<'_>) -> Self {
        Self { first: launch.first_group, count: launch.groups, grid: launch.grid }
    }

    pub(crate) fn whole(grid: [u32; 3]) -> Self {
        Self { first: [0; 3], count: grid, grid }
    }

    /// How many invocations they have, or `u64::MAX` if that is less.
    pub(crate) fn invocations(self, workgroup_size: [u32; 3]) -> u64 {
        self.count.into_iter().chain(workgroup_size).map(u64::from).fold(1, u64::saturating_mul)
    }
}

/// An item is a workgroup, or in a packed kernel a gang with its tile of rows.
#[derive(Clone, Copy)]
pub(crate) struct Partition {
    whole: Range,
    /// From the one that changes fastest.
    axes: [usize; 3],
    /// An item's extent, and the number of items, along each of those.
    steps: [u64; 3],
    counts: [u64; 3],
}

impl Partition {
    pub(crate) fn new(code: &Code, groups: Groups) -> Self {
        let (scale, steps) = match code.gang.layout {
            Layout::Packed { .. } => {
                (code.gang.workgroup_size, [code.gang.lanes, code.tile_rows, 1])
            }
            Layout::Rows | Layout::Flat => ([1; 3], [1; 3]),
        };
        let first = [0, 1, 2].map(|it| groups.first[it] * scale[it]);
        let end = [0, 1, 2].map(|it| first[it] + groups.count[it] * scale[it]);
        let axes = code.gang.axes();
        let counts =
            [0, 1, 2].map(|it| (end[axes[it]] - first[axes[it]]).div_ceil(steps[it]).into());
        Self {
            whole: Range { first, end, grid: groups.grid },
            axes,
            steps: steps.map(u64::from),
            counts,
        }
    }

    pub(crate) fn items(&self) -> u64 {
        self.counts.into_iter().product()
    }

    /// All the items, in as few ranges as can hold them.
    pub(crate) fn planes(&self) -> impl Iterator<Item = Range> {
        let deep = self.axes[2];
        (self.whole.first[deep]..self.whole.end[deep]).map(move |depth| {
            let mut plane = self.whole;
            (plane.first[deep], plane.end[deep]) = (depth, depth + 1);
            plane
        })
    }

    /// Takes as many of the first `items`, up to `limit`, as form a range: part of a row, or some
    /// rows of a plane.
    pub(crate) fn take_range(&self, items: &mut ops::Range<u64>, limit: u64) -> Range {
        let [width, height, _] = self.counts;
        let (x, line) = (items.start % width, items.start / width);
        let left = limit.min(items.end - items.start);
        let start = [x, line % height, line / height];
        let size = if x == 0 && left >= width {
            [width, (left / width).min(height - start[1]), 1]
        } else {
            [left.min(width - x), 1, 1]
        };
        items.start += size[0] * size[1];
        let mut range = self.whole;
        for (at, axis) in self.axes.into_iter().enumerate() {
            let position = |item: u64| {
                (u64::from(self.whole.first[axis]) + item * self.steps[at])
                    .min(self.whole.end[axis].into()) as u32
            };
            (range.first[axis], range.end[axis]) =
                (position(start[at]), position(start[at] + size[at]));
        }
        range
    }
}
