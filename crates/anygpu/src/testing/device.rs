//! The `hal::Device` of a test device: a CPU device with scripted faults and a memory budget.
//!
//! Each call passes its caller's promises on to the CPU device, with that device's own handles.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use anygpu_hal::{self as hal, Command, Error, ErrorKind, Fence, Memory, Queue, Region, Result};
use parking_lot::{Mutex, RwLock};

use super::script::{Effect, Script};
use crate::Operation;

pub(super) struct Scripted {
    script: Arc<Script>,
    free: Arc<AtomicU64>,
    queues: Mutex<Vec<Weak<Queue>>>,
    /// Locked for reading during every call, so that none queues work after a loss is reported.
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

    /// Takes `bytes` from the budget.
    fn reserve(&self, bytes: u64) -> Result<Share> {
        (self.free.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(bytes)))
            .map_err(|_| Error::new(ErrorKind::OutOfMemory, "the test device is full"))?;
        Ok(Share { bytes, free: Arc::clone(&self.free) })
    }

    /// Makes `call`, unless the script says otherwise.
    pub(super) fn run<T>(
        &self,
        operation: Operation,
        call: impl FnOnce(&dyn hal::Device) -> Result<T>,
    ) -> Result<T> {
        self.inject(operation)?;
        let is_lost = self.is_lost.read();
        if *is_lost { Err(injected(ErrorKind::Lost)) } else { call(&*self.cpu) }
    }

    /// Counts an operation, and fails it if the script says so.
    fn inject(&self, operation: Operation) -> Result<()> {
        match self.script.advance(operation) {
            Some(Effect::Failure) => return Err(injected(ErrorKind::Other)),
            Some(Effect::OutOfMemory) => return Err(injected(ErrorKind::OutOfMemory)),
            Some(Effect::Loss) => return Err(self.lose()),
            Some(Effect::LateLoss) => self.has_faulted.store(true, SeqCst),
            None => {}
        }
        Ok(())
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
            // SAFETY: the queue is the CPU device's, on which a wait fails only once no work runs.
            _ = unsafe { self.cpu.finish(&queue) };
        }
        *is_lost = true;
        injected(ErrorKind::Lost)
    }
}

fn injected(kind: ErrorKind) -> Error {
    Error::new(kind, "a test injected this fault")
}

fn cpu_queue(queue: &Queue) -> Result<&Queue> {
    queue.get::<Arc<Queue>>().map(|queue| &**queue)
}

fn cpu_region(region: Region<'_>) -> Result<Region<'_>> {
    Ok(Region { memory: &region.memory.get::<Counted>()?.memory, ..region })
}

fn cpu_rows(mut rows: hal::Rows<'_>) -> Result<hal::Rows<'_>> {
    (rows.target, rows.source) = (cpu_region(rows.target)?, cpu_region(rows.source)?);
    Ok(rows)
}

fn cpu_arguments<'a>(launch: &hal::Launch<'a>) -> Result<Vec<hal::Argument<'a>>> {
    let arguments = launch.arguments.iter().map(|argument| match *argument {
        hal::Argument::Memory(region) => cpu_region(region).map(hal::Argument::Memory),
        other => Ok(other),
    });
    arguments.collect()
}

/// `launch`, with the `arguments` that [`cpu_arguments`] gave for it.
fn cpu_launch<'a>(
    mut launch: hal::Launch<'a>,
    arguments: &'a [hal::Argument<'a>],
) -> Result<hal::Launch<'a>> {
    (launch.arguments, launch.indirect) = (arguments, launch.indirect.map(cpu_region).transpose()?);
    Ok(launch)
}

/// As [`cpu_launch`], for any command.
fn cpu_command<'a>(
    command: Command<'a>,
    arguments: &'a [hal::Argument<'a>],
) -> Result<Command<'a>> {
    Ok(match command {
        Command::Fill { target, pattern } => Command::Fill { target: cpu_region(target)?, pattern },
        Command::Copy { target, source } => {
            Command::Copy { target: cpu_region(target)?, source: cpu_region(source)? }
        }
        Command::CopyRows(rows) => Command::CopyRows(cpu_rows(rows)?),
        Command::Launch { code, launch } => {
            Command::Launch { code, launch: cpu_launch(launch, arguments)? }
        }
        _ => return Err(Error::lacks("this kind of command")),
    })
}

