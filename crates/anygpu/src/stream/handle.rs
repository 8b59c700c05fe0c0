//! The public [`Stream`].

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::event::Event;
use super::launcher::{Launcher, Sealed};
use super::transfer::{HostMemory, Transfer};
use crate::command::{Capture, Sink};
use crate::device::{Doubts, FinalFence, InUse, Need, Queue, Waited};
use crate::{
    Arguments, Buffer, Device, Graph, Grid, Kernel, Operation, Result, Strided, View, ViewMut, hal,
};

/// A queue of work on one device. Its work runs in order, and may overlap that of other streams.
///
/// Where two streams touch the same bytes and one of them writes, their work is ordered
/// automatically, in the order of the calls. That costs nothing while a buffer stays on one stream.
/// Cloning is cheap and gives the same stream, and dropping does not wait.
///
/// ```
/// let device = anygpu::Device::best()?;
/// let (first, second) = (device.create_stream()?, device.create_stream()?);
/// let mut a = first.zeros::<u32>(1000)?;
/// let mut b = second.zeros::<u32>(1000)?;
/// first.fill(&mut a, 7)?;
/// second.copy(&mut b, &a)?; // waits for the fill
/// first.fill(&mut a, 8)?; // waits for the copy
/// assert_eq!(b.to_vec()?, [7; 1000]);
/// # Ok::<(), anygpu::Error>(())
/// ```
///
/// Only a mutable buffer or view can be written:
///
/// ```compile_fail,E0277
/// # let stream = anygpu::Device::best()?.default_stream();
/// let buffer = stream.zeros::<u32>(4)?;
/// stream.fill(&buffer, 1u32)?;
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream {
    queue: Arc<Queue>,
    /// For a foreign stream only. It is declared before `_in_use`, so that it is dropped first.
    _final_fence: Option<Arc<FinalFence>>,
    /// `None` for the default stream, whose queue is never reused.
    _in_use: Option<InUse>,
    /// For the stream that [`Device::capture`] lends. Afterwards that is the default stream.
    capture: Option<Arc<Capture>>,
    device: Device,
}

impl Stream {
    pub(super) fn new(device: &Device, queue: Arc<Queue>, in_use: Option<InUse>) -> Self {
        Self { queue, _final_fence: None, _in_use: in_use, capture: None, device: device.clone() }
    }

    pub(super) fn capturing(device: &Device, capture: &Arc<Capture>) -> Self {
        Self {
            capture: Some(Arc::clone(capture)),
            ..Self::new(device, Arc::clone(device.queue()), None)
        }
    }

    /// A stream over `handle`, in which `device`'s backend has wrapped a foreign stream.
    #[allow(dead_code, reason = "only some features take foreign streams")]
    pub(crate) fn from_foreign(device: &Device, handle: hal::Queue) -> Result<Self> {
        let (queue, in_use) = device.state().queues.adopt(handle)?;
        let _final_fence = Some(Arc::new(FinalFence(Arc::clone(&queue))));
        Ok(Self { _final_fence, ..Self::new(device, queue, Some(in_use)) })
    }

