//! [`Loan`]: giving foreign code raw pointers to buffers, with its work ordered against ours.

use std::ffi::c_void;
use std::{fmt, ptr};

use bytemuck::Pod;

use crate::device::Access;
use crate::memory::{Extent, Hold};
use crate::stream::Sealed;
use crate::{Device, Guard, Operation, Result, Stream, View, ViewMut, hal};

impl Device {
    /// The vendor's context: the primary `CUcontext` on CUDA. Other backends have none.
    pub fn raw_context(&self) -> Option<*mut c_void> {
        self.driver().raw()?.raw_context()
    }
}

impl Stream {
    /// The vendor's stream, a `CUstream` or a `hipStream_t`, which lives as long as this one.
    /// Other backends have none.
    ///
    /// Work on it that touches anygpu's buffers must be queued during a [`Loan`]. From now on, a
    /// wait for another backend blocks the caller, since foreign work could overtake it otherwise.
    pub fn raw(&self) -> Option<*mut c_void> {
        self.vendor_stream().inspect(|_| self.queue().expose())
    }

    fn vendor_stream(&self) -> Option<*mut c_void> {
        self.device().driver().raw()?.raw_queue(self.queue().handle())
    }

    /// Enters the stream's device, and starts to lend buffers to foreign code.
    pub fn lend(&self) -> Result<Loan<'_>> {
        self.sink().check_immediate(Operation::Lend)?;
        Ok(Loan { stream: self, lent: Vec::new(), _guard: self.device().enter()? })
    }
}

/// Buffers that are lent to foreign code, such as cuBLAS, with their device entered.
///
/// While it lives, foreign code may queue work on [its stream](Self::raw_stream) that uses the
/// pointers it gave. That work then takes its place in each buffer's order, as a launch would. On
/// the CPU backend the memory is ready when a pointer is given, and the host may use it until the
/// loan ends. wgpu has no pointers, but the `wgpu-interop` feature lends its buffers. The work of a
/// loan that is forgotten is not ordered.
///
/// ```
/// let stream = anygpu::Device::open("cpu".parse()?)?.default_stream();
/// let mut buffer = stream.upload(&[1u32, 2])?;
/// let mut loan = stream.lend()?;
/// let start = loan.pointer_mut(&mut buffer)?;
/// // SAFETY: on the CPU backend this is host memory, and the loan is live.
/// unsafe { start.write(7) };
/// drop(loan);
/// assert_eq!(buffer.to_vec()?, [7, 2]);
/// # Ok::<(), anygpu::Error>(())
/// ```
///
/// A buffer stays borrowed until the loan ends:
///
/// ```compile_fail,E0505
/// # let stream = anygpu::Device::best()?.default_stream();
/// let buffer = stream.zeros::<u32>(2)?;
/// let mut loan = stream.lend()?;
/// let start = loan.pointer(&buffer)?;
/// drop(buffer);
/// # Ok::<(), anygpu::Error>(())
/// ```
pub struct Loan<'a> {
    stream: &'a Stream,
    lent: Vec<(Extent<'a>, Access, Hold<'a>)>,
    _guard: Guard,
}

impl<'a> Loan<'a> {
    /// The `CUstream` or `hipStream_t` for the foreign work. It is null on other backends.
    pub fn raw_stream(&self) -> *mut c_void {
        self.stream.raw().unwrap_or(ptr::null_mut())
    }

    /// The device's address of a buffer or view, for reading.
    pub fn pointer<T: Pod>(&mut self, view: impl Into<View<'a, T>>) -> Result<*const T> {
        self.address(view.into(), Access::Read).map(<*mut T>::cast_const)
    }

    /// The device's address of a buffer or view, for reading and writing.
    pub fn pointer_mut<T: Pod>(&mut self, view: impl Into<ViewMut<'a, T>>) -> Result<*mut T> {
        self.address(view.into().into(), Access::Write)
    }

    fn address<T: Pod>(&mut self, view: View<'a, T>, access: Access) -> Result<*mut T> {
        let start = self.add(view, access, |raw, region| {
            Ok(raw.address(region.memory)?.wrapping_byte_add(region.offset as usize))
        })?;
        if self.stream.vendor_stream().is_none() {
            self.stream.queue().wait_for(self.stream.queue().submitted())?;
        }
        Ok(start.cast())
    }

    /// Lends `view`, as what `locate` makes of it once the backend has all the work that comes first.
    pub(super) fn add<T: Pod, R>(
        &mut self,
        view: View<'a, T>,
        access: Access,
        locate: impl FnOnce(&dyn hal::Device, hal::Region<'a>) -> hal::Result<R>,
    ) -> Result<R> {
        let (extent, queue) =
            (self.stream.sink().check_device(Operation::Lend, view)?.extent(), self.stream.queue());
        self.stream.sink().check_immediate(Operation::Lend)?;
        let hold = extent.hold(access);
        extent.check_unpoisoned()?;
        // Foreign code cannot pass a doubt on.
        extent.resolve_doubts()?;
        extent.prepare(queue, access)?;
        queue.wait_for_release(queue.submitted());
        let located = queue.driver().call(Operation::Lend, |raw| locate(raw, extent.region()))?;
        self.lent.push((extent, access, hold));
        Ok(located)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let queue = self.stream.queue();
        if !queue.driver().is_inherited() {
            queue.issue_ticket();
            self.lent.iter().for_each(|&(extent, access, _)| extent.record_use(queue, access));
        }
    }
}

impl fmt::Debug for Loan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Loan({} buffer(s) on {})", self.lent.len(), self.stream.device().id())
    }
}
