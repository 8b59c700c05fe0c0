//! An open adapter.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anygpu_hal::{self as hal, Error, ErrorKind, Region, Result};
use parking_lot::Mutex;

use crate::clock::Clock;
use crate::code::Code;
use crate::context::{Context, Submission};
use crate::download::{Deliveries, Readback};
use crate::heap::Heap;
use crate::launch::{Argument, Groups};
use crate::memory::Span;
use crate::profile::Profile;
use crate::queue::Queue;
use crate::staging::Staging;
use crate::starter::Starter;
use crate::{Few, probe, transfer};

pub(crate) struct Device {
    pub(crate) context: Arc<Context>,
    /// wgpu has one queue, so every [`hal::Queue`] stands for this one.
    pub(crate) queue: Starter,
    /// Locked after `queue`, where both are.
    pub(crate) deliveries: Mutex<Deliveries>,
    pub(crate) staging: Staging,
    pub(crate) heap: Heap,
    pub(crate) clock: OnceLock<Clock>,
    pub(crate) kernels: transfer::Kernels,
    is_software: bool,
    defect: OnceLock<Option<String>>,
}

enum Fence {
    Plain(Submission),
    Timed(Readback),
}

impl Fence {
    fn submission(&self) -> Submission {
        match self {
            Self::Plain(submission) | Self::Timed(Readback { submission, .. }) => *submission,
        }
    }
}

impl Device {
    pub(crate) fn open(adapter: &wgpu::Adapter, profile: &Profile) -> Result<Self> {
        let context = Arc::new(Context::open(adapter, profile)?);
        Ok(Self {
            queue: Starter::new(Queue::new(Arc::clone(&context), profile.needs_receipts)?)?,
            deliveries: Mutex::default(),
            staging: Staging::default(),
            heap: Heap::default(),
            clock: OnceLock::new(),
            context,
            kernels: transfer::Kernels::default(),
            is_software: adapter.get_info().device_type == wgpu::DeviceType::Cpu,
            defect: OnceLock::new(),
        })
    }

    /// Adds commands to the queue, with no other thread's between them.
    pub(crate) fn enqueue(&self, commands: impl FnOnce(&mut Queue) -> Result<()>) -> Result<()> {
        self.context.check()?;
        let mut queue = self.queue.lock();
        commands(&mut queue)?;
        queue.submit_if_due()?;
        if queue.has_open_batch() {
            self.queue.start_soon();
        }
        Ok(())
    }
}

// SAFETY:
// 1. All work goes through one wgpu queue, in order. Kernels are rewritten to stay inside their
//    views. A transfer may rewrite the other bytes of a word, but unchanged, and with no other work
//    on that buffer running.
// 2. The queue is behind a lock, and wgpu has no current device.
// 3. `Context` turns every error of queued work into a loss, and checks for one after each wait.
//    Where an aborted batch gives no error, its receipt shows it.
// 4. `Context` replaces wgpu's panicking error handler and its `poll`.
unsafe impl hal::Device for Device {
    fn allocate(&self, allocation: &hal::Allocation) -> Result<hal::Memory> {
        match allocation.kind {
            hal::MemoryKind::Device => {
                self.heap.allocate(&self.context, allocation.bytes).map(hal::Memory::new)
            }
            other => Err(unsupported(format!("{other:?} memory"))),
        }
    }

    fn create_queue(&self) -> Result<hal::Queue> {
        Ok(hal::Queue::new(()))
    }

    fn compile(&self, program: &hal::Program) -> Result<hal::Code> {
        Code::new(&self.context, program).map(hal::Code::new)
    }

    unsafe fn fill(&self, _: &hal::Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()> {
        self.enqueue(|queue| self.fill_bytes(queue, Span::of(target)?, pattern))
    }

    unsafe fn upload(&self, _: &hal::Queue, target: Region<'_>, source: &[u8]) -> Result<()> {
        self.upload_bytes(Span::of(target)?, source)
    }

    unsafe fn download(&self, _: &hal::Queue, target: &mut [u8], source: Region<'_>) -> Result<()> {
        self.download_bytes(target, Span::of(source)?)
    }

    unsafe fn copy(&self, _: &hal::Queue, target: Region<'_>, source: Region<'_>) -> Result<()> {
        self.enqueue(|queue| self.copy_bytes(queue, Span::of(target)?, Span::of(source)?))
    }

    unsafe fn launch(
        &self,
        _: &hal::Queue,
        code: &hal::Code,
        launch: &hal::Launch<'_>,
    ) -> Result<()> {
        if launch.shared_bytes != 0 {
            return Err(unsupported("workgroup memory that the kernel does not declare"));
        }
        let arguments = launch.arguments.iter().map(|argument| match *argument {
            hal::Argument::Memory(region) => Span::of(region).map(Argument::Memory),
            hal::Argument::Data(bytes) => Ok(Argument::Data(bytes)),
            _ => Err(unsupported("this kind of argument")),
        });
        let arguments = arguments.collect::<Result<Few<_>>>()?;
        let groups = Groups { first: launch.first_group, count: launch.groups, grid: launch.grid };
        self.enqueue(|queue| self.dispatch(queue, code.get()?, &arguments, groups))
    }

    unsafe fn record(&self, _: &hal::Queue) -> Result<hal::Fence> {
        self.queue.lock().submit().map(Fence::Plain).map(hal::Fence::new)
    }

    unsafe fn query(&self, fence: &hal::Fence) -> Result<bool> {
        let submission = fence.get::<Fence>()?.submission();
        let is_done = self.context.is_done(submission)?;
        if is_done {
            self.deliver(submission)?;
        }
        Ok(is_done)
    }

    unsafe fn wait(&self, fence: &hal::Fence) -> Result<()> {
        self.complete(fence.get::<Fence>()?.submission())
    }

    unsafe fn record_timed(&self, _: &hal::Queue) -> Result<hal::Fence> {
        self.stamp().map(Fence::Timed).map(hal::Fence::new)
    }

    unsafe fn elapsed(&self, start: &hal::Fence, end: &hal::Fence) -> Result<Duration> {
        match (start.get()?, end.get()?) {
            (Fence::Timed(start), Fence::Timed(end)) => self.time_between(start, end),
            _ => Err(unsupported("the time of a fence that was not timed")),
        }
    }

    unsafe fn queue_download(
        &self,
        _: &hal::Queue,
        target: *mut u8,
        source: Region<'_>,
    ) -> Result<()> {
        // SAFETY: the caller makes the same promises.
        unsafe { self.download_later(target, Span::of(source)?) }
    }

    unsafe fn copy_rows(&self, _: &hal::Queue, rows: &hal::Rows<'_>) -> Result<()> {
        self.enqueue(|queue| self.copy_strided(queue, rows))
    }

    unsafe fn queue_wait(&self, _: &hal::Queue, _: &hal::Fence) -> Result<()> {
        // The fence is on the one queue already.
        self.context.check()
    }

    fn trim(&self) {
        self.staging.clear();
    }

    fn defect(&self) -> Option<String> {
        self.is_software.then(|| self.defect.get_or_init(|| probe::long_loops(self)).clone())?
    }
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the wgpu backend does not support {what}"))
}
