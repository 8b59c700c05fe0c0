//! Launching a kernel: checked once, then queued in as many pieces as the device needs.

mod argument;
mod arguments;
mod check;
mod grid;
mod staging;

use smallvec::SmallVec;

pub use argument::{Argument, Untyped};
use argument::{Bound, Payload};
pub use arguments::{Args, Arguments};
pub(crate) use check::check_fit;
pub use grid::Grid;
use staging::Staging;

use crate::memory::Extent;
use crate::{Device, Kernel, Operation, ParameterKind, Result, hal};

/// Up to this many arguments need no heap.
type Few<T> = SmallVec<[T; 8]>;

pub(crate) fn launch(
    device: &Device,
    kernel: &Kernel,
    grid: Grid,
    given: &[Bound<'_>],
) -> Result<()> {
    device.engine().check(Operation::Launch)?;
    let payloads = check::arguments(device, kernel, given)?;
    let code = device.code(kernel)?;
    let groups = check::grid(device, kernel, grid)?;
    if groups.contains(&0) {
        return Ok(());
    }

    if let Some(cause) = payloads.iter().find_map(|payload| payload.extent()?.poison()) {
        outputs(kernel, &payloads).for_each(|output| output.inherit_poison(&cause));
        return Ok(());
    }
    queue(device, kernel, &code, groups, &payloads)
        .inspect_err(|error| outputs(kernel, &payloads).for_each(|output| output.fail(error)))
}

fn outputs<'a>(kernel: &Kernel, payloads: &[Payload<'a>]) -> impl Iterator<Item = Extent<'a>> {
    let pairs = kernel.parameters().iter().zip(payloads);
    let written = pairs.filter(|(parameter, _)| parameter.kind() == ParameterKind::ReadWrite);
    written.filter_map(|(_, payload)| payload.extent())
}

fn queue(
    device: &Device,
    kernel: &Kernel,
    code: &hal::Code,
    groups: [u32; 3],
    payloads: &[Payload<'_>],
) -> Result<()> {
    let staging = Staging::new(device, kernel.parameters(), payloads)?;
    let arguments = staging.arguments(payloads);
    let mut launch = hal::Launch::new(groups, &arguments);
    for piece in grid::split(groups, kernel.workgroup_size(), &device.info().limits) {
        (launch.first_group, launch.groups) = piece;
        device.engine().submit(Operation::Launch, |raw, queue| {
            // SAFETY: the code is this device's. `check` put every region on this device, cut it
            // to its parameter and held it to the limits; `Staging` aligned it; `split` bounded
            // the piece. A `read_write` region comes from an exclusive borrow. Memory and code
            // are retired rather than freed, and the device has one queue.
            unsafe { raw.launch(queue, code, &launch) }
        })?;
    }
    staging.copy_back(kernel.parameters(), payloads)
}
