//! The [`Device`] trait, and the contract between the runtime and a backend.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::slice;
use std::time::Duration;

use crate::{
    Allocation, Ambient, Code, Command, Error, Fence, Graph, Launch, Memory, NativeCode,
    NativeProgram, Program, Queue, Region, Result, Rows,
};

/// One open device.
///
/// Resources are freed by dropping their handles. The methods that have defaults are faster or
/// richer ways to do what the others can, and a backend may leave them all out.
///
/// # What the caller promises
///
/// Every `unsafe` method here requires that:
///
/// 1. Each handle came from this device, unless the method says otherwise.
/// 2. Each [`Region`] lies within its memory, which is not [pinned](crate::MemoryKind::Pinned).
/// 3. The [`Memory`] and [`Code`] that queued work uses are not dropped until the work is done or
///    the device is lost, nor is its [`Queue`], and every handle is dropped before the device. A
///    [`Fence`] may be dropped at any time, also while a queue waits for it.
/// 4. Work that writes some bytes is ordered, by one queue or by fences, against all other work
///    on those bytes.
///
/// # Safety
///
/// An implementation promises that:
///
/// 1. Work on one queue takes effect in the order it was queued, and touches only its regions.
///    Any offset and length works, unless the method says otherwise.
/// 2. Any method may be called, and any handle dropped, on any thread, and at the same time as
///    others. Only [`enter`](Self::enter) and [`restore`](Self::restore) depend on the thread's
///    current device or leave it changed.
/// 3. Work that fails after its method returned `Ok` makes the device [lost]: every later wait,
///    query and download that covers the work fails. Once a method has said that the device is
///    lost, no work runs on it, so none touches the host's memory.
/// 4. Nothing panics or prints, `Drop` included. A `tracing` subscriber may panic all the same:
///    what the call had queued by then is still covered by later fences.
///
/// [lost]: crate::ErrorKind::Lost
#[expect(clippy::missing_safety_doc, reason = "the contract is stated once, on the trait")]
pub unsafe trait Device: Any + Send + Sync {
    /// Allocates memory, whose contents are arbitrary. It is aligned for any WGSL type.
    fn allocate(&self, allocation: &Allocation) -> Result<Memory>;

    /// Makes a queue, whose work is not ordered against any other's.
    fn create_queue(&self) -> Result<Queue>;

    /// Turns a program into code for this device, on a thread with a large stack.
    ///
    /// The program is within the device's limits, and needs no feature that it lacks.
    fn compile(&self, program: &Program) -> Result<Code>;

    /// As [`compile`](Self::compile), for a variant of a program that this device has compiled. It
    /// may differ from the source in three ways:
    ///
    /// - It is [indirect](Program::is_indirect).
    /// - A parameter has less [alignment](crate::Parameter::alignment) than its type, as little as 1.
    /// - Parameters that are given the same memory have become one.
    ///
    /// Where this is [unsupported](crate::ErrorKind::Unsupported), for all variants or for this one,
    /// the caller reads the grid back or copies the arguments.
    fn compile_variant(&self, _program: &Program) -> Result<Code> {
        Err(Error::lacks("variants of kernels"))
    }

    /// Loads the first version of a native program that suits this device, on a thread with a
    /// large stack. The error is [unsupported] exactly where none does.
    ///
    /// The workgroup is within the device's limits. Loading and running the code is sound as far as
    /// the caller goes, but a binary image may be cut short or of another format.
    ///
    /// The code's [launches](Self::launch) are never split, and have an argument for each of the
    /// function's parameters: memory for a pointer, and else data of at most the parameter's size.
    /// What the code does with them is for the caller to vouch for.
    ///
    /// [unsupported]: crate::ErrorKind::Unsupported
    unsafe fn compile_native(&self, _program: &NativeProgram) -> Result<NativeCode> {
        Err(Error::lacks("native kernels"))
    }

