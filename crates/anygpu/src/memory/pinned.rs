//! [`PinnedBuffer`]: host memory for transfers, which is page-locked if the device supports that.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

use bytemuck::Pod;

use crate::device::HostBlock;
use crate::{Device, Result};

/// An array in the host's memory, made by [`Device::pinned`](crate::Device::pinned), and used as a
/// slice. Any device can copy it, and those of the backend that made it do so fastest.
///
/// It is ordinary memory where the device does not [pin](crate::DeviceInfo::pins_memory) any. In a
/// forked child, one that was pinned is empty.
pub struct PinnedBuffer<T> {
    block: HostBlock,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// `len` zeroed elements of host memory, which this device copies at full speed and without
    /// the host's help. Pinning is slow, so make few and reuse them.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<PinnedBuffer<T>> {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        Ok(PinnedBuffer::new(HostBlock::zeroed(self.driver(), bytes)?, len))
    }
}

impl<T: Pod> PinnedBuffer<T> {
    fn new(block: HostBlock, len: usize) -> Self {
        const { assert!(align_of::<T>() <= HostBlock::ALIGNMENT, "the type is aligned too strictly") };
        Self { block, len, element: PhantomData }
    }

    fn reachable_len(&self) -> usize {
        if self.block.is_gone() { 0 } else { self.len }
    }
}

/// An empty buffer.
impl<T: Pod> Default for PinnedBuffer<T> {
    fn default() -> Self {
        Self::new(HostBlock::default(), 0)
    }
}

impl<T: Pod> Deref for PinnedBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block has that many aligned, initialised elements, of a type that any bytes
        // are valid for. A device writes them only while a transfer owns the buffer.
        unsafe { slice::from_raw_parts(self.block.start().cast(), self.reachable_len()) }
    }
}

impl<T: Pod> DerefMut for PinnedBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.block.start().cast(), self.reachable_len()) }
    }
}

impl<T: Pod> AsRef<[T]> for PinnedBuffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for PinnedBuffer<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Pod> fmt::Debug for PinnedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PinnedBuffer([{}; {}])", std::any::type_name::<T>(), self.len())
    }
}
