//! The machine code of one variant of a kernel.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anygpu_compiler::ir;
use anygpu_hal::{self as hal, ErrorKind};
use parking_lot::Mutex;

use crate::abi::{Binding, Range};
use crate::cranelift::{self, Executable};
use crate::memory::Block;
use crate::plan::{Gang, Plan, Variant};
use crate::scratch::Scratch;
use crate::status::Status;
use crate::{emit, x86};

/// Stack beyond a kernel's own frame: saved registers, alignment, and a call to `floor` or `fma`.
const CALL_BYTES: usize = 1024;
/// A thread looks for an abort between calls, each of which runs about this many of a gang's
/// instructions at most, beside the loops that poll for themselves.
const INSTRUCTIONS_PER_CALL: u64 = 1 << 24;

pub(crate) struct Code {
    pub(crate) variant: Variant,
    pub(crate) gang: Gang,
    pub(crate) tile_rows: u32,
    /// The most that an invocation runs, if the kernel has only short loops.
    pub(crate) max_instructions: Option<u64>,
    pub(crate) max_items_per_call: u64,
    /// The code points at its flag.
    pub(crate) status: Arc<Status>,
    scratch_bytes: u64,
    /// For a thread that cannot get scratch of its own, so that a queued launch never fails.
    spare_scratch: Mutex<Block>,
    /// What the last launch took. Until there is one, an item of work is assumed to be slow.
    pub(crate) nanoseconds_per_item: AtomicU64,
    executable: Executable,
    /// The code points into its constant tables.
    _function: Arc<ir::Function>,
}

impl Code {
    /// Call it on a large stack.
    pub(crate) fn compile(
        function: &Arc<ir::Function>,
        variant: Variant,
        status: &Arc<Status>,
    ) -> hal::Result<Self> {
        let plan = Plan::new(function, variant);
        let vector = emit::emit(function, &plan, status.flag());
        tracing::trace!(layout = ?plan.gang.layout, scalar = %function, %vector, "generated");
        if cfg!(debug_assertions) {
            vector.verify().map_err(failed)?;
        }
        let (executable, spill_bytes) = if vector.isa.is_x86() {
            let compiled = x86::compile(&vector).map_err(failed)?;
            // SAFETY: the back end made an `Entry` that spills to scratch.
            (unsafe { Executable::load(&compiled.bytes, x86::ALIGNMENT) }, compiled.spill_bytes)
        } else {
            // SAFETY: `lower` writes an `Entry`.
            (
                unsafe {
                    Executable::compile(|isa, target| cranelift::lower(&vector, isa, target))
                },
                0,
            )
        };
        let scratch_bytes = plan.scratch.bytes + u64::from(spill_bytes);
        let gangs_per_item = u64::from(plan.gang.per_workgroup() * plan.tile_rows);
        let instructions = plan.polls.unpolled_instructions;
        Ok(Self {
            variant,
            gang: plan.gang,
            tile_rows: plan.tile_rows,
            max_instructions: plan.polls.is_empty().then_some(instructions),
            max_items_per_call: INSTRUCTIONS_PER_CALL.div_ceil(instructions * gangs_per_item),
            status: Arc::clone(status),
            scratch_bytes,
            spare_scratch: Mutex::new(Block::uninitialised(scratch_bytes)?),
            nanoseconds_per_item: AtomicU64::new(u64::MAX),
            executable: executable.map_err(failed)?,
            _function: Arc::clone(function),
        })
    }

    /// Runs the invocations of each of `ranges`.
    ///
    /// # Safety
    ///
    /// The bindings must be the kernel's. Their memory must be alive, and no other launch may write
    /// it or read what this one writes. The thread must have [enough stack](Self::stack_bytes).
    pub(crate) unsafe fn run(
        &self,
        bindings: &[Binding],
        scratch: &mut Scratch,
        ranges: impl Iterator<Item = Range>,
    ) {
        let spare;
        let block = match scratch.get(self.scratch_bytes) {
            Ok(block) => block,
            Err(_) => {
                spare = self.spare_scratch.lock();
                &spare
            }
        };
        for range in ranges {
            // SAFETY: the scratch is as `Entry` asks, and the caller vouches for the rest.
            unsafe { (self.executable.entry)(bindings.as_ptr(), block.start(), &range) };
        }
    }

    /// The most stack that the generated code uses.
    pub(crate) fn stack_bytes(&self) -> usize {
        self.executable.frame_bytes as usize + CALL_BYTES
    }
}

pub(crate) fn failed(cause: impl std::fmt::Display) -> hal::Error {
    hal::Error::new(ErrorKind::Other, format!("code generation failed: {cause}"))
}
