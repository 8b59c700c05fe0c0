//! Launching a kernel: checked once, then queued in as many pieces as the device needs.

mod argument;
mod arguments;
mod check;
mod grid;
mod native;
mod routine;
mod staging;
pub(crate) mod typed;

use std::cell::Cell;
use std::sync::Arc;

use smallvec::SmallVec;

pub use argument::{Argument, Untyped};
use argument::{Bound, Payload};
pub use arguments::{Args, Arguments};
pub(crate) use check::{check_fit, check_wgsl};
pub use grid::Grid;
use native::Call;
pub(crate) use routine::Routine;
use staging::Staging;
pub use typed::Launcher;

use crate::memory::{self, Access, Extent};
use crate::stream::Lane;
use crate::{Device, Error, Kernel, Operation, ParameterKind, Result, hal};

/// Up to this many arguments need no heap.
type Few<T> = SmallVec<[T; 8]>;

pub(crate) fn launch(
    device: &Device,
    lane: &Arc<Lane>,
    kernel: &Kernel,
    grid: Grid,
    given: &[Bound<'_>],
) -> Result<()> {
    let span = tracing::trace_span!("launch", device = %device.id(), kernel = kernel.name(), ?grid);
    let _entered = span.enter();
    device.driver().check(Operation::Launch)?;
    let mut room = [hal::Argument::Data(&[]); _];
    if let Some(code) = device.loaded(kernel)
        && let Some(routine) = &code.routine
        && let Some(launch) = routine.admit((device, kernel), grid, given, &mut room)
    {
        // SAFETY: it has just been admitted, and the lane and the code are the device's.
        return unsafe { routine.queue((device, lane), &code.raw, given, &launch) };
    }
    launch_any(device, lane, kernel, grid, given)
}

#[inline(never)]
fn launch_any(
    device: &Device,
    lane: &Arc<Lane>,
    kernel: &Kernel,
    grid: Grid,
    given: &[Bound<'_>],
) -> Result<()> {
    let payloads = &check::arguments(device, kernel, given)?;
    let code = device.code(kernel)?;
    let groups = check::grid(device, kernel, grid)?;
    if groups.contains(&0) {
        return Ok(());
    }
    let native = kernel.native_versions().zip(code.native_shared_bytes);
    let call = native.map(|it| Call::check(device, kernel, it, grid, payloads)).transpose()?;

    let outputs = || accesses(kernel, payloads).filter(|&(_, access)| access == Access::Write);
    let fail = |error: &Error| outputs().for_each(|(output, _)| output.fail(error));
    accesses(kernel, payloads).try_for_each(|(it, _)| it.check_healthy()).inspect_err(fail)?;
    let staging = Staging::new(device, lane, kernel.parameters(), payloads)?;
    let has_begun = Cell::new(false);
    let run = || {
        let staged = staging.substitute(payloads);
        queue((device, lane), kernel, (&code.raw, call.as_ref()), groups, &staged, &has_begun)?;
        staging.copy_back(lane, kernel.parameters(), payloads)
    };
    memory::or_poison((device, Operation::Launch), run, |error| {
        if has_begun.get() || !was_refused(error) {
            fail(error);
        }
    })
}

/// Whether the backend said that it had no room for a kernel, and so has not queued it.
fn was_refused(error: &Error) -> bool {
    matches!(error, Error::OutOfMemory { operation: Operation::Launch, .. })
}

fn accesses<'a>(
    kernel: &Kernel,
    payloads: &[Payload<'a>],
) -> impl Iterator<Item = (Extent<'a>, Access)> {
    kernel
        .parameters()
        .iter()
        .zip(payloads)
        .filter_map(|(parameter, payload)| Some((payload.extent()?, access_of(parameter.kind()))))
}

fn access_of(kind: ParameterKind) -> Access {
    if kind == ParameterKind::ReadWrite { Access::Write } else { Access::Read }
}

/// Sets `has_begun` once a piece of the grid is queued.
fn queue(
    (device, lane): (&Device, &Arc<Lane>),
    kernel: &Kernel,
    (code, call): (&hal::Code, Option<&Call<'_>>),
    groups: [u32; 3],
    staged: &[Payload<'_>],
    has_begun: &Cell<bool>,
) -> Result<()> {
    let mut arguments: Few<_> = staged.iter().map(|payload| payload.argument()).collect();
    if let Some(call) = call {
        arguments = call.arguments(&arguments);
    }
    let accesses: Few<_> = accesses(kernel, staged).collect();
    let mut launch = hal::Launch::new(groups, &arguments);
    launch.shared_bytes = call.map_or(0, |call| call.shared_bytes);
    for piece in grid::split(groups, kernel.workgroup_size(), &device.info().limits) {
        (launch.first_group, launch.groups) = piece;
        memory::submit((device, lane), Operation::Launch, &accesses, |raw, queue| {
            // SAFETY: the code is this device's. `check` put every region on this device, cut it
            // to its parameter and held it to the limits; `Staging` aligned it; `split` bounded
            // the piece. A `read_write` region comes from an exclusive borrow. `submit` orders
            // the work and keeps its memory alive, and a lane keeps unloaded code. For native code,
            // `Call` made sure of one piece, and whoever built the kernel vouched for the rest.
            unsafe { raw.launch(queue, code, &launch) }
        })?;
        has_begun.set(true);
    }
    Ok(())
}
