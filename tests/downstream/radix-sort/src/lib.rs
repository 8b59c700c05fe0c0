//! Sorts `u32` keys on any anygpu device.

use std::mem;

use anygpu::{Buffer, Grid, Result, Stream, ViewMut};

#[anygpu::wgsl("scan.wgsl")]
mod scan {}
#[anygpu::wgsl("sort.wgsl")]
mod sort {}

/// As in `sort.wgsl`.
const DIGITS: usize = 16;
/// Keys for each invocation.
const RUN_LEN: usize = 64;

/// Queues a sort of `keys`, in place and ascending. It needs about 1.25 times their memory besides.
pub fn sort<'k>(stream: &Stream, keys: impl Into<ViewMut<'k, u32>>) -> Result<()> {
    let mut keys = keys.into();
    if keys.is_empty() {
        return Ok(());
    }
    let runs = keys.len().div_ceil(RUN_LEN);
    let (mut spare, mut counts) = (stream.zeros(keys.len())?, stream.zeros(DIGITS * runs)?);

    // The rounds are even in number, so the last writes `keys`.
    let (mut from, mut to) = (keys.view_mut(), spare.view_mut());
    for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
        // A launch refuses 2^32 keys, so no kernel sees a count that was cut short.
        let round = sort::Round::new(shift, runs as u32, RUN_LEN as u32);
        sort::count(stream, Grid::threads(runs), round, &from, &mut counts)?;
        prefix_sums(stream, &mut counts)?;
        sort::scatter(stream, Grid::threads(runs), round, &from, &counts, &mut to)?;
        mem::swap(&mut from, &mut to);
    }
    Ok(())
}

/// Replaces each value by the sum of those before it.
fn prefix_sums(stream: &Stream, values: &mut Buffer<u32>) -> Result<()> {
    let [block, ..] = scan::within_blocks::kernel()?.workgroup_size();
    let mut totals = stream.zeros(values.len().div_ceil(block as usize))?;
    let grid = Grid::groups(totals.len());
    scan::within_blocks(stream, grid, &mut *values, &mut totals)?;
    if totals.len() > 1 {
        prefix_sums(stream, &mut totals)?;
        scan::add_starts(stream, grid, values, &totals)?;
    }
    Ok(())
}
