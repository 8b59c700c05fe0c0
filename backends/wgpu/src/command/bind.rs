//! Dispatching a kernel on views that are bound in place, in whichever form allows that.

use anygpu_hal::{ErrorKind, Result};
use smallvec::{SmallVec, smallvec};

use super::batch::Size;
use super::placement::{Placement, binding_len};
use super::queue::{Binding, Queue};
use crate::error::unsupported;
use crate::resource::{Form, Kernel, Slice};
use crate::rewrite::{Header, Reads, SlotKind};

#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Buffer(Slice<'a>),
    Data(&'a [u8]),
}

/// The workgroups of one dispatch.
#[derive(Clone, Copy)]
pub(crate) enum Groups<'a> {
    /// A box within a grid.
    Known { first: [u32; 3], count: [u32; 3], grid: [u32; 3] },
    /// Those of a plan in the device's memory, for an indirect kernel.
    Planned(Slice<'a>),
}

impl Groups<'_> {
    /// A whole one-dimensional grid.
    pub(crate) fn linear(count: u32) -> Self {
        Self::Known { first: [0; 3], count: [count, 1, 1], grid: [count, 1, 1] }
    }
}

/// Queues `kernel` on arguments that are known to need no staging.
pub(crate) fn dispatch(
    queue: &mut Queue,
    kernel: &Kernel,
    arguments: &[Argument<'_>],
    groups: Groups<'_>,
) -> Result<()> {
    let unbindable = try_dispatch(queue, kernel, arguments, groups)?;
    if unbindable.is_empty() { Ok(()) } else { Err(unsupported("binding a view this long")) }
}

/// Queues `kernel`, with one argument for each of its program's parameters. If some views cannot be
/// bound where they lie, it queues nothing, and returns the positions of those to stage.
pub(super) fn try_dispatch(
    queue: &mut Queue,
    kernel: &Kernel,
    arguments: &[Argument<'_>],
    groups: Groups<'_>,
) -> Result<Vec<usize>> {
    let context = &queue.timeline.context;
    let (mut header, size) = match groups {
        Groups::Known { first, count, grid } => (Header::new(first, grid), Size::Known(count)),
        Groups::Planned(plan) => (Header::new([0; 3], [0; 3]), Size::InMemory(plan)),
    };
    let sharing = Sharing { kernel, arguments };
    let mut form = Form { reads: sharing.reads(), ..Form::default() };
    // The first is the header's, which is not complete yet.
    let mut bindings: SmallVec<[_; 8]> = smallvec![Binding::Data { bytes: &[], len: 0 }];
    let mut unbindable = Vec::new();
    for (position, (slot, argument)) in kernel.slots.iter().zip(arguments).enumerate() {
        let view = match *argument {
            Argument::Data(bytes) => {
                bindings.push(Binding::Data { bytes, len: binding_len(slot, 0) });
                continue;
            }
            // An empty view may be anywhere, and a binding has the most room at the start.
            Argument::Buffer(view) if view.len == 0 => view.buffer.slice(0, 0),
            Argument::Buffer(view) => view,
        };
        let as_declared = sharing.allows(slot.kind, view, form.reads).then_some(*slot);
        let flat = || slot.element_at(view.offset).map(|element| slot.flattened(element));
        let place = |slot| Some((slot, Placement::find(&context.limits, &slot, view)?));
        let Some((slot, placement)) = as_declared.and_then(place).or_else(|| place(flat()?)) else {
            unbindable.push(position);
            continue;
        };
        form.flat.extend(slot.flat.map(|element| (position, element)));
        if slot.is_in_header() {
            let len = slot.array.map_or(0, |array| (view.len - array.offset) / array.stride);
            header.push_view(placement.skipped, len as u32);
        }
        bindings.push(Binding::Buffer(placement.range));
    }

    // The adapter may refuse flat bindings, as when they are one storage binding too many. So they
    // are staged too, and the next attempt needs none.
    let flat = form.flat.iter().map(|&(position, _)| position);
    if !unbindable.is_empty() {
        return Ok(unbindable.into_iter().chain(flat).collect());
    }
    let pipeline = match kernel.pipeline(context, &form) {
        Err(cause) if cause.kind() == ErrorKind::Unsupported && !form.flat.is_empty() => {
            return Ok(flat.collect());
        }
        pipeline => pipeline?,
    };
    bindings[0] = Binding::Data { bytes: header.bytes(), len: pipeline.header_bytes };
    if let Groups::Planned(plan) = groups {
        bindings.push(Binding::Buffer(plan));
    }
    queue.dispatch(&pipeline, &bindings, size).map(|()| Vec::new())
}

/// Which arguments share a buffer. wgpu lets a dispatch bind one many times, but not as both
/// writable and read-only.
struct Sharing<'a> {
    kernel: &'a Kernel,
    arguments: &'a [Argument<'a>],
}

impl Sharing<'_> {
    fn views(&self) -> impl Iterator<Item = (SlotKind, Slice<'_>)> {
        self.kernel.slots.iter().zip(self.arguments).filter_map(
            |(slot, argument)| match *argument {
                Argument::Buffer(view) => Some((slot.kind, view)),
                Argument::Data(_) => None,
            },
        )
    }

    fn reads(&self) -> Reads {
        let is_possible =
            self.views().all(|(kind, view)| !self.conflicts(kind, view, Reads::AsDeclared));
        if is_possible { Reads::AsDeclared } else { Reads::Writable }
    }

    /// Whether `view` may be bound as `kind`. An application's own buffer may not be for uniforms.
    fn allows(&self, kind: SlotKind, view: Slice<'_>, reads: Reads) -> bool {
        (kind != SlotKind::Uniform || view.buffer.raw.usage().contains(wgpu::BufferUsages::UNIFORM))
            && (reads == Reads::AsDeclared || !self.conflicts(kind, view, reads))
    }

    fn conflicts(&self, kind: SlotKind, view: Slice<'_>, reads: Reads) -> bool {
        !kind.is_writable(reads)
            && self.views().any(|(by, other)| by.is_writable(reads) && other.shares_buffer(view))
    }
}
