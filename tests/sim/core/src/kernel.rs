//! Modules, their functions, and launches.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use crate::code::{INVALID_HANDLE, INVALID_VALUE, NOT_FOUND};
use crate::journal::{require, violation};
use crate::queue::Work;
use crate::{Code, Handle, Machine, Outcome, View};

/// Something fatal that queued work did.
#[derive(Debug)]
pub struct Fault {
    /// What later calls return.
    pub code: Code,
    /// What happened, and where.
    pub message: String,
}

/// The dimensions of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

impl Shape {
    /// The number of threads in a block.
    pub fn threads(&self) -> u64 {
        self.block.iter().fold(1, |product, side| product.saturating_mul(u64::from(*side)))
    }
}

/// The bytes that one parameter takes in a kernel's argument buffer.
pub type Parameter = std::ops::Range<usize>;

/// Code that a device can run.
pub trait Kernel: Send + Sync {
    /// Runs every thread of a launch.
    fn run(&self, shape: Shape, arguments: &[u8], memory: View<'_>) -> Result<(), Fault>;
}

/// A kernel in a loaded module.
#[derive(Clone)]
pub struct Function {
    /// The device that its module was loaded on.
    pub device: usize,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The most threads that a block may have.
    pub max_threads: u32,
    /// The only block that it accepts, if it states one.
    pub required_block: Option<[u32; 3]>,
    /// Its static shared memory.
    pub shared_bytes: u32,
    /// The most dynamic shared memory that a launch may ask for.
    pub max_dynamic_shared_bytes: u32,
    /// Each thread's local memory.
    pub local_bytes: u32,
    /// Its code.
    pub kernel: Arc<dyn Kernel>,
}

impl Function {
    /// How many blocks of `threads` fit a multiprocessor that holds this many threads and bytes of
    /// shared memory. Registers are no limit here.
    pub fn occupancy(
        &self,
        (threads, dynamic_bytes): (u32, usize),
        room: (u32, u32),
    ) -> Outcome<u32> {
        /// Few, so that a small grid is already more than a card holds.
        const MAX_BLOCKS: u32 = 2;
        require(threads > 0, INVALID_VALUE, "the block is empty")?;
        if threads > self.max_threads || dynamic_bytes > self.max_dynamic_shared_bytes as usize {
            return Ok(0);
        }
        let by_memory = room.1.checked_div(self.shared_bytes + dynamic_bytes as u32);
        Ok((room.0 / threads).min(by_memory.unwrap_or(MAX_BLOCKS)).min(MAX_BLOCKS))
    }

    /// Copies a launch's arguments from `kernelParams` or from `extra`, whose list ends with `end`.
    ///
    /// # Safety
    /// Each list is null, or is as the vendor's launch function requires.
    pub unsafe fn arguments(
        &self,
        pointers: *const *const u8,
        extra: *const *const c_void,
        end: usize,
    ) -> Outcome<Vec<u8>> {
        let len = self.parameters.last().map_or(0, |last| last.end);
        require(pointers.is_null() || extra.is_null(), INVALID_VALUE, "arguments come both ways")?;
        if !extra.is_null() {
            // SAFETY: the caller vouches for the list.
            let given = unsafe { argument_buffer(extra, end) }?;
            // A struct's trailing padding may be passed or not.
            let fits = (len..=len.next_multiple_of(16)).contains(&given.len());
            require(
                fits,
                INVALID_VALUE,
                format_args!("{} bytes of arguments, not {len}", given.len()),
            )?;
            return Ok(given[..len].into());
        }
        require(len == 0 || !pointers.is_null(), INVALID_VALUE, "the arguments are missing")?;
        let mut bytes = vec![0; len];
        for (index, range) in self.parameters.iter().enumerate() {
            // SAFETY: the list has a pointer to a value for each parameter.
            let value = unsafe { slice::from_raw_parts(*pointers.add(index), range.len()) };
            bytes[range.clone()].copy_from_slice(value);
        }
        Ok(bytes)
    }
}

/// # Safety
/// `extra` is a list of keys and values with a terminator, and its buffer outlives `'a`.
unsafe fn argument_buffer<'a>(extra: *const *const c_void, end: usize) -> Outcome<&'a [u8]> {
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    // SAFETY: an entry is read only after the key before it has promised more.
    let entry = |index| unsafe { *extra.add(index) };
    let mut keys = [(0, BUFFER_POINTER), (2, BUFFER_SIZE), (4, end)].into_iter();
    if !keys.all(|(index, key)| entry(index) as usize == key) {
        let message = format_args!("`extra` is not a pointer, a size and the terminator {end}");
        return Err(violation(INVALID_VALUE, message));
    }
    // SAFETY: the keys say that these are the buffer and a pointer to its size.
    Ok(unsafe { slice::from_raw_parts(entry(1).cast(), *entry(3).cast()) })
}

/// A launch in a queue or a graph.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) function: Handle,
    kernel: Arc<dyn Kernel>,
    shape: Shape,
    arguments: Vec<u8>,
}

impl Launch {
    pub(crate) fn run(self, memory: View<'_>) -> Result<(), Fault> {
        self.kernel.run(self.shape, &self.arguments, memory)
    }
}

pub(crate) struct Module {
    pub(crate) device: usize,
    functions: BTreeMap<String, Handle>,
}

impl Machine {
    /// Adds a module of named functions to `device`.
    pub fn load_module(&mut self, device: usize, functions: Vec<(String, Function)>) -> Handle {
        let add = |(name, function)| (name, self.functions.insert(function));
        let functions = functions.into_iter().map(add).collect();
        self.modules.insert(Module { device, functions })
    }

    /// Removes a module. No driver promises to wait for its queued launches.
    pub fn unload_module(&mut self, module: Handle) -> Outcome {
        let functions: Vec<_> = self.modules.remove(module)?.functions.into_values().collect();
        self.functions.live.retain(|handle, _| !functions.contains(handle));
        let mut pending = self.busy.iter().flat_map(|queue| &self.queues[*queue].pending);
        let is_in_use = pending
            .any(|(work, _)| matches!(work, Work::Launch(it) if functions.contains(&it.function)));
        require(!is_in_use, INVALID_HANDLE, "a launch of the module's code is still queued")
    }

    /// The device that a module was loaded on.
    pub fn module_device(&mut self, module: Handle) -> Outcome<usize> {
        Ok(self.modules.get(module)?.device)
    }

    /// Looks a function up by name.
    pub fn find_function(&mut self, module: Handle, name: &str) -> Outcome<Handle> {
        self.modules.get(module)?.functions.get(name).copied().ok_or(NOT_FOUND)
    }

    /// The function behind a handle.
    pub fn function(&mut self, function: Handle) -> Outcome<&mut Function> {
        self.functions.get(function)
    }

    /// Queues a launch that the vendor's rules have admitted.
    pub fn launch(
        &mut self,
        launch: (Handle, Shape, Vec<u8>),
        stream: Handle,
        current: usize,
    ) -> Outcome {
        let (queue, work) = (self.queue(stream, current)?, self.launch_work(launch)?);
        self.submit(queue, work, Vec::new());
        Ok(())
    }

    pub(crate) fn launch_work(
        &mut self,
        (function, shape, arguments): (Handle, Shape, Vec<u8>),
    ) -> Outcome<Work> {
        let kernel = Arc::clone(&self.functions.get(function)?.kernel);
        Ok(Work::Launch(Launch { function, kernel, shape, arguments }))
    }
}
