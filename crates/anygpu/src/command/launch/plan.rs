//! The one function behind every launch.

use arrayvec::ArrayVec;

use super::adapt::Request;
use super::argument::{Bound, Payload};
use super::arguments::Arguments;
use super::check::{self, Checker};
use super::command::Single;
use super::grid::Grid;
use crate::command::sink::Sink;
use crate::device::Step;
use crate::kernel::Slot;
use crate::memory::{Extent, Use};
use crate::{Device, Kernel, Operation, Result, device, hal};

/// How many workgroups a launch runs.
#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Direct(&'a Grid),
    /// As many as these `u32`s say, when the launch's turn comes.
    Indirect(&'a Extent<'a>),
}

/// As many as a tuple can have.
const MAX_USUAL_ARGUMENTS: usize = 16;

/// Checked arguments that a backend can take as they are, in the form that it takes.
#[derive(Default)]
struct Usual<'a> {
    arguments: ArrayVec<hal::Argument<'a>, MAX_USUAL_ARGUMENTS>,
    /// One for each argument in memory.
    uses: ArrayVec<Use<'a>, MAX_USUAL_ARGUMENTS>,
}

impl<'a> Usual<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(&mut self, slot: &Slot, given: Bound<'a>) {
        self.arguments.push(match given.payload {
            Payload::Data(bytes) => hal::Argument::Data(check::trimmed(slot, bytes)),
            Payload::Memory(extent) => {
                self.uses.push(check::use_of(slot.is_written, extent));
                hal::Argument::Memory(extent.region())
            }
        });
    }
}

impl Sink<'_> {
    /// Only the checking and listing of the arguments is compiled for each `A`.
    pub(crate) fn launch<A: Arguments>(
        self,
        kernel: &Kernel,
        size: Size<'_>,
        arguments: &A,
    ) -> Result<()> {
        let given = arguments.bind(kernel)?;
        let (device, given, slots) = (self.device, given.as_ref(), kernel.slots());
        let span = span(device, kernel, size);
        let _entered = span.enter();
        device.driver().check(Operation::Launch)?;
        let mut checker = Checker::new(device, kernel, given.len())?;
        A::for_each_position(
            given.len(),
            #[inline(always)]
            |at| checker.check(&slots[at], given[at]),
        )?;
        if !checker.are_usual() || given.len() > MAX_USUAL_ARGUMENTS {
            return self.launch_unusual(kernel, size, given);
        }
        let mut usual = Usual::default();
        A::for_each_position(
            given.len(),
            #[inline(always)]
            |at| {
                usual.push(&slots[at], given[at]);
                Ok(())
            },
        )?;
        self.launch_usual(kernel, size, given, &usual)
    }

    fn launch_usual(
        self,
        kernel: &Kernel,
        size: Size<'_>,
        given: &[Bound<'_>],
        usual: &Usual<'_>,
    ) -> Result<()> {
        let loaded = self.device.code(kernel)?;
        if !loaded.needs_adapting
            && let Size::Direct(grid) = size
            && let Some(groups) = loaded.split.as_one_piece(grid.in_groups(kernel.workgroup_size()))
        {
            let raw = hal::Launch::new(groups, &usual.arguments);
            let step = &Step::Launch(device::Launch { code: &loaded.code, raw, read_back: None });
            return self.send(&Single { step, uses: &usual.uses });
        }
        self.launch_unusual(kernel, size, given)
    }

    #[inline(never)]
    fn launch_unusual(self, kernel: &Kernel, size: Size<'_>, given: &[Bound<'_>]) -> Result<()> {
        let loaded = &self.device.code(kernel)?;
        let (groups, shared_bytes, counts) = match size {
            Size::Direct(grid) => {
                (grid.in_groups(kernel.workgroup_size()), grid.shared_bytes, None)
            }
            Size::Indirect(&counts) => {
                ([1; 3], 0, Some(check::counts(self.device, kernel, counts)?))
            }
        };
        let (groups, shared_bytes) =
            (check::grid(self.device, kernel, groups)?, shared_bytes as u64);
        if groups.contains(&0) {
            return Ok(());
        }
        Request { kernel, loaded, groups, counts, shared_bytes, given }.adapt(self)
    }
}

#[inline(always)]
fn span(device: &Device, kernel: &Kernel, size: Size<'_>) -> tracing::Span {
    let grid =
        || if let Size::Direct(grid) = size { Some(tracing::field::debug(grid)) } else { None };
    tracing::trace_span!("launch", device = %device.id(), kernel = kernel.name(), grid = grid())
}
