//! One open device.

use crate::{Allocation, Ambient, Code, Fence, Launch, Memory, Program, Queue, Region, Result};

/// One open device.
///
/// Resources are freed by dropping their handles.
///
/// # What the caller promises
///
/// Every `unsafe` method here requires that:
///
/// 1. Each handle came from this device.
/// 2. Each [`Region`] lies within its memory.
/// 3. The [`Memory`] and [`Code`] that queued work uses are not dropped until the work is done or
///    the device is lost, and every handle is dropped before the device.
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
///    query and download that covers the work fails. A lost device does no more work.
/// 4. Nothing panics or prints, `Drop` included.
///
/// [lost]: crate::ErrorKind::Lost
#[expect(clippy::missing_safety_doc, reason = "the contract is stated once, on the trait")]
pub unsafe trait Device: Send + Sync + 'static {
    /// Allocates memory, whose contents are arbitrary.
    fn allocate(&self, allocation: &Allocation) -> Result<Memory>;

    /// Makes a queue, whose work is not ordered against any other's.
    fn create_queue(&self) -> Result<Queue>;

    /// Turns a program into code for this device, on a thread with a large stack.
    ///
    /// The program is within the device's limits, and needs no feature that it lacks.
    fn compile(&self, program: &Program) -> Result<Code>;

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
    unsafe fn launch(&self, queue: &Queue, code: &Code, launch: &Launch<'_>) -> Result<()>;

    /// Makes a fence that is reached once all work now on `queue` is done.
    ///
    /// A backend that batches work must start it no later than this.
    unsafe fn record(&self, queue: &Queue) -> Result<Fence>;

    /// Whether `fence` has been reached. It does not block.
    unsafe fn query(&self, fence: &Fence) -> Result<bool>;

    /// Blocks until `fence` is reached.
    unsafe fn wait(&self, fence: &Fence) -> Result<()>;

    /// Holds later work on `queue` back until `fence` is reached.
    ///
    /// By default the host waits instead.
    unsafe fn queue_wait(&self, queue: &Queue, fence: &Fence) -> Result<()> {
        let _ = queue;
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
    unsafe fn restore(&self, previous: Ambient) {
        let _ = previous;
    }

    /// Bytes that could be allocated now, where the driver says.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// How this device is known to compute wrongly, if it is. Such a device opens only by name.
    fn defect(&self) -> Option<String> {
        None
    }
}
