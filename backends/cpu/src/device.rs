//! One device. All its state is in its queues and its memory.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use anygpu_hal::{self as hal, ErrorKind, MemoryKind, Region};

use crate::command::{Command, Graph};
use crate::kernel::Kernel;
use crate::memory::{self, Memory, Span};
use crate::queue::{Fence, Queue, Queues};
use crate::{host, scratch};

/// An upload up to this size is copied into a busy queue. A larger one waits for it instead.
const MAX_QUEUED_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct CpuDevice {
    queues: Queues,
}

/// # Safety
///
/// As for the method of [`hal::Device`] that the command is named after.
unsafe fn push(queue: &hal::Queue, command: hal::Command<'_>) -> hal::Result<()> {
    // SAFETY: as the caller promises.
    unsafe { queue.get::<Queue>()?.push(Command::new(&command)?) }
}

// SAFETY: a queue runs its commands one at a time and in order, and a transfer that bypasses it
// first waits for it. Generated code keeps within its bindings. Nothing depends on the thread.
// Only an abort loses the device, and it does so once no queue runs anything.
unsafe impl hal::Device for CpuDevice {
    fn allocate(&self, allocation: &hal::Allocation) -> hal::Result<hal::Memory> {
        match allocation.kind {
            MemoryKind::Device => Memory::allocate(allocation.bytes).map(hal::Memory::new),
            other => Err(hal::Error::new(ErrorKind::Unsupported, format!("{other:?} memory"))),
        }
    }

    fn create_queue(&self) -> hal::Result<hal::Queue> {
        self.queues.create().map(hal::Queue::new)
    }

    fn compile(&self, program: &hal::Program) -> hal::Result<hal::Code> {
        Kernel::compile(program, &self.queues.status).map(Arc::new).map(hal::Code::new)
    }

    fn compile_variant(&self, program: &hal::Program) -> hal::Result<hal::Code> {
        self.compile(program)
    }

    unsafe fn fill(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        pattern: [u8; 4],
    ) -> hal::Result<()> {
        // SAFETY: the caller's promises are the command's.
        unsafe { push(queue, hal::Command::Fill { target, pattern }) }
    }

    unsafe fn upload(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        source: &[u8],
    ) -> hal::Result<()> {
        let (queue, target) = (queue.get::<Queue>()?, Span::of(target)?);
        let fence = queue.record();
        if source.len() <= MAX_QUEUED_BYTES && !fence.is_reached() {
            // SAFETY: the caller's promises are the command's.
            return unsafe { queue.push(Command::Upload(target, source.into())) };
        }
        fence.wait()?;
        // SAFETY: earlier work is done, and the caller orders any other. The lengths are equal.
        unsafe { target.copy_from(source.as_ptr()) };
        Ok(())
    }

    unsafe fn download(
        &self,
        queue: &hal::Queue,
        target: &mut [u8],
        source: Region<'_>,
    ) -> hal::Result<()> {
        queue.get::<Queue>()?.record().wait()?;
        let target = Span { start: target.as_mut_ptr(), len: target.len() };
        // SAFETY: earlier work is done, and the caller orders any other. The lengths are equal.
        unsafe { target.copy_from(Span::of(source)?.start) };
        Ok(())
    }

    unsafe fn copy(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        source: Region<'_>,
    ) -> hal::Result<()> {
        // SAFETY: the caller's promises are the command's.
        unsafe { push(queue, hal::Command::Copy { target, source }) }
    }

    unsafe fn launch(
        &self,
        queue: &hal::Queue,
        code: &hal::Code,
        launch: &hal::Launch<'_>,
    ) -> hal::Result<()> {
        // SAFETY: the caller's promises are the command's.
        unsafe { push(queue, hal::Command::Launch { code, launch: *launch }) }
    }

