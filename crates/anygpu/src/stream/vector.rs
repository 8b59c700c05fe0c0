//! A `Vec` that becomes a buffer, and back.

use std::mem;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::launcher::{Launcher, Sealed};
use crate::device::{Access, Waited};
use crate::memory::{Allocation, OwnedExtent};
use crate::{Buffer, Device, Operation, Result, hal};

/// The owner of a buffer that is all of this vector. It has a type of its own, since the owner that
/// a user gives to [`Device::adopt`] may be any vector.
struct Elements<T>(Vec<T>);

impl<T: Pod + Send> Buffer<T> {
    /// A buffer of the elements of `data`.
    ///
    /// A device that can work in the host's memory takes the vector over, in the same time for any
    /// length. It is then [adopted](Device::adopt) memory, so dropping the buffer waits for its
    /// work. Any other device gets a copy.
    ///
    /// ```
    /// let device = anygpu::Device::open("cpu".parse()?)?;
    /// let data = vec![1u32; 1000];
    /// let start = data.as_ptr();
    /// let mut buffer = anygpu::Buffer::from_vec(&device, data)?;
    /// buffer.fill(2)?;
    /// let data = buffer.into_vec()?;
    /// assert_eq!((data.as_ptr(), data[999]), (start, 2));
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn from_vec(device: &Device, mut data: Vec<T>) -> Result<Self> {
        let (len, bytes) = (data.len(), size_of_val(&*data) as u64);
        // A graph must set the contents again in each replay, as it does for an upload.
        let is_possible =
            (1..=device.info().limits.max_buffer_bytes).contains(&bytes) && !device.is_capturing();
        let Some(start) = NonNull::new(data.as_mut_ptr().cast::<u8>()).filter(|_| is_possible)
        else {
            return device.upload(&data);
        };
        // SAFETY: the vector's elements are there until their owner is dropped, after the handle.
        let adopt = |raw: &dyn hal::Device| unsafe { raw.adopt_host(start, bytes) };
        let Some(memory) = device.driver().try_call(Operation::Adopt, adopt)? else {
            return device.upload(&data);
        };
        let place = (start.addr().get() as u64, bytes);
        let allocation = Allocation::adopted(device, memory, place, Box::new(Elements(data)));
        Ok(Self::new(OwnedExtent::whole(allocation), len))
    }

    /// Waits for its contents, and returns them.
    ///
    /// That copies nothing if it [took over a vector](Self::from_vec), and no graph or other part
    /// of it is left.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        let device = self.device().clone();
        device.sink().check_immediate(Operation::Download)?;
        if self.memory.with_sole_owner(|owner| owner.is::<Elements<T>>().then_some(())).is_none() {
            let extent = self.view().extent();
            let mut data = extent.host_zeros(self.len())?;
            let bytes = bytemuck::cast_slice_mut(&mut data);
            device.sink().download_reporting(bytes, extent, Waited::Nothing)?;
            return Ok(data);
        }
        self.memory.borrow().check_unpoisoned()?;
        // Parts that were split off may have left work behind, on the rest of the vector.
        self.memory.borrow().whole().wait_for_access(Access::Write)?;
        self.memory.borrow().report(Waited::Nothing)?;
        let taken = self
            .memory
            .with_sole_owner(|it| Some(mem::take(&mut it.downcast_mut::<Elements<T>>()?.0)));
        let mut data = taken.unwrap_or_default();
        data.truncate(self.len());
        Ok(data)
    }
}
