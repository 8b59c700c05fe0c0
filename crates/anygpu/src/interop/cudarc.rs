//! Contexts, streams and slices, to and from cudarc.
//!
//! cudarc leaves its context current on the thread, even when it drops a value. So every call to it
//! here is made under a guard, which restores the context that was current before.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtrMut, DriverError,
};
use parking_lot::Mutex;

use super::loan::Loan;
use crate::{Buffer, Device, DeviceKind, Error, Operation, Result, Stream, View, ViewMut, hal};

/// `CU_STREAM_PER_THREAD`, which is another stream on each thread.
const PER_THREAD_STREAM: usize = 2;

/// The context that is in use for each card. cudarc orders only the streams of one `CudaContext`
/// against each other, though all stand for the same primary context.
static CONTEXTS: Mutex<BTreeMap<usize, Weak<CudaContext>>> = Mutex::new(BTreeMap::new());

impl Device {
    /// The device of a cudarc context, which must be its card's primary one, as that of
    /// `CudaContext::new` is.
    pub fn from_cudarc(context: &CudaContext) -> Result<Self> {
        let device = Self::open(DeviceKind::CUDA.device(context.ordinal() as u32))?;
        device.require_context(Operation::Open, context).map(|()| device)
    }

    /// As [`from_cudarc`](Self::from_cudarc), and offers the context to later conversions.
    fn sharing(context: &Arc<CudaContext>) -> Result<Self> {
        let device = Self::from_cudarc(context)?;
        let mut contexts = CONTEXTS.lock();
        let known = contexts.entry(context.ordinal()).or_default();
        if known.strong_count() == 0 {
            *known = Arc::downgrade(context);
        }
        Ok(device)
    }

    /// This CUDA device's context, for cudarc. It is the same one for as long as that lives.
    pub fn to_cudarc(&self) -> Result<Arc<CudaContext>> {
        // cudarc would panic on a host with no driver.
        if self.id().kind() != DeviceKind::CUDA {
            return Err(self.refusal(Operation::Lend, "cudarc needs a CUDA device"));
        }
        let _guard = self.enter()?;
        let (mut contexts, ordinal) = (CONTEXTS.lock(), self.id().ordinal() as usize);
        if let Some(known) = contexts.get(&ordinal).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let context = CudaContext::new(ordinal).map_err(|it| self.failure(Operation::Lend, it))?;
        self.require_context(Operation::Lend, &context)?;
        contexts.insert(ordinal, Arc::downgrade(&context));
        Ok(context)
    }

    fn require_context(&self, operation: Operation, context: &CudaContext) -> Result<()> {
        if self.raw_context() == Some(context.cu_ctx().cast()) {
            return Ok(());
        }
        Err(self.refusal(operation, "cudarc's context is not this device's primary context"))
    }

    fn refusal(&self, operation: Operation, why: &str) -> Error {
        self.driver().error(operation, hal::ErrorKind::Unsupported, why)
    }

    fn failure(&self, operation: Operation, DriverError(code): DriverError) -> Error {
        let cause = hal::Error::new(hal::ErrorKind::Other, "cudarc's call failed");
        let cause = cause.with_vendor_code(code as i64, format!("{code:?}"));
        Error::from_backend(self.id(), operation, cause)
    }
}

