//! Owned, typed device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::methods::{reading_methods, writing_methods};
use super::{Allocation, View, ViewMut};
use crate::{Device, Result};

/// An array in a device's memory, made by [`Device::upload`] or [`Device::zeros`].
///
/// Operations on it take effect in call order. It may be dropped at any time, on any thread:
/// queued work keeps the memory alive.
///
/// ```
/// let device = anygpu::Device::best()?;
/// let mut buffer = device.upload(&[1u8, 2, 3, 4, 5])?;
/// let (head, mut tail) = buffer.split_at_mut(3)?;
/// tail.copy_from(head.slice(..2)?)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 3, 1, 2]);
/// # Ok::<(), anygpu::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Allocation,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// A buffer that `overwrite` has written all of.
    pub(crate) fn initialised(
        device: &Device,
        len: usize,
        overwrite: impl FnOnce(ViewMut<'_, T>) -> Result<()>,
    ) -> Result<Self> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        let allocation = Allocation::uninitialised(device, bytes)?;
        let mut buffer = Self { allocation, len, element: PhantomData };
        overwrite(buffer.view_mut())?;
        Ok(buffer)
    }

    /// A view of all of it.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.allocation.whole(), self.len)
    }

    /// A mutable view of all of it.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view())
    }

    reading_methods!();
    writing_methods!();
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Buffer", f)
    }
}
