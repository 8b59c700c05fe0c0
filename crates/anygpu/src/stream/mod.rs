//! Streams of work, and points in them.

mod event;
mod lane;
mod lanes;
mod ordering;
mod timeline;
mod transfer;
mod waking;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{
    Arguments, Buffer, Device, Error, Grid, Kernel, Operation, Result, Strided, View, ViewMut, hal,
    launch,
};
pub use event::Event;
pub(crate) use lane::{Lane, Point};
pub(crate) use lanes::Lanes;
use lanes::{Handback, Lease};
pub(crate) use timeline::Ticket;
pub use transfer::{HostMemory, Transfer};

/// A line of work on one device. Its work runs in order, and may overlap that of other streams.
///
/// Streams that touch the same bytes, one of them writing, are ordered by their calls without
/// being asked. That costs nothing while a buffer stays on one stream. Cloning is cheap and gives
/// the same stream, and dropping does not wait.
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
    lane: Arc<Lane>,
    /// Dropped before the lease.
    _handback: Option<Arc<Handback>>,
    _lease: Option<Lease>,
    device: Device,
}

impl Stream {
    pub(crate) fn default_of(device: &Device) -> Self {
        Self {
            lane: Arc::clone(device.lane()),
            _handback: None,
            _lease: None,
            device: device.clone(),
        }
    }

    pub(crate) fn new(device: &Device) -> Result<Self> {
        let (lane, lease) = device.with_room(|| device.engine().lanes.lease())?;
        Ok(Self { lane, _handback: None, _lease: Some(lease), device: device.clone() })
    }

    /// A stream over `queue`, which `device`'s backend has made of a foreign one.
    #[allow(dead_code, reason = "only some features take foreign streams")]
    pub(crate) fn over(device: &Device, queue: hal::Queue) -> Result<Self> {
        let (lane, lease) = device.engine().lanes.adopt(queue)?;
        let handback = Arc::new(Handback(Arc::clone(&lane)));
        Ok(Self { lane, _handback: Some(handback), _lease: Some(lease), device: device.clone() })
    }

    /// The device that does its work.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// As [`Device::zeros`], in memory that this stream can use without waiting for another.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(&self.device, &self.lane, len)
    }

    /// As [`Device::upload`].
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::uploaded(&self.device, &self.lane, data)
    }

    /// As [`Device::launch`].
    pub fn launch(&self, kernel: &Kernel, grid: Grid, arguments: impl Arguments) -> Result<()> {
        launch::launch(&self.device, &self.lane, kernel, grid, arguments.bind(kernel)?.as_ref())
    }

    /// Sets every element of `target` to `value`.
    pub fn fill<'t, T: Pod>(&self, target: impl Into<ViewMut<'t, T>>, value: T) -> Result<()> {
        let target = self.own(Operation::Fill, target.into())?;
        target.extent().fill(&self.lane, bytemuck::bytes_of(&value))
    }

    /// Overwrites `target` with `source`, which has the same length and may be on any device.
    pub fn copy<'t, 's, T: Pod>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        source: impl Into<View<'s, T>>,
    ) -> Result<()> {
        let (target, source) = (self.own(Operation::Copy, target.into())?, source.into());
        target.extent_for_copy(source.len())?.copy_from(&self.lane, source.extent())
    }

    /// Copies rows or planes to `target` from `source`, which may be on any device.
    pub fn copy_strided<'t, 's, T: Pod>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        source: impl Into<View<'s, T>>,
        shape: Strided,
    ) -> Result<()> {
        shape.copy(&self.lane, self.own(Operation::Copy, target.into())?, source.into())
    }

    /// Overwrites `target` with `source`, which has the same length, and is done with `source`
    /// when it returns.
    pub fn write<'t, T: Pod>(&self, target: impl Into<ViewMut<'t, T>>, source: &[T]) -> Result<()> {
        let target = self.own(Operation::Upload, target.into())?;
        target.extent_for_copy(source.len())?.upload(&self.lane, bytemuck::cast_slice(source))
    }

    /// Waits for this stream and for `source`, and copies it to `target`, of the same length.
    pub fn read<'s, T: Pod>(&self, source: impl Into<View<'s, T>>, target: &mut [T]) -> Result<()> {
        let source = self.own(Operation::Download, source)?.extent_for_read(target.len())?;
        source.download(&self.lane, bytemuck::cast_slice_mut(target))
    }

    /// Starts to overwrite `target` with `source`, which has the same length. An error drops `source`.
    pub fn upload_async<'t, T: Pod, H: HostMemory<T>>(
        &self,
        target: impl Into<ViewMut<'t, T>>,
        mut source: H,
    ) -> Result<Transfer<H>> {
        let (operation, lane) = (Operation::Upload, &self.lane);
        let target = self.own(operation, target.into())?.extent_for_copy(source.as_mut().len())?;
        Transfer::start((&self.device, lane), operation, source, |start| {
            // SAFETY: the lengths are equal, and the transfer guards the bytes.
            target.overwrite(operation, || unsafe { target.queue_upload(lane, start) })
        })
        // The copy may be queued although its event is not.
        .inspect_err(|error| target.fail(error))
    }

    /// Starts to copy `source` to `target`, which has the same length. An error drops `target`.
    pub fn download_async<'s, T: Pod, H: HostMemory<T>>(
        &self,
        source: impl Into<View<'s, T>>,
        mut target: H,
    ) -> Result<Transfer<H>> {
        let (operation, lane) = (Operation::Download, &self.lane);
        let source = self.own(operation, source)?.extent_for_read(target.as_mut().len())?;
        Transfer::start((&self.device, lane), operation, target, |start| {
            source.check_readable(operation)?;
            // SAFETY: the lengths are equal, and the transfer guards the bytes.
            unsafe { source.queue_download(lane, start) }
        })
    }

    /// An event after the work that is on the stream now.
    pub fn record(&self) -> Result<Event> {
        Event::record(&self.device, &self.lane)
    }

    /// An event that also notes when it is reached, for [`Event::elapsed_since`].
    ///
    /// On a device with no clock it waits for the stream, and notes the host's time.
    pub fn record_timed(&self) -> Result<Event> {
        Event::record_timed(&self.device, &self.lane)
    }

    /// Holds later work on this stream back until `event`, of any device, is reached.
    ///
    /// Within a backend the device does the waiting, where it can. Between backends this call does.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.device.driver().check(Operation::Wait)?;
        self.lane.follow(&event.lane, event.ticket)
    }

    /// Whether all its work is done, without blocking.
    pub fn is_idle(&self) -> Result<bool> {
        self.lane.poll(self.lane.submitted())
    }

    /// Waits for its work.
    pub fn synchronize(&self) -> Result<()> {
        self.lane.finish()
    }

    pub(crate) fn lane(&self) -> &Arc<Lane> {
        &self.lane
    }

    /// `view`, if it is on this stream's device.
    pub(crate) fn own<'a, T: Pod>(
        &self,
        operation: Operation,
        view: impl Into<View<'a, T>>,
    ) -> Result<View<'a, T>> {
        let view = view.into();
        if *view.device() == self.device {
            return Ok(view);
        }
        Err(Error::WrongDevice { operation, expected: self.device.id(), given: view.device().id() })
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lane, &other.lane)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.device.id()).finish()
    }
}