impl Stream {
    /// A stream that queues its work on a cudarc stream, and keeps that alive. Once it and its
    /// clones are dropped, anygpu makes no more calls on the cudarc stream.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let (device, raw) = (Device::sharing(stream.context())?, stream.cu_stream());
        if raw.addr() == PER_THREAD_STREAM {
            return Err(device.refusal(Operation::Adopt, "a stream must suit every thread"));
        }
        let owner = Box::new(Arc::clone(stream));
        // SAFETY: the stream is of this device's context, and the owner keeps it valid.
        let adopt = |backend: &dyn hal::Device| unsafe { backend.adopt_queue(raw.cast(), owner) };
        Self::from_foreign(&device, device.driver().call(Operation::Adopt, adopt)?)
    }

    /// The same stream, for cudarc.
    ///
    /// To share a stream without `unsafe`, let cudarc make it: see [`Self::from_cudarc`].
    ///
    /// # Safety
    ///
    /// 1. This stream outlives the result, and all that cudarc makes on it.
    /// 2. cudarc does not order work on a stream that it did not make against other streams. So a
    ///    slice that is used on both is ordered by the caller.
    pub unsafe fn to_cudarc(&self) -> Result<Arc<CudaStream>> {
        let (context, raw) = (self.device().to_cudarc()?, self.lend()?.raw_stream());
        // SAFETY: the stream is of that context, and the caller vouches for its life.
        Ok(unsafe { context.wrap_borrowed_stream(raw.cast()) })
    }

    /// Lends a buffer or view to cudarc for reading, without a copy or a wait on the host.
    ///
    /// What `work` queues on `theirs`, which may be this same stream, takes its place in the
    /// buffer's order as a launch on this stream would. Other streams of the same `CudaContext` are
    /// ordered by cudarc, as for its own slices. Those of another `CudaContext` are not.
    pub fn with_cudarc_view<'a, T: Pod, R>(
        &'a self,
        view: impl Into<View<'a, T>>,
        theirs: &Arc<CudaStream>,
        work: impl FnOnce(CudaView<'_, T>) -> R,
    ) -> Result<R> {
        let (view, mut loan) = (view.into(), self.lend()?);
        let start = loan.pointer(view)?.cast_mut();
        // SAFETY: the loan covers the elements, and `work` can only read them.
        unsafe { self.with_slice(&loan, theirs, start, view.len(), |it| work(it.as_view())) }
    }

    /// As [`with_cudarc_view`](Self::with_cudarc_view), for reading and writing.
    pub fn with_cudarc_view_mut<'a, T: Pod, R>(
        &'a self,
        view: impl Into<ViewMut<'a, T>>,
        theirs: &Arc<CudaStream>,
        work: impl FnOnce(CudaViewMut<'_, T>) -> R,
    ) -> Result<R> {
        let (view, mut loan) = (view.into(), self.lend()?);
        let (len, start) = (view.len(), loan.pointer_mut(view)?);
        // SAFETY: the loan covers the elements, for writing too.
        unsafe { self.with_slice(&loan, theirs, start, len, |it| work(it.as_view_mut())) }
    }

    /// # Safety
    ///
    /// `loan` is on this stream, and covers what `work` does with the elements. `work` leaves the
    /// slice in place.
    unsafe fn with_slice<T, R>(
        &self,
        loan: &Loan<'_>,
        theirs: &Arc<CudaStream>,
        start: *mut T,
        len: usize,
        work: impl FnOnce(&mut CudaSlice<T>) -> R,
    ) -> Result<R> {
        let device = self.device();
        device.require_context(Operation::Lend, theirs.context())?;
        // SAFETY: the stream is of that context, and outlives this call.
        let ours = unsafe { theirs.context().wrap_borrowed_stream(loan.raw_stream().cast()) };
        // cudarc is about to make events, and panics if it cannot, as after a fault.
        theirs.context().new_event(None).map_err(|error| device.failure(Operation::Lend, error))?;
        order(theirs, &ours).map_err(|error| device.failure(Operation::Lend, error))?;
        // SAFETY: the elements are initialised, and `Lent` keeps cudarc from freeing them.
        let slice = unsafe { theirs.upgrade_device_ptr(start.addr() as u64, len) };
        let mut lent = Lent { slice: ManuallyDrop::new(slice), ours: &ours, device };
        // To cudarc this is a write, so its context's other streams wait as `theirs` does.
        drop(lent.slice.device_ptr_mut(theirs));
        Ok(work(&mut lent.slice))
    }
}

impl<T: Pod + Send> Buffer<T> {
    /// Takes over a cudarc slice, without a copy. It is used after the work that cudarc has queued
    /// on it, and is freed by cudarc.
    pub fn from_cudarc(mut slice: CudaSlice<T>) -> Result<Self> {
        let (theirs, len) = (Arc::clone(slice.stream()), slice.len());
        let device = Device::sharing(theirs.context())?;
        let stream = device.default_stream();
        let guard = device.enter()?;
        // This makes the slice's stream wait for its uses on the context's other streams.
        let (start, _) = slice.device_ptr_mut(&theirs);
        let owner = Entered { value: Some(slice), device: device.clone() };
        // SAFETY: the owner keeps the elements, nothing else can reach them, and the loan below
        // orders cudarc's work before the first use.
        let mut buffer = unsafe { device.adopt(start as *mut T, len, owner) }?;

        let mut loan = stream.lend()?;
        loan.pointer_mut(&mut buffer)?;
        // SAFETY: the stream is of that context, and outlives this call.
        let ours = unsafe { theirs.context().wrap_borrowed_stream(loan.raw_stream().cast()) };
        order(&ours, &theirs).map_err(|error| device.failure(Operation::Adopt, error))?;
        drop((ours, theirs, loan, guard));
        Ok(buffer)
    }
}

/// Holds later work on `later` back until the work now on `earlier` is done.
fn order(later: &CudaStream, earlier: &CudaStream) -> Result<(), DriverError> {
    if later == earlier { Ok(()) } else { later.join(earlier) }
}

/// A slice over lent memory. Dropping it, in a panic too, puts cudarc's work into the loan's
/// stream.
struct Lent<'a, T> {
    slice: ManuallyDrop<CudaSlice<T>>,
    ours: &'a CudaStream,
    device: &'a Device,
}

impl<T> Drop for Lent<'_, T> {
    fn drop(&mut self) {
        // SAFETY: `self` is being dropped, so the field is not used again.
        let slice = unsafe { ManuallyDrop::take(&mut self.slice) };
        let theirs = Arc::clone(slice.stream());
        // This makes the slice's stream wait for its uses on the context's other streams.
        slice.leak();
        if order(self.ours, &theirs).is_err() {
            // If this fails too the device is lost, and its next use says so.
            let _ = self.device.driver().call(Operation::Wait, |raw| raw.finish_foreign());
        }
    }
}

/// A value of cudarc's that is dropped with its device entered.
struct Entered<T> {
    value: Option<T>,
    device: Device,
}

impl<T> Drop for Entered<T> {
    fn drop(&mut self) {
        let _guard = self.device.enter();
        self.value = None;
    }
}
