//! A CPU device behind a script and a budget of memory.
//!
//! Each call passes its caller's promises on to the CPU device, with that device's own handles.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use anygpu_hal::{self as hal, Error, ErrorKind, Fence, Memory, Queue, Region, Result};
use parking_lot::{Mutex, RwLock};

use super::script::{Effect, Script};
use crate::Operation;

pub(super) struct Scripted {
    script: Arc<Script>,
    free: Arc<AtomicU64>,
    queues: Mutex<Vec<Weak<Queue>>>,
    /// Read during every call, so that none queues work once a loss has been reported.
    is_lost: RwLock<bool>,
    has_faulted: AtomicBool,
    cpu: Box<dyn hal::Device>,
}

/// The CPU device's memory, and the share of the budget that it takes.
struct Counted {
    memory: Memory,
    _share: Option<Share>,
}

struct Share {
    bytes: u64,
    free: Arc<AtomicU64>,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, SeqCst);
    }
}

impl Scripted {
    pub(super) fn new(cpu: Box<dyn hal::Device>, memory: u64, script: Arc<Script>) -> Self {
        let (free, has_faulted) = (Arc::new(memory.into()), false.into());
        Self { script, free, queues: Mutex::default(), is_lost: false.into(), has_faulted, cpu }
    }

    /// Makes `call`, unless the script says otherwise.
    pub(super) fn run<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> Result<T>,
    ) -> Result<T> {
        match self.script.advance(operation) {
            Some(Effect::Failure) => return Err(injected(ErrorKind::Other)),
            Some(Effect::OutOfMemory) => return Err(injected(ErrorKind::OutOfMemory)),
            Some(Effect::Loss) => return Err(self.lose()),
            Some(Effect::LateLoss) => self.has_faulted.store(true, SeqCst),
            None => {}
        }
        let is_lost = self.is_lost.read();
        if *is_lost { Err(injected(ErrorKind::Lost)) } else { call(&*self.cpu) }
    }

    /// As [`run`](Self::run), for a call that would show how queued work went.
    fn observe<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.run(operation, call);
        if self.has_faulted.load(SeqCst) { Err(self.lose()) } else { outcome }
    }

    /// Lets queued work end, since none may run on a lost device, and takes no more.
    pub(super) fn lose(&self) -> Error {
        let mut is_lost = self.is_lost.write();
        for queue in self.queues.lock().iter().filter_map(Weak::upgrade) {
            // SAFETY: the queue is the CPU device's, on which a wait cannot fail.
            _ = unsafe { self.cpu.finish(&queue) };
        }
        *is_lost = true;
        injected(ErrorKind::Lost)
    }
}

fn injected(kind: ErrorKind) -> Error {
    Error::new(kind, "a test injected this fault")
}

fn line(queue: &Queue) -> Result<&Queue> {
    queue.get::<Arc<Queue>>().map(|queue| &**queue)
}

