//! The interpreter without the checker's reports, for backends outside anygpu.

use std::fmt;

use anygpu_hal::{Error, ErrorKind, Launch, Program, Result, indirect_grid};

use crate::backend::CheckBackend;
use crate::grid::Grid;
use crate::plan::Plan;
use crate::run;
use crate::settings::{self, Settings};
use crate::status::Status;

/// Runs a kernel on the host, as every backend must: with its bounds checks, its zeroing, and floats
/// as Rust has them. It has every feature, and uses one core.
///
/// A new backend can run on it until its own compiler works, and then compare the two.
pub struct Interpreter(Plan);

impl Interpreter {
    /// The invocations in a subgroup.
    pub const SUBGROUP_SIZE: u32 = settings::SUBGROUP_SIZE as u32;

    /// Prepares `program`, which may be a variant. Its workgroup has at most 1,024 invocations.
    pub fn new(program: &Program) -> Result<Self> {
        let max = CheckBackend::info().limits.max_workgroup_invocations;
        if program.workgroup_size().into_iter().fold(1, u32::saturating_mul) > max {
            return Err(Error::lacks(&format!("workgroups of more than {max} invocations")));
        }
        Plan::new(program).map(Self)
    }

    /// What it runs.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// Runs all of `grid`, which is in workgroups, and returns when it is done.
    ///
    /// `arguments` has the bytes of each parameter, and gets what the kernel writes. One that is
    /// shorter than its parameter is extended with zeros. The grid may be empty, and otherwise is
    /// one that [`indirect_grid`] accepts.
    pub fn run(&self, grid: [u32; 3], arguments: &mut [Vec<u8>]) -> Result<()> {
        let failed = |message: String| Error::new(ErrorKind::Other, message);
        let (expected, given) = (self.program().parameters().len(), arguments.len());
        if given != expected {
            return Err(failed(format!("the kernel takes {expected} argument(s), not {given}")));
        }
        if grid.contains(&0) {
            return Ok(());
        }
        let size = self.program().workgroup_size();
        let grid = indirect_grid(grid, size)
            .ok_or_else(|| Error::lacks(&format!("grids as large as {grid:?}")))?;
        for (parameter, bytes) in self.program().parameters().iter().zip(&mut *arguments) {
            bytes.resize(bytes.len().max(parameter.size() as usize), 0);
        }
        let (settings, status) = (Settings::reporting(&[]), Status::default());
        let grid = Grid::new(&Launch::new(grid, &[]), size, settings.subgroup_size);
        // The interpreter recurses over the kernel's statements.
        let run = || run::launch(&self.0, settings, &status, &grid, arguments);
        anygpu_compiler::on_large_stack(run).map_err(|cause| failed(cause.to_string()))?
    }
}

impl fmt::Debug for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Interpreter").field(&self.program().entry_point()).finish()
    }
}