    unsafe fn build_graph(&self, commands: &[hal::Command<'_>]) -> hal::Result<hal::Graph> {
        Graph::new(commands).map(hal::Graph::new)
    }

    unsafe fn replay(&self, queue: &hal::Queue, graph: &hal::Graph) -> hal::Result<()> {
        let graph = Command::Graph(graph.get::<Graph>()?.clone());
        // SAFETY: the caller's promises are those of each command.
        unsafe { queue.get::<Queue>()?.push(graph) }
    }

    fn abort(&self) -> hal::Result<()> {
        self.queues.abort();
        Ok(())
    }

    unsafe fn record(&self, queue: &hal::Queue) -> hal::Result<hal::Fence> {
        Ok(hal::Fence::new(queue.get::<Queue>()?.record()))
    }

    unsafe fn query(&self, fence: &hal::Fence) -> hal::Result<bool> {
        fence.get().and_then(Fence::query)
    }

    unsafe fn wait(&self, fence: &hal::Fence) -> hal::Result<()> {
        fence.get().and_then(Fence::wait)
    }

    unsafe fn finish(&self, queue: &hal::Queue) -> hal::Result<()> {
        queue.get::<Queue>()?.record().wait()
    }

    unsafe fn record_timed(&self, queue: &hal::Queue) -> hal::Result<hal::Fence> {
        queue.get::<Queue>()?.record_timed().map(hal::Fence::new)
    }

    unsafe fn elapsed(&self, start: &hal::Fence, end: &hal::Fence) -> hal::Result<Duration> {
        let times = start.get::<Fence>()?.time().zip(end.get::<Fence>()?.time());
        let (start, end) =
            times.ok_or_else(|| hal::Error::new(ErrorKind::Other, "a fence has no time"))?;
        Ok(end.saturating_duration_since(start))
    }

    unsafe fn queue_upload(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        source: *const u8,
    ) -> hal::Result<()> {
        let target = Span::of(target)?;
        let source = Span { start: source.cast_mut(), ..target };
        // SAFETY: the caller's promises are the command's, which only reads its source.
        unsafe { queue.get::<Queue>()?.push(Command::Copy { target, source }) }
    }

    unsafe fn queue_download(
        &self,
        queue: &hal::Queue,
        target: *mut u8,
        source: Region<'_>,
    ) -> hal::Result<()> {
        let source = Span::of(source)?;
        let target = Span { start: target, ..source };
        // SAFETY: the caller's promises are the command's.
        unsafe { queue.get::<Queue>()?.push(Command::Copy { target, source }) }
    }

    unsafe fn copy_rows(&self, queue: &hal::Queue, rows: &hal::Rows<'_>) -> hal::Result<()> {
        // SAFETY: the caller's promises are the command's.
        unsafe { push(queue, hal::Command::CopyRows(*rows)) }
    }

    fn connect(&self, _peer: &dyn hal::Device) -> hal::Result<()> {
        Ok(())
    }

    unsafe fn copy_from_peer(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        source: Region<'_>,
    ) -> hal::Result<()> {
        // SAFETY: the caller's promises are those of a copy, and all devices share the host's memory.
        unsafe { self.copy(queue, target, source) }
    }

    unsafe fn queue_wait(&self, queue: &hal::Queue, fence: &hal::Fence) -> hal::Result<()> {
        queue.get::<Queue>()?.follow(fence.get()?)
    }

    unsafe fn queue_wait_for_peer(
        &self,
        queue: &hal::Queue,
        fence: &hal::Fence,
    ) -> hal::Result<()> {
        // SAFETY: a fence belongs to its queue alone, whichever device made that.
        unsafe { self.queue_wait(queue, fence) }
    }

    fn address(&self, memory: &hal::Memory) -> hal::Result<*mut c_void> {
        Ok(memory.get::<Memory>()?.whole.start.cast())
    }

    unsafe fn adopt(&self, address: *mut c_void, bytes: u64) -> hal::Result<hal::Memory> {
        Ok(hal::Memory::new(Memory::adopt(Span { start: address.cast(), len: bytes as usize })))
    }

    unsafe fn host_address(&self, region: Region<'_>) -> Option<NonNull<u8>> {
        NonNull::new(Span::of(region).ok()?.start)
    }

    unsafe fn adopt_host(&self, address: NonNull<u8>, bytes: u64) -> hal::Result<hal::Memory> {
        // SAFETY: the promises are the same, since the device's memory is the host's.
        unsafe { self.adopt(address.as_ptr().cast(), bytes) }
    }

    fn trim(&self) {
        scratch::free_all();
        host::trim_heap();
    }

    fn free_bytes(&self) -> Option<u64> {
        memory::unheld_bytes()
    }
}