/// Writes methods that count as an [`Operation`] in [`Scripted::run`] or [`Scripted::observe`], and
/// then call the CPU device's method of the same name with the arguments after the `=`.
macro_rules! forward {
    ($($via:ident $operation:ident: $method:ident($($name:ident: $type:ty),*) -> $output:ty
        = ($($argument:expr),*);)*) => {$(
        unsafe fn $method(&self, $($name: $type),*) -> Result<$output> {
            // SAFETY: see the module's note.
            self.$via(Operation::$operation, |cpu| unsafe { cpu.$method($($argument),*) })
        }
    )*};
}

// SAFETY: the CPU device keeps the contract. A call that fails here queues nothing, and a loss is
// reported only once no work runs.
unsafe impl hal::Device for Scripted {
    fn allocate(&self, allocation: &hal::Allocation) -> Result<Memory> {
        let share = self.reserve(allocation.bytes)?;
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

    fn compile_variant(&self, program: &hal::Program) -> Result<hal::Code> {
        self.run(Operation::Compile, |cpu| cpu.compile_variant(program))
    }

    unsafe fn build_graph(&self, commands: &[Command<'_>]) -> Result<hal::Graph> {
        let arguments = commands.iter().map(|command| match command {
            Command::Launch { launch, .. } => cpu_arguments(launch),
            _ => Ok(Vec::new()),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let commands = commands.iter().zip(&arguments).map(|(&it, its)| cpu_command(it, its));
        let commands = commands.collect::<Result<Vec<_>>>()?;
        // SAFETY: see the module's note.
        self.run(Operation::Capture, |cpu| unsafe { cpu.build_graph(&commands) })
    }

    fn abort(&self) -> Result<()> {
        // It takes no lock first, since a loss that waits for an endless kernel would hold that.
        self.inject(Operation::Abort)?;
        self.cpu.abort()?;
        *self.is_lost.write() = true;
        Ok(())
    }

    forward! {
        run Launch: launch(queue: &Queue, code: &hal::Code, launch: &hal::Launch<'_>) -> ()
            = (cpu_queue(queue)?, code, &cpu_launch(*launch, &cpu_arguments(launch)?)?);
        run Replay: replay(queue: &Queue, graph: &hal::Graph) -> () = (cpu_queue(queue)?, graph);
        run Fill: fill(queue: &Queue, target: Region<'_>, pattern: [u8; 4]) -> ()
            = (cpu_queue(queue)?, cpu_region(target)?, pattern);
        run Upload: upload(queue: &Queue, target: Region<'_>, source: &[u8]) -> ()
            = (cpu_queue(queue)?, cpu_region(target)?, source);
        run Upload: queue_upload(queue: &Queue, target: Region<'_>, source: *const u8) -> ()
            = (cpu_queue(queue)?, cpu_region(target)?, source);
        observe Download: download(queue: &Queue, target: &mut [u8], source: Region<'_>) -> ()
            = (cpu_queue(queue)?, target, cpu_region(source)?);
        run Download: queue_download(queue: &Queue, target: *mut u8, source: Region<'_>) -> ()
            = (cpu_queue(queue)?, target, cpu_region(source)?);
        run Copy: copy(queue: &Queue, target: Region<'_>, source: Region<'_>) -> ()
            = (cpu_queue(queue)?, cpu_region(target)?, cpu_region(source)?);
        run Copy: copy_rows(queue: &Queue, rows: &hal::Rows<'_>) -> ()
            = (cpu_queue(queue)?, &cpu_rows(*rows)?);
        run Record: record(queue: &Queue) -> Fence = (cpu_queue(queue)?);
        observe Wait: query(fence: &Fence) -> bool = (fence);
        observe Wait: wait(fence: &Fence) -> () = (fence);
        observe Wait: finish(queue: &Queue) -> () = (cpu_queue(queue)?);
        run Wait: queue_wait(queue: &Queue, fence: &Fence) -> () = (cpu_queue(queue)?, fence);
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

    unsafe fn host_address(&self, region: Region<'_>) -> Option<NonNull<u8>> {
        // SAFETY: see the module's note.
        unsafe { self.cpu.host_address(cpu_region(region).ok()?) }
    }

    unsafe fn adopt_host(&self, address: NonNull<u8>, bytes: u64) -> Result<Memory> {
        // A vector that does not fit is uploaded, so that it meets the allocator's trim and retry.
        let share = self.reserve(bytes).map_err(|_| Error::lacks("room for the vector"))?;
        // SAFETY: see the module's note.
        let memory = self.run(Operation::Adopt, |cpu| unsafe { cpu.adopt_host(address, bytes) })?;
        Ok(Memory::new(Counted { memory, _share: Some(share) }))
    }

    fn trim(&self) {
        self.cpu.trim();
    }

    fn free_bytes(&self) -> Option<u64> {
        Some(self.free.load(SeqCst))
    }
}