    /// The device that does its work.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// As [`Device::zeros`], in memory that this stream can use without waiting for another.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Launcher::zeros(self, len)
    }

    /// As [`Device::upload`].
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        Launcher::upload(self, data)
    }

    /// As [`Device::launch`].
    pub fn launch(&self, kernel: &Kernel, grid: Grid, arguments: impl Arguments) -> Result<()> {
        Launcher::launch(self, kernel, grid, arguments)
    }

    /// As [`Device::launch_indirect`].
    pub fn launch_indirect<'g>(
        &self,
        kernel: &Kernel,
        groups: impl Into<View<'g, u32>>,
        arguments: impl Arguments,
    ) -> Result<()> {
        Launcher::launch_indirect(self, kernel, groups, arguments)
    }

    /// As [`Device::replay`].
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        Launcher::replay(self, graph)
    }

    /// Sets every element of `target` to `value`.
    pub fn fill<'t, T: Pod>(&self, target: impl Into<ViewMut<'t, T>>, value: T) -> Result<()> {
        Launcher::fill(self, target, value)
    }

    /// Overwrites `target` with `source`, which has the same length and may be on any device.
    pub fn copy<'t, 's, T: Pod>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        source: impl Into<View<'s, T>>,
    ) -> Result<()> {
        Launcher::copy(self, target, source)
    }

    /// Copies rows or planes to `target` from `source`, which may be on any device.
    pub fn copy_strided<'t, 's, T: Pod>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        source: impl Into<View<'s, T>>,
        shape: Strided,
    ) -> Result<()> {
        let target = self.sink().check_device(Operation::Copy, target.into())?;
        self.sink().copy_strided(target, source.into(), shape)
    }

    /// Overwrites `target` with `source`, which has the same length, and is done with `source`
    /// when it returns.
    pub fn write<'t, T: Pod>(&self, target: impl Into<ViewMut<'t, T>>, source: &[T]) -> Result<()> {
        Launcher::write(self, target, source)
    }

    /// Waits for this stream and for `source`, and copies it to `target`, of the same length.
    pub fn read<'s, T: Pod>(&self, source: impl Into<View<'s, T>>, target: &mut [T]) -> Result<()> {
        let source =
            self.sink().check_device(Operation::Download, source)?.extent_for_read(target.len())?;
        self.sink().download(bytemuck::cast_slice_mut(target), source)
    }

    /// Starts to overwrite `target` with `source`, which has the same length. An error drops
    /// `source`.
    pub fn upload_async<'t, T: Pod, H: HostMemory<T>>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        mut source: H,
    ) -> Result<Transfer<H>> {
        let (operation, sink) = (Operation::Upload, self.sink());
        let target =
            sink.check_device(operation, target.into())?.extent_for_copy(source.as_mut().len())?;
        sink.check_immediate(operation)?;
        // SAFETY: the lengths are equal, and the transfer keeps the bytes alive.
        let upload = |start| unsafe { sink.queue_upload(target, start, &Doubts::default()) };
        Transfer::start(sink, source, |start| upload(start).map(|()| Doubts::default()))
            // Recording the transfer's event can fail after the copy is queued.
            .inspect_err(|error| target.poison(&error.root()))
    }

    /// Starts to copy `source` to `target`, which has the same length. An error drops `target`.
    pub fn download_async<'s, T: Pod, H: HostMemory<T>>(
        &self,
        source: impl Into<View<'s, T>>,
        mut target: H,
    ) -> Result<Transfer<H>> {
        let (operation, sink) = (Operation::Download, self.sink());
        let source =
            sink.check_device(operation, source)?.extent_for_read(target.as_mut().len())?;
        sink.check_immediate(operation)?;
        // SAFETY: the lengths are equal, and the transfer keeps the bytes alive.
        Transfer::start(sink, target, |start| unsafe { sink.queue_download(start, source) })
    }

    /// An event after the work that is on the stream now.
    pub fn record(&self) -> Result<Event> {
        Event::record(self.sink())
    }

    /// An event that also notes when it is reached, for [`Event::elapsed_since`].
    ///
    /// On a device with no clock it waits for the stream, and notes the host's time.
    pub fn record_timed(&self) -> Result<Event> {
        Event::record_timed(self.sink())
    }

    /// Holds later work on this stream back until `event`, of any device, is reached.
    ///
    /// The call does not block, unless foreign code has the [vendor's stream](Self::raw) and the
    /// device cannot do the waiting itself. If the event's work fails, this device is lost.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.sink().check_immediate(Operation::Wait)?;
        self.queue.follow(&event.queue, event.ticket, Need::Results)
    }

    /// Whether all its work is done, without blocking.
    pub fn is_idle(&self) -> Result<bool> {
        self.sink().check_immediate(Operation::Wait)?;
        let is_idle = self.queue.poll(self.queue.submitted())?;
        if is_idle { self.report().map(|()| true) } else { Ok(false) }
    }

    /// Waits for its work.
    pub fn synchronize(&self) -> Result<()> {
        self.sink().check_immediate(Operation::Wait)?;
        self.queue.finish()?;
        self.report()
    }

    fn report(&self) -> Result<()> {
        self.device().state().logs.report(Waited::Stream(&self.queue))
    }

    pub(crate) fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }
}

impl Launcher for Stream {}

impl Sealed for Stream {
    #[inline]
    fn sink(&self) -> Sink<'_> {
        Sink::new(&self.device, &self.queue, self.capture.as_ref())
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.queue, &other.queue)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.device.id()).finish()
    }
}
