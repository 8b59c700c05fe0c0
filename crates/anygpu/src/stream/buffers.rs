//! The methods of buffers and views that queue work or wait for it, on the default stream.

use std::ops::RangeBounds;

use bytemuck::Pod;

use super::launcher::{Launcher, Sealed};
use super::mapped::{Mapped, MappedMut};
use crate::{Buffer, Device, Operation, Result, Strided, View, ViewMut};

impl<'a, T: Pod> View<'a, T> {
    /// Waits for its contents, and returns them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut contents = self.extent().host_zeros(self.len())?;
        self.copy_to_slice(&mut contents)?;
        Ok(contents)
    }

    /// Waits for its contents, and copies them to `target`, which must have the same length.
    pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
        let source = self.extent_for_read(target.len())?;
        self.device().sink().download(bytemuck::cast_slice_mut(target), source)
    }

    /// Waits for its contents, and copies rows or planes of them to `target`.
    pub fn copy_strided_to_slice(&self, target: &mut [T], shape: Strided) -> Result<()> {
        self.device().sink().download_strided(target, *self, shape)
    }

    /// A copy of it in a new buffer on any device.
    pub fn to_device(&self, device: &Device) -> Result<Buffer<T>> {
        let memory = device.sink().allocate(self.extent().len())?;
        device.sink().copy(memory.borrow(), self.extent())?;
        Ok(Buffer::new(memory, self.len()))
    }

    /// Waits for its contents, and lends them as a slice.
    pub fn map(&self) -> Result<Mapped<'a, T>> {
        Mapped::new(*self)
    }
}

/// The methods of a buffer and of a mutable view, each passed on to a view of the whole.
macro_rules! shared_methods {
    () => {
        /// Waits for its contents, and returns them.
        pub fn to_vec(&self) -> Result<Vec<T>> {
            self.view().to_vec()
        }

        /// Waits for its contents, and copies them to `target`, which must have the same length.
        pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
            self.view().copy_to_slice(target)
        }

        /// Waits for its contents, and copies rows or planes of them to `target`.
        pub fn copy_strided_to_slice(&self, target: &mut [T], shape: Strided) -> Result<()> {
            self.view().copy_strided_to_slice(target, shape)
        }

        /// A copy of it in a new buffer on any device.
        pub fn to_device(&self, device: &Device) -> Result<Buffer<T>> {
            self.view().to_device(device)
        }

        /// Waits for its contents, and lends them as a slice.
        pub fn map(&self) -> Result<Mapped<'_, T>> {
            self.view().map()
        }

        /// Waits for the work that uses it, and lends it as a mutable slice.
        pub fn map_mut(&mut self) -> Result<MappedMut<'_, T>> {
            self.view_mut().into_mapped()
        }

        /// Sets every element to `value`.
        pub fn fill(&mut self, value: T) -> Result<()> {
            self.device().sink().fill(self.view().extent(), bytemuck::bytes_of(&value))
        }

        /// Overwrites it with `source`, which must have the same length.
        pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
            let target = self.view().extent_for_copy(source.len())?;
            self.device().sink().upload(target, bytemuck::cast_slice(source))
        }

        /// Overwrites it with a buffer or view of the same length, on any device.
        pub fn copy_from<'s>(&mut self, source: impl Into<View<'s, T>>) -> Result<()> {
            let source = source.into();
            self.device().sink().copy(self.view().extent_for_copy(source.len())?, source.extent())
        }

        /// Copies the elements in `source` to those from `start` on. The two ranges may overlap.
        pub fn copy_within(&mut self, source: impl RangeBounds<usize>, start: usize) -> Result<()> {
            let source = self.slice(source)?;
            let target = self.slice(start..start.saturating_add(source.len()))?;
            self.device().sink().copy(target.extent(), source.extent())
        }

        /// Copies rows or planes from a buffer or view on any device.
        pub fn copy_strided_from<'s>(
            &mut self,
            source: impl Into<View<'s, T>>,
            shape: Strided,
        ) -> Result<()> {
            self.device().sink().copy_strided(self.view(), source.into(), shape)
        }

        /// Copies rows or planes from the host.
        pub fn copy_strided_from_slice(&mut self, source: &[T], shape: Strided) -> Result<()> {
            self.device().sink().upload_strided(self.view(), source, shape)
        }
    };
}

impl<'a, T: Pod> ViewMut<'a, T> {
    shared_methods!();

    /// As [`map_mut`](Self::map_mut), for as long as this view could have lived.
    pub fn into_mapped(self) -> Result<MappedMut<'a, T>> {
        MappedMut::new(self)
    }
}

impl<T: Pod> Buffer<T> {
    shared_methods!();

    /// A copy of it in a new buffer on the same device.
    pub fn try_clone(&self) -> Result<Self> {
        self.to_device(self.device())
    }

    /// Changes its length, and sets any new elements to `value`. After an error it is as it was.
    ///
    /// Like a `Vec`, it keeps its memory when it shrinks, and moves only when it outgrows that. A
    /// graph that has it can no longer be replayed, since its launches have the old length.
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        let (device, old_len) = (self.device().clone(), self.len());
        device.sink().check_immediate(Operation::Resize)?;
        let kept = len.min(old_len);
        if len == old_len {
            return Ok(());
        }
        if self.try_set_len(len) {
            let filled = self.slice_mut(kept..)?.fill(value);
            return filled.inspect_err(|_| _ = self.try_set_len(old_len));
        }
        let mut moved = Self::new(device.sink().allocate(Self::bytes_of(len))?, len);
        device.copy(moved.slice_mut(..kept)?, self.slice(..kept)?)?;
        device.fill(moved.slice_mut(kept..)?, value)?;
        self.move_to(moved);
        Ok(())
    }
}
