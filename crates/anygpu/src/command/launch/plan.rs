//! The one function behind every launch.

use super::adapt::Request;
use super::argument::Bound;
use super::check::{self, Checked};
use super::command::Launch;
use super::grid::Grid;
use crate::command::sink::Sink;
use crate::memory::Extent;
use crate::{Kernel, Operation, Result, device, hal};

/// How many workgroups a launch runs.
#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Direct(&'a Grid),
    /// As many as these `u32`s say, when the launch's turn comes.
    Indirect(&'a Extent<'a>),
}

impl Sink<'_> {
    pub(crate) fn launch(self, kernel: &Kernel, size: Size<'_>, given: &[Bound<'_>]) -> Result<()> {
        let device = self.device;
        let grid = if let Size::Direct(grid) = size { Some(grid) } else { None };
        let span = tracing::trace_span!(
            "launch",
            device = %device.id(),
            kernel = kernel.name(),
            grid = grid.map(tracing::field::debug),
        );
        let _entered = span.enter();
        device.driver().check(Operation::Launch)?;
        let mut checked = Checked::default();
        checked.extend(device, kernel, given)?;
        let loaded = device.code(kernel)?;
        let (groups, counts) = match size {
            Size::Direct(&grid) => (check::grid(device, kernel, grid)?, None),
            Size::Indirect(&counts) => ([1; 3], Some(check::counts(device, kernel, counts)?)),
        };
        if groups[0] == 0 || groups[1] == 0 || groups[2] == 0 {
            return Ok(());
        }
        if checked.needs_adapting || counts.is_some() || loaded.needs_adapting {
            let shared_bytes = grid.map_or(0, |it| it.shared_bytes as u64);
            let request = Request { kernel, loaded: &loaded, groups, counts, shared_bytes, given };
            return request.adapt(self, &checked);
        }
        let raw = hal::Launch::new(groups, &checked.arguments);
        let whole = device::Launch { code: &loaded.code, raw, read_back: None };
        self.send(&Launch {
            whole,
            split: &loaded.split,
            uses: &checked.uses,
            before: &[],
            after: &[],
        })
    }
}
