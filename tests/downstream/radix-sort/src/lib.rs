//! Sorts `u32` keys on any anygpu device.

use std::mem;

use anygpu::{Buffer, Grid, Launcher, Result, ViewMut};

#[anygpu::wgsl("scan.wesl", use scans::WESL)]
mod scan {}
#[anygpu::wgsl("sort.wgsl")]
mod sort {}

const DIGITS: usize = sort::DIGITS as usize;
/// Keys for each invocation.
const RUN_LEN: usize = 64;

/// Queues a sort of `keys`, in place and ascending. It needs about 1.25 times their memory besides.
pub fn sort<'k>(on: &impl Launcher, keys: impl Into<ViewMut<'k, u32>>) -> Result<()> {
    let mut keys = keys.into();
    if keys.is_empty() {
        return Ok(());
    }
    let runs = keys.len().div_ceil(RUN_LEN);
    let (mut spare, mut counts) = (on.zeros(keys.len())?, on.zeros(DIGITS * runs)?);

    // The rounds are even in number, so the last writes `keys`.
    let (mut from, mut to) = (keys.view_mut(), spare.view_mut());
    for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
        // A launch refuses 2^32 keys, so no kernel sees a count that was cut short.
        let round = sort::Round::new(shift, runs as u32, RUN_LEN as u32);
        sort::count(on, Grid::threads(runs), round, &from, &mut counts)?;
        prefix_sums(on, &mut counts)?;
        sort::scatter(on, Grid::threads(runs), round, &from, &counts, &mut to)?;
        mem::swap(&mut from, &mut to);
    }
    Ok(())
}

/// Replaces each value by the sum of those before it.
fn prefix_sums(on: &impl Launcher, values: &mut Buffer<u32>) -> Result<()> {
    let [block, ..] = scan::within_blocks::WORKGROUP_SIZE;
    let mut totals = on.zeros(values.len().div_ceil(block as usize))?;
    let grid = Grid::groups(totals.len());
    scan::within_blocks(on, grid, &mut *values, &mut totals)?;
    if totals.len() > 1 {
        prefix_sums(on, &mut totals)?;
        scan::add_starts(on, grid, values, &totals)?;
    }
    Ok(())
}