fn inner(region: Region<'_>) -> Result<Region<'_>> {
    Ok(Region { memory: &region.memory.get::<Counted>()?.memory, ..region })
}

fn inner_rows(mut rows: hal::Rows<'_>) -> Result<hal::Rows<'_>> {
    (rows.target, rows.source) = (inner(rows.target)?, inner(rows.source)?);
    Ok(rows)
}

// SAFETY: the CPU device keeps the contract. A call that fails here queues nothing, and a loss is
// reported only once no work runs.
unsafe impl hal::Device for Scripted {
    fn allocate(&self, allocation: &hal::Allocation) -> Result<Memory> {
        let bytes = allocation.bytes;
        (self.free.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(bytes)))
            .map_err(|_| Error::new(ErrorKind::OutOfMemory, "the test device is full"))?;
        let share = Share { bytes, free: Arc::clone(&self.free) };
        Ok(Memory::new(Counted { memory: self.cpu.allocate(allocation)?, _share: Some(share) }))
    }

    fn create_queue(&self) -> Result<Queue> {
        let queue = Arc::new(self.run(Operation::Open, |cpu| cpu.create_queue())?);
        let mut queues = self.queues.lock();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Ok(Queue::new(queue))
    }

    fn compile(&self, program: &hal::Program) -> Result<hal::Code> {
        self.run(Operation::Compile, |cpu| cpu.compile(program))
    }

    unsafe fn launch(
        &self,
        queue: &Queue,
        code: &hal::Code,
        launch: &hal::Launch<'_>,
    ) -> Result<()> {
        let arguments = launch.arguments.iter().map(|argument| match *argument {
            hal::Argument::Memory(region) => inner(region).map(hal::Argument::Memory),
            other => Ok(other),
        });
        let (arguments, mut launch) = (arguments.collect::<Result<Vec<_>>>()?, *launch);
        launch.arguments = &arguments;
        // SAFETY: see the module's note.
        self.run(Operation::Launch, |cpu| unsafe { cpu.launch(line(queue)?, code, &launch) })
    }

    unsafe fn fill(&self, queue: &Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Fill, |cpu| unsafe { cpu.fill(line(queue)?, inner(target)?, pattern) })
    }

    unsafe fn upload(&self, queue: &Queue, target: Region<'_>, source: &[u8]) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Upload, |cpu| unsafe {
            cpu.upload(line(queue)?, inner(target)?, source)
        })
    }

    unsafe fn queue_upload(
        &self,
        queue: &Queue,
        target: Region<'_>,
        source: *const u8,
    ) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Upload, |cpu| unsafe {
            cpu.queue_upload(line(queue)?, inner(target)?, source)
        })
    }

    unsafe fn download(&self, queue: &Queue, target: &mut [u8], source: Region<'_>) -> Result<()> {
        // SAFETY: see the module's note.
        self.observe(Operation::Download, |cpu| unsafe {
            cpu.download(line(queue)?, target, inner(source)?)
        })
    }

    unsafe fn queue_download(
        &self,
        queue: &Queue,
        target: *mut u8,
        source: Region<'_>,
    ) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Download, |cpu| unsafe {
            cpu.queue_download(line(queue)?, target, inner(source)?)
        })
    }

    unsafe fn copy(&self, queue: &Queue, target: Region<'_>, source: Region<'_>) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Copy, |cpu| unsafe {
            cpu.copy(line(queue)?, inner(target)?, inner(source)?)
        })
    }

    unsafe fn copy_rows(&self, queue: &Queue, rows: &hal::Rows<'_>) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Copy, |cpu| unsafe { cpu.copy_rows(line(queue)?, &inner_rows(*rows)?) })
    }

    unsafe fn record(&self, queue: &Queue) -> Result<Fence> {
        // SAFETY: see the module's note.
        self.run(Operation::Record, |cpu| unsafe { cpu.record(line(queue)?) })
    }

    unsafe fn query(&self, fence: &Fence) -> Result<bool> {
        // SAFETY: see the module's note.
        self.observe(Operation::Wait, |cpu| unsafe { cpu.query(fence) })
    }

    unsafe fn wait(&self, fence: &Fence) -> Result<()> {
        // SAFETY: see the module's note.
        self.observe(Operation::Wait, |cpu| unsafe { cpu.wait(fence) })
    }

    unsafe fn finish(&self, queue: &Queue) -> Result<()> {
        // SAFETY: see the module's note.
        self.observe(Operation::Wait, |cpu| unsafe { cpu.finish(line(queue)?) })
    }

    unsafe fn queue_wait(&self, queue: &Queue, fence: &Fence) -> Result<()> {
        // SAFETY: see the module's note.
        self.run(Operation::Wait, |cpu| unsafe { cpu.queue_wait(line(queue)?, fence) })
    }

    fn enter(&self) -> Result<hal::Ambient> {
        self.run(Operation::Enter, |cpu| cpu.enter())
    }

    fn address(&self, memory: &Memory) -> Result<*mut c_void> {
        self.run(Operation::Lend, |cpu| cpu.address(&memory.get::<Counted>()?.memory))
    }

    unsafe fn adopt(&self, address: *mut c_void, bytes: u64) -> Result<Memory> {
        // SAFETY: see the module's note.
        let memory = self.run(Operation::Adopt, |cpu| unsafe { cpu.adopt(address, bytes) })?;
        Ok(Memory::new(Counted { memory, _share: None }))
    }

    fn trim(&self) {
        self.cpu.trim();
    }

    fn free_bytes(&self) -> Option<u64> {
        Some(self.free.load(SeqCst))
    }
}
