//! One device. All its state is in its queues and its memory.

use anygpu_hal::{self as hal, ErrorKind, MemoryKind, Region};

use crate::code::Code;
use crate::launch::Launch;
use crate::memory::{self, Block, Span};
use crate::queue::{Command, Fence, Queue};

/// An upload up to this size is copied into a busy queue. A larger one waits for it instead.
const MOST_QUEUED_BYTES: usize = 64 << 10;

pub(crate) struct CpuDevice;

// SAFETY: a queue runs its commands one at a time and in order, and a transfer that bypasses it
// first waits for it. Generated code keeps within its bindings. Nothing depends on the thread.
unsafe impl hal::Device for CpuDevice {
    fn allocate(&self, allocation: &hal::Allocation) -> hal::Result<hal::Memory> {
        match allocation.kind {
            MemoryKind::Device => Block::uninitialised(allocation.bytes).map(hal::Memory::new),
            other => Err(hal::Error::new(ErrorKind::Unsupported, format!("{other:?} memory"))),
        }
    }

    fn create_queue(&self) -> hal::Result<hal::Queue> {
        Queue::new().map(hal::Queue::new)
    }

    fn compile(&self, program: &hal::Program) -> hal::Result<hal::Code> {
        Code::compile(program).map(hal::Code::new)
    }

    unsafe fn fill(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        pattern: [u8; 4],
    ) -> hal::Result<()> {
        // SAFETY: the caller's promises are the command's.
        unsafe { queue.get::<Queue>()?.push(Command::Fill(Span::of(target)?, pattern)) };
        Ok(())
    }

    unsafe fn upload(
        &self,
        queue: &hal::Queue,
        target: Region<'_>,
        source: &[u8],
    ) -> hal::Result<()> {
        let (queue, target) = (queue.get::<Queue>()?, Span::of(target)?);
        let fence = queue.record();
        if source.len() <= MOST_QUEUED_BYTES && !fence.query() {
            // SAFETY: the caller's promises are the command's.
            unsafe { queue.push(Command::Upload(target, source.into())) };
            return Ok(());
        }
        fence.wait();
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
        queue.get::<Queue>()?.record().wait();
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
        let command = Command::Copy { target: Span::of(target)?, source: Span::of(source)? };
        // SAFETY: the caller's promises are the command's.
        unsafe { queue.get::<Queue>()?.push(command) };
        Ok(())
    }

    unsafe fn launch(
        &self,
        queue: &hal::Queue,
        code: &hal::Code,
        launch: &hal::Launch<'_>,
    ) -> hal::Result<()> {
        let command = Command::Launch(Launch::new(code.get()?, launch)?);
        // SAFETY: the caller's promises are the command's.
        unsafe { queue.get::<Queue>()?.push(command) };
        Ok(())
    }

    unsafe fn record(&self, queue: &hal::Queue) -> hal::Result<hal::Fence> {
        Ok(hal::Fence::new(queue.get::<Queue>()?.record()))
    }

    unsafe fn query(&self, fence: &hal::Fence) -> hal::Result<bool> {
        fence.get().map(Fence::query)
    }

    unsafe fn wait(&self, fence: &hal::Fence) -> hal::Result<()> {
        fence.get().map(Fence::wait)
    }

    fn free_bytes(&self) -> Option<u64> {
        memory::unheld_bytes()
    }
}
