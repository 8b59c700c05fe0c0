//! [`Buffer`]: owned, typed device memory.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::{fmt, mem};

use bytemuck::Pod;

use super::extent::OwnedExtent;
use super::view::{InPlace, View, ViewMut, conversions, slicing_methods};
use crate::{Device, Result};

/// An array in a device's memory, made by [`Device::upload`] or [`Device::zeros`].
///
/// Operations on it take effect in call order. It may be dropped at any time, on any thread:
/// queued work keeps the memory alive, and the device then caches it for another buffer.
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
    pub(crate) memory: OwnedExtent,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// `memory` has room for exactly `len` elements.
    pub(crate) fn new(memory: OwnedExtent, len: usize) -> Self {
        Self { memory, len, element: PhantomData }
    }

    /// The size of `len` elements, or if that overflows, one that no device can give.
    pub(crate) fn bytes_of(len: usize) -> u64 {
        (len as u64).saturating_mul(size_of::<T>() as u64)
    }

    /// A view of all of it.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.memory.borrow(), self.len)
    }

    /// A mutable view of all of it.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view())
    }

    slicing_methods!();

    /// The same memory as elements of another type, of which it must make a whole number. To keep
    /// the buffer, cast a view.
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>> {
        let len = self.view().cast::<U>()?.len();
        Ok(Buffer::new(self.memory, len))
    }

    /// Keeps the elements before `at`, and returns the rest as a buffer of their own.
    ///
    /// Nothing is copied. The two can go to different threads and streams, and the memory is freed
    /// once both are dropped.
    pub fn split_off(&mut self, at: usize) -> Result<Self> {
        let len = self.slice(at..)?.len();
        self.len = at;
        Ok(Self::new(self.memory.split_off(Self::bytes_of(at)), len))
    }

    /// Changes its length without moving it, if that can be done. New elements are arbitrary.
    pub(crate) fn try_set_len(&mut self, len: usize) -> bool {
        let is_done = self.memory.try_resize(Self::bytes_of(len));
        if is_done {
            self.len = len;
        }
        is_done
    }

    /// Takes over `other`'s memory. Graphs that have its present memory can no longer be replayed.
    pub(crate) fn move_to(&mut self, other: Self) {
        mem::replace(self, other).memory.abandon();
    }
}

conversions! {
    &'a Buffer<T> => View, |buffer| buffer.view();
    &'a mut Buffer<T> => View, |buffer| buffer.view();
    &'a mut Buffer<T> => ViewMut, |buffer| buffer.view_mut();
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("Buffer", f)
    }
}