    /// Queues the filling of `target`, which is not empty, with copies of `pattern`.
    ///
    /// Either the pattern's bytes are all equal, or the offset and length are multiples of 4.
    unsafe fn fill(&self, queue: &Queue, target: Region<'_>, pattern: [u8; 4]) -> Result<()>;

    /// Queues a copy from the host, and is done with `source` when it returns.
    ///
    /// The two have the same length, which is not zero.
    unsafe fn upload(&self, queue: &Queue, target: Region<'_>, source: &[u8]) -> Result<()>;

    /// Copies to the host, and returns once that and all earlier work on `queue` is done.
    ///
    /// The two have the same length, which is not zero.
    unsafe fn download(&self, queue: &Queue, target: &mut [u8], source: Region<'_>) -> Result<()>;

    /// Queues a copy within the device.
    ///
    /// The two have the same length, which is not zero. They may share memory, but do not overlap.
    unsafe fn copy(&self, queue: &Queue, target: Region<'_>, source: Region<'_>) -> Result<()>;

    /// Queues a kernel, and is done with `launch` when it returns.
    ///
    /// `launch` is as [`Launch`] describes. The kernel must behave as WGSL says, and further:
    /// past the end of a region a read gives zero and a write is dropped, and an index into a
    /// fixed-size array, vector or matrix is clamped, as an unsigned number, to the last element.
    /// An atomic past the end acts on a zero that is then forgotten.
    ///
    /// An error of the kind [out of memory](crate::ErrorKind::OutOfMemory) says that the kernel was
    /// not queued. The caller frees what it can, and tries again.
    unsafe fn launch(&self, queue: &Queue, code: &Code, launch: &Launch<'_>) -> Result<()>;

    /// Makes a fence that is reached once all work now on `queue` is done.
    ///
    /// A backend that batches work must start it no later than this.
    unsafe fn record(&self, queue: &Queue) -> Result<Fence>;

    /// Whether `fence` has been reached. It does not block.
    unsafe fn query(&self, fence: &Fence) -> Result<bool>;

    /// Blocks until `fence` is reached.
    unsafe fn wait(&self, fence: &Fence) -> Result<()>;

    /// Blocks until all work now on `queue` is done.
    unsafe fn finish(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller vouches for the queue, and the fence is this device's.
        unsafe { self.wait(&self.record(queue)?) }
    }

    /// Blocks until all work that foreign code has queued on this device is done, on any stream.
    ///
    /// By default foreign code has no streams.
    fn finish_foreign(&self) -> Result<()> {
        Ok(())
    }

    /// As [`record`](Self::record), for a fence that notes the device's time when it is reached.
    unsafe fn record_timed(&self, _queue: &Queue) -> Result<Fence> {
        Err(Error::lacks("a clock"))
    }

    /// The time from one timed fence to another, or zero if `end` came first. Both are reached.
    unsafe fn elapsed(&self, _start: &Fence, _end: &Fence) -> Result<Duration> {
        Err(Error::lacks("a clock"))
    }

    /// As [`upload`](Self::upload), but it may read `source` until the work is done.
    ///
    /// Until then `source` is valid for `target.len` bytes, and nothing writes them. It is any
    /// memory of the host's, pinned or not.
    unsafe fn queue_upload(
        &self,
        queue: &Queue,
        target: Region<'_>,
        source: *const u8,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the bytes, and for all that `upload` needs.
        unsafe { self.upload(queue, target, slice::from_raw_parts(source, target.len as usize)) }
    }

    /// As [`download`](Self::download), but it need not wait. The bytes are in `target` once any
    /// wait, query or download has shown that the work is done.
    ///
    /// Until then `target` is valid for `source.len` initialised bytes, and nothing else touches
    /// them. It is any memory of the host's, pinned or not.
    unsafe fn queue_download(
        &self,
        queue: &Queue,
        target: *mut u8,
        source: Region<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the bytes, and for all that `download` needs.
        unsafe {
            self.download(queue, slice::from_raw_parts_mut(target, source.len as usize), source)
        }
    }

    /// Queues a copy of evenly spaced rows within the device. The bytes between them do not change.
    unsafe fn copy_rows(&self, queue: &Queue, rows: &Rows<'_>) -> Result<()> {
        // SAFETY: each row lies within the regions that the caller vouches for.
        rows.each().try_for_each(|(target, source)| unsafe { self.copy(queue, target, source) })
    }

    /// Makes a graph of `commands`, of which there is at least one. It queues nothing.
    ///
    /// Each is as its own method requires, but their memory and code need be alive only during this
    /// call and each replay. Where this is [unsupported](crate::ErrorKind::Unsupported), for all
    /// graphs or for this one, the caller queues the commands one by one.
    unsafe fn build_graph(&self, _commands: &[Command<'_>]) -> Result<Graph> {
        Err(Error::lacks("graphs"))
    }

    /// Queues the commands of `graph`, in order. The graph is not dropped until they are done.
    ///
    /// One graph may be on several queues at once, if their work does not conflict. As for a
    /// [launch](Self::launch), running out of memory says that nothing was queued.
    unsafe fn replay(&self, _queue: &Queue, _graph: &Graph) -> Result<()> {
        Err(Error::lacks("graphs"))
    }

    /// Stops all work, even a kernel that would never end, and returns once none runs. The device
    /// is then [lost](crate::ErrorKind::Lost), and threads that were waiting for it are told so.
    fn abort(&self) -> Result<()> {
        Err(Error::lacks("a way to stop a kernel"))
    }

    /// Lets this device [copy from](Self::copy_from_peer) `peer`, another of the same backend,
    /// without the host. It may be called again. The caller tests the path before it trusts it.
    fn connect(&self, _peer: &dyn Device) -> Result<()> {
        Err(Error::lacks("direct copies between devices"))
    }

    /// As [`copy`](Self::copy), with `source` on a [connected](Self::connect) device.
    unsafe fn copy_from_peer(
        &self,
        _queue: &Queue,
        _target: Region<'_>,
        _source: Region<'_>,
    ) -> Result<()> {
        Err(Error::lacks("direct copies between devices"))
    }

    /// As [`queue_wait`](Self::queue_wait), with a fence of another device of the same backend,
    /// connected or not. Where that is unsupported, the caller has the host wait.
    unsafe fn queue_wait_for_peer(&self, _queue: &Queue, _fence: &Fence) -> Result<()> {
        Err(Error::lacks("waits between devices"))
    }

    /// Holds later work on `queue` back until `fence` is reached.
    ///
    /// By default the host waits instead.
    unsafe fn queue_wait(&self, _queue: &Queue, fence: &Fence) -> Result<()> {
        // SAFETY: the caller's promises are those that `wait` needs.
        unsafe { self.wait(fence) }
    }

    /// Makes this the thread's current device for the vendor's own libraries, and returns what
    /// was current before. By default a backend has no such state.
    fn enter(&self) -> Result<Ambient> {
        Ok(Ambient(0))
    }

    /// Puts back what [`enter`](Self::enter) replaced. It cannot fail, since destructors call it.
    ///
    /// `previous` came from `enter` on this thread, on any device of the same backend.
    unsafe fn restore(&self, _previous: Ambient) {}

    /// Where `memory` starts, for foreign code. Pinned memory always has an address, the host's.
    fn address(&self, _memory: &Memory) -> Result<*mut c_void> {
        Err(Error::lacks("pointers"))
    }

    /// A handle to memory that foreign code owns. Dropping it frees nothing.
    ///
    /// The range is not empty, and stays valid on this device until the handle is dropped. It may
    /// start anywhere: what other methods say of an offset's alignment then holds of the address.
    unsafe fn adopt(&self, _address: *mut c_void, _bytes: u64) -> Result<Memory> {
        Err(Error::lacks("pointers"))
    }

    /// Where the host finds `region`, which is not empty, if the two share their memory.
    ///
    /// The host may then use those bytes as work on a queue would: once it has waited for the work
    /// that conflicts, and until it queues more. The address stays valid as long as the memory.
    unsafe fn host_address(&self, _region: Region<'_>) -> Option<NonNull<u8>> {
        None
    }

    /// As [`adopt`](Self::adopt), for ordinary memory of the host's, where kernels can use that at
    /// full speed. The host may use the bytes again once the handle is dropped.
    unsafe fn adopt_host(&self, _address: NonNull<u8>, _bytes: u64) -> Result<Memory> {
        Err(Error::lacks("memory that it shares with the host"))
    }

    /// A queue over a stream of this device that foreign code owns. `owner` keeps the stream
    /// valid, and is dropped once the queue and its fences are gone.
    ///
    /// Only a method that is given the queue may use the stream, which a drop or a trim must not.
    unsafe fn adopt_queue(
        &self,
        _raw: *mut c_void,
        _owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Queue> {
        Err(Error::lacks("foreign streams"))
    }

    /// The vendor's own stream behind `queue`, where foreign code can add work to it.
    fn raw_queue(&self, _queue: &Queue) -> Option<*mut c_void> {
        None
    }

    /// The vendor's own context, where it has such a thing.
    fn raw_context(&self) -> Option<*mut c_void> {
        None
    }

    /// Frees what the backend keeps only for reuse, such as staging buffers. The caller has just
    /// waited for every queue, though other threads may have added work since.
    fn trim(&self) {}

    /// Bytes that could be allocated now, where the driver says.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// How this device is known to compute wrongly, if it is. Such a device opens only by name.
    fn defect(&self) -> Option<String> {
        None
    }
}
