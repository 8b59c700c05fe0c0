//! A launch's arguments, in the form that generated code takes.

use anygpu_hal::{self as hal, Argument, ErrorKind};

use crate::abi::{Binding, Footprint};
use crate::kernel::Kernel;
use crate::memory::{Block, Span};
use crate::plan::Reduction;

pub(crate) struct Arguments {
    pub(crate) bindings: Vec<Binding>,
    /// Those that the kernel only accumulates into.
    pub(crate) reductions: Vec<(Reduction, Span)>,
    /// What bindings point at outside the user's buffers. Nothing writes there.
    _owned: Vec<Block>,
}

// SAFETY: the pointers are to blocks, which are `Send` and `Sync`, and only kernels follow them.
unsafe impl Send for Arguments {}
// SAFETY: as for `Send`.
unsafe impl Sync for Arguments {}

impl Arguments {
    pub(crate) fn bind(kernel: &Kernel, arguments: &[Argument<'_>]) -> hal::Result<Self> {
        let mut owned = Vec::new();
        let mut zeros = |bytes| {
            let block = Block::zeroed(bytes)?;
            let start = block.start();
            owned.push(block);
            hal::Result::Ok(start)
        };
        let total_bytes = arguments.iter().map(memory_bytes).sum();
        let mut bindings = Vec::with_capacity(arguments.len());
        for (parameter, argument) in kernel.parameters().iter().zip(arguments) {
            let (start, len) = match *argument {
                Argument::Memory(region) => {
                    let array_bytes = region.len - parameter.size();
                    (
                        Span::of(region)?.start,
                        parameter.array_stride().map_or(0, |it| array_bytes / it),
                    )
                }
                Argument::Data(bytes) => {
                    let copy = Span { start: zeros(parameter.size())?, len: bytes.len() };
                    // SAFETY: the block is new, and data is no longer than its parameter.
                    unsafe { copy.copy_from(bytes.as_ptr()) };
                    (copy.start, 0)
                }
                _ => return Err(hal::Error::new(ErrorKind::Unsupported, "this kind of argument")),
            };
            let elements = match parameter.array_stride() {
                Some(stride) if len == 0 => zeros(stride)?,
                _ => start.wrapping_add(parameter.size() as usize),
            };
            let footprint = Footprint::of(memory_bytes(argument), total_bytes);
            bindings.push(Binding { start, elements, len: len as u32, footprint });
        }
        let mut reductions = Vec::new();
        for &reduction in &kernel.reductions {
            if let Argument::Memory(region) = arguments[reduction.position] {
                reductions.push((reduction, Span::of(region)?));
            }
        }
        Ok(Self { bindings, reductions, _owned: owned })
    }

    /// What a thread's own copies of the reductions would take.
    pub(crate) fn reduced_bytes(&self) -> u64 {
        self.reductions.iter().map(|(_, span)| span.len as u64).sum()
    }
}

/// The size of a buffer or a view. Plain data counts as nothing.
fn memory_bytes(argument: &Argument<'_>) -> u64 {
    if let Argument::Memory(region) = argument { region.len } else { 0 }
}
