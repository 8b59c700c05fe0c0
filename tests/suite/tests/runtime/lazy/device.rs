//! The lazy backend's devices.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use anygpu::ParameterKind;
use anygpu::hal::{self, Argument, ErrorKind, MemoryKind, Queue, Region, Result};

use super::Shared;
use super::work::{Action, Fence, Line, Span};

pub(super) struct Device(pub(super) Arc<Shared>);

struct Memory {
    whole: Span,
    /// What it takes of the capacity.
    counted: u64,
    shared: Arc<Shared>,
}

impl Memory {
    fn new(shared: &Arc<Shared>, len: usize, counted: u64) -> Self {
        // SAFETY: the length is not zero, and the bytes are the new allocation's.
        let start = unsafe {
            let start = alloc::alloc(Self::layout(len));
            assert!(!start.is_null());
            start.write_bytes(0xAA, len);
            start
        };
        Self { whole: Span(start, len), counted, shared: Arc::clone(shared) }
    }

    fn layout(len: usize) -> Layout {
        Layout::from_size_align(len, 256).unwrap()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.live_bytes -= self.counted;
        if state.is_using(self.whole) {
            return state.breaches.push("memory or code was freed before its work was done");
        }
        // SAFETY: it was allocated so, and no work uses it.
        unsafe { alloc::dealloc(self.whole.0, Self::layout(self.whole.1)) }
    }
}

/// Which parameters are written, and a byte that stands for the machine code.
struct Code(Vec<bool>, Memory);

fn span(region: Region<'_>) -> Result<Span> {
    let start = region.memory.get::<Memory>()?.whole.0;
    Ok(Span(start.wrapping_add(region.offset as usize), region.len as usize))
}

impl Device {
    fn call<T>(&self, effect: impl FnOnce(&Shared) -> T) -> T {
        (self.0.interlude)();
        let outcome = effect(&self.0);
        (self.0.interlude)();
        outcome
    }

    fn push(&self, queue: &Queue, action: Action) -> Result<()> {
        queue.get().map(|&line| self.call(|shared| shared.lock().push(line, action, false)))
    }

    fn copy_now(&self, queue: &Queue, target: Span, source: Span) -> Result<()> {
        let line = *queue.get()?;
        self.call(|shared| shared.lock().push(line, Action::Copy { target, source }, true));
        let end = self.0.lock().end_of(line);
        self.call(|shared| shared.reach(end));
        Ok(())
    }
}

// SAFETY: each queue's work runs in order, under one lock, and within its regions.
unsafe impl hal::Device for Device {
    fn allocate(&self, allocation: &hal::Allocation) -> Result<hal::Memory> {
        let counted = if allocation.kind == MemoryKind::Device { allocation.bytes } else { 0 };
        self.call(|shared| {
            let mut state = shared.lock();
            if state.capacity.is_some_and(|capacity| state.live_bytes + counted > capacity) {
                return Err(hal::Error::new(ErrorKind::OutOfMemory, "the device is full"));
            }
            state.live_bytes += counted;
            Ok(hal::Memory::new(Memory::new(&self.0, allocation.bytes as usize, counted)))
        })
    }

    fn create_queue(&self) -> Result<Queue> {
        self.call(|shared| {
            let lines = &mut shared.lock().lines;
            lines.push(Line::default());
            Ok(Queue::new(lines.len() - 1))
        })
    }

    fn compile(&self, program: &hal::Program) -> Result<hal::Code> {
        self.0.lock().compilations += 1;
        let writes = program.parameters().iter().map(|it| it.kind() == ParameterKind::ReadWrite);
        Ok(hal::Code::new(Code(writes.collect(), Memory::new(&self.0, 1, 0))))
    }

    unsafe fn fill(&self, queue: &Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()> {
        self.push(queue, Action::Fill(span(target)?, pattern))
    }

    unsafe fn upload(&self, queue: &Queue, target: Region<'_>, source: &[u8]) -> Result<()> {
        self.copy_now(queue, span(target)?, Span(source.as_ptr().cast_mut(), source.len()))
    }

    unsafe fn download(&self, queue: &Queue, target: &mut [u8], source: Region<'_>) -> Result<()> {
        let len = target.len();
        self.copy_now(queue, Span(target.as_mut_ptr(), len), span(source)?)
    }

    unsafe fn queue_upload(&self, queue: &Queue, to: Region<'_>, from: *const u8) -> Result<()> {
        let target = span(to)?;
        self.push(queue, Action::Copy { target, source: Span(from.cast_mut(), target.1) })
    }

    unsafe fn queue_download(&self, queue: &Queue, to: *mut u8, from: Region<'_>) -> Result<()> {
        let source = span(from)?;
        self.push(queue, Action::Copy { target: Span(to, source.1), source })
    }

    unsafe fn copy(&self, queue: &Queue, target: Region<'_>, source: Region<'_>) -> Result<()> {
        self.push(queue, Action::Copy { target: span(target)?, source: span(source)? })
    }

    unsafe fn launch(
        &self,
        queue: &Queue,
        code: &hal::Code,
        launch: &hal::Launch<'_>,
    ) -> Result<()> {
        let Code(writes, text) = code.get()?;
        let (mut read, mut written) = (vec![text.whole], Vec::new());
        for (argument, &is_written) in launch.arguments.iter().zip(writes) {
            if let Argument::Memory(region) = *argument {
                if is_written { &mut written } else { &mut read }.push(span(region)?);
            }
        }
        self.push(queue, Action::Launch { read, written })
    }

    unsafe fn record(&self, queue: &Queue) -> Result<hal::Fence> {
        queue.get().map(|&line| hal::Fence::new(self.call(|shared| shared.lock().end_of(line))))
    }

    unsafe fn query(&self, fence: &hal::Fence) -> Result<bool> {
        fence.get().map(|&fence| self.call(|shared| shared.lock().has_reached(fence)))
    }

    unsafe fn wait(&self, fence: &hal::Fence) -> Result<()> {
        fence.get().map(|&fence| self.call(|shared| shared.reach(fence)))
    }

    unsafe fn queue_wait(&self, queue: &Queue, fence: &hal::Fence) -> Result<()> {
        self.push(queue, Action::Wait(*fence.get::<Fence>()?))
    }

    unsafe fn host_address(&self, region: Region<'_>) -> Option<NonNull<u8>> {
        NonNull::new(span(region).ok()?.0)
    }

    fn abort(&self) -> Result<()> {
        // Its tests abort only a device whose queues have been given nothing.
        Ok(())
    }

    fn address(&self, memory: &hal::Memory) -> Result<*mut c_void> {
        Ok(memory.get::<Memory>()?.whole.0.cast())
    }
}
