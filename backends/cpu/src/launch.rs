//! A launch with its arguments bound, which can run any number of times.

use std::sync::Arc;

use anygpu_hal as hal;

use crate::arguments::Arguments;
use crate::code::Code;
use crate::kernel::Kernel;
use crate::memory::Span;
use crate::partition::{Groups, Partition};
use crate::scratch::Scratch;
use crate::{parallel, pool};

/// A launch that is sure to run no more scalar instructions than this is over before another thread
/// could join it.
const MAX_BRIEF_INSTRUCTIONS: u64 = 1 << 16;

pub(crate) struct Launch {
    arguments: Arc<Arguments>,
    grid: Grid,
}

enum Grid {
    Known(Shaped),
    /// Three counts, which are read when the launch's turn comes.
    InMemory(Arc<Kernel>, Span),
}

/// The code for a grid, and how the grid is divided for it.
struct Shaped {
    code: Arc<Code>,
    partition: Partition,
    /// Whether one thread runs it, with no look at the pool or the clock.
    is_solo: bool,
}

impl Launch {
    pub(crate) fn new(kernel: &Arc<Kernel>, launch: &hal::Launch<'_>) -> hal::Result<Self> {
        let arguments = Arc::new(Arguments::bind(kernel, launch.arguments)?);
        let grid = match launch.indirect {
            Some(counts) => Grid::InMemory(Arc::clone(kernel), Span::of(counts)?),
            None => {
                let groups = Groups::of(launch);
                let code = kernel.code_for(groups, arguments.reduced_bytes())?;
                Grid::Known(Shaped::new(code, groups))
            }
        };
        let launch = Self { arguments, grid };
        if !matches!(launch.grid, Grid::Known(Shaped { is_solo: true, .. })) {
            pool::prepare(launch.stack_bytes());
        }
        Ok(launch)
    }

    /// The stack that a thread needs to run it.
    pub(crate) fn stack_bytes(&self) -> usize {
        match &self.grid {
            Grid::Known(shaped) => shaped.code.stack_bytes(),
            Grid::InMemory(kernel, _) => kernel.indirect_stack_bytes(),
        }
    }

    /// Runs every workgroup, and returns when all are done or the device has stopped them.
    ///
    /// # Safety
    ///
    /// Its memory must be alive, and no other work may write that or read what this writes. The
    /// thread must have [enough stack](Self::stack_bytes).
    pub(crate) unsafe fn run(&self, scratch: &mut Scratch) {
        match &self.grid {
            // SAFETY: as the caller promises.
            Grid::Known(shaped) => unsafe { shaped.run(&self.arguments, scratch) },
            Grid::InMemory(kernel, counts) => {
                // SAFETY: the span has three words, which are alive and which nothing is writing.
                let counts = unsafe { counts.start.cast::<[u32; 3]>().read_unaligned() };
                if let Some(grid) = hal::indirect_grid(counts, kernel.workgroup_size()) {
                    let groups = Groups::whole(grid);
                    let code = kernel.indirect_code_for(groups, self.arguments.reduced_bytes());
                    // SAFETY: as the caller promises. The code needs no more stack than was asked.
                    unsafe { Shaped::new(code, groups).run(&self.arguments, scratch) };
                }
            }
        }
    }
}

impl Shaped {
    fn new(code: Arc<Code>, groups: Groups) -> Self {
        let partition = Partition::new(&code, groups);
        let invocations = groups.invocations(code.gang.workgroup_size);
        let is_brief = |each: u64| each.saturating_mul(invocations) <= MAX_BRIEF_INSTRUCTIONS;
        let is_solo = partition.items() == 1 || code.max_instructions.is_some_and(is_brief);
        Self { code, partition, is_solo }
    }

    /// # Safety
    ///
    /// As for [`Launch::run`].
    unsafe fn run(&self, arguments: &Arc<Arguments>, scratch: &mut Scratch) {
        let Self { code, partition, is_solo } = self;
        if *is_solo {
            // SAFETY: the caller vouches for the memory and the stack.
            unsafe { code.run(&arguments.bindings, scratch, partition.planes()) };
        } else {
            scratch.release();
            // SAFETY: as above.
            unsafe { parallel::run(code, arguments, *partition) };
        }
    }
}
