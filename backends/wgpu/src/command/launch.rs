//! Launching a kernel on any views. One that wgpu cannot bind is staged through a scratch buffer.

use anygpu_hal::{ErrorKind, Result};

use super::bind::{Argument, Groups, dispatch, try_dispatch};
use super::placement::binding_len;
use super::{Blitter, Queue};
use crate::error::other;
use crate::resource::{Kernel, Usage};
use crate::rewrite::SlotKind;

/// Queues `kernel`, with one argument for each of its program's parameters.
pub(crate) fn launch(
    queue: &mut Queue,
    blitter: &Blitter,
    kernel: &Kernel,
    arguments: &[Argument<'_>],
    groups: Groups<'_>,
) -> Result<()> {
    let mut staged = Vec::new();
    for position in try_dispatch(queue, kernel, arguments, groups)? {
        let Argument::Buffer(view) = arguments[position] else { continue };
        let copy = queue.scratch(binding_len(&kernel.slots[position], view.len), Usage::Storage)?;
        blitter.copy(queue, copy.slice(0, view.len), view)?;
        staged.push((position, view, copy));
    }
    if staged.is_empty() {
        return Ok(());
    }

    kernel.staging_notice.call_once_force(|_| {
        let parameters = kernel.program.parameters();
        let names: Vec<_> = staged.iter().map(|it| parameters[it.0].name()).collect();
        let kernel = kernel.program.entry_point();
        tracing::warn!(kernel, ?names, "copies these arguments at each launch, to bind them");
    });
    let mut arguments = arguments.to_vec();
    for (position, view, copy) in &staged {
        arguments[*position] = Argument::Buffer(copy.slice(0, view.len));
    }
    dispatch(queue, kernel, &arguments, groups)?;
    let mut written = staged.iter().filter(|it| kernel.slots[it.0].kind == SlotKind::ReadWrite);
    written
        .try_for_each(|(_, view, copy)| blitter.copy(queue, *view, copy.slice(0, view.len)))
        // The caller retries after running out of memory, and would launch the kernel twice.
        .map_err(|cause| if cause.kind() == ErrorKind::OutOfMemory { other(cause) } else { cause })
}
