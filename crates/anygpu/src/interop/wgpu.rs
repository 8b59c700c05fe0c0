//! An application's own wgpu device, and buffers to and from it.
//!
//! Both sides submit to one queue, so work is ordered as soon as it is submitted. wgpu checks all
//! that either side does, so nothing here is `unsafe`.

use anygpu_wgpu::interop::{adopt_buffer, adopt_device, adopted_device, lend_region};
use bytemuck::Pod;

use super::Loan;
use crate::device::Access;
use crate::memory::{Allocation, OwnedExtent};
use crate::{Buffer, Device, DeviceKind, Operation, Result, View, ViewMut, hal};

impl Device {
    /// A device that works on an application's own wgpu device and its queue, and can share
    /// buffers with it. It has the features and limits that the application asked for.
    ///
    /// If that device is in use here already, this shares it. The application keeps its error
    /// handlers, which hear nothing of anygpu's errors. anygpu polls the device, so wgpu may run
    /// the application's callbacks on anygpu's threads or within its calls. They must not call anygpu.
    ///
    /// ```no_run
    /// # fn run(theirs: &anygpu::wgpu::Device) -> anygpu::Result<()> {
    /// let device = anygpu::Device::from_wgpu(theirs)?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn from_wgpu(theirs: &wgpu::Device) -> Result<Self> {
        let is_theirs = |raw: &dyn hal::Device| adopted_device(raw) == Some(theirs);
        Self::open_foreign(DeviceKind::WGPU, is_theirs, || adopt_device(theirs))
    }
}

impl<T: Pod> Buffer<T> {
    /// Takes over a buffer of the application's, without a copy. It is used after the work that
    /// has been submitted. The application may use it again during a [`Loan`].
    ///
    /// `device` is [from](Device::from_wgpu) the buffer's own. The buffer has the usages `STORAGE`,
    /// `COPY_SRC` and `COPY_DST`, is not mapped, and is a whole number of elements and of 4-byte
    /// words. Mapping or destroying it while anygpu uses it loses `device`, but not the application's.
    pub fn from_wgpu(device: &Device, theirs: wgpu::Buffer) -> Result<Self> {
        let (driver, bytes) = (device.driver(), theirs.size());
        let len = usize::try_from(bytes).map_err(|_| {
            driver.error(Operation::Adopt, hal::ErrorKind::Unsupported, "the buffer is too long")
        })?;
        let memory = driver.call(Operation::Adopt, |raw| adopt_buffer(raw, theirs))?;
        let allocation = Allocation::adopted(device, memory, (0, bytes), Box::new(()));
        Buffer::<u8>::new(OwnedExtent::whole(allocation), len).cast()
    }
}

impl<'a> Loan<'a> {
    /// A buffer or view of a device [from wgpu](Device::from_wgpu), for the application to read.
    /// Nothing is copied, and the host does not wait for the device.
    ///
    /// What the application submits before the loan ends takes its place in the buffer's order, as
    /// a launch would. A buffer that anygpu allocated can be vertices, indices, indirect arguments,
    /// storage, a uniform, or either end of a copy.
    ///
    /// Each loan of a buffer gives the same slice until it is resized, so a bind group can be kept.
    /// Its memory then never serves another buffer, and dropping it waits for its work.
    ///
    /// ```no_run
    /// # use anygpu::{Buffer, Stream, wgpu};
    /// # fn run(stream: &Stream, queue: &wgpu::Queue, points: &Buffer<f32>,
    /// #     draw: fn(wgpu::BufferSlice<'_>) -> wgpu::CommandBuffer) -> anygpu::Result<()> {
    /// let mut loan = stream.lend()?;
    /// queue.submit([draw(loan.wgpu_slice(points)?)]);
    /// drop(loan);
    /// # Ok(())
    /// # }
    /// ```
    pub fn wgpu_slice<T: Pod>(
        &mut self,
        view: impl Into<View<'a, T>>,
    ) -> Result<wgpu::BufferSlice<'a>> {
        self.add_slice(view.into(), Access::Read)
    }

    /// As [`wgpu_slice`](Self::wgpu_slice), for reading and writing.
    pub fn wgpu_slice_mut<T: Pod>(
        &mut self,
        view: impl Into<ViewMut<'a, T>>,
    ) -> Result<wgpu::BufferSlice<'a>> {
        self.add_slice(view.into().into(), Access::Write)
    }

    fn add_slice<T: Pod>(
        &mut self,
        view: View<'a, T>,
        access: Access,
    ) -> Result<wgpu::BufferSlice<'a>> {
        self.add(view, access, lend_region).inspect(|_| view.extent().mark_exposed())
    }
}
