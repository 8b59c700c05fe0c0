//! Buffers over memory that foreign code owns.

use bytemuck::Pod;

use crate::memory::{Allocation, OwnedExtent};
use crate::{Buffer, Device, Operation, Result, hal};

impl Device {
    /// A buffer over `len` elements that foreign code allocated on this device, without a copy.
    /// On the CPU backend that is any host memory. wgpu has no pointers, and refuses.
    ///
    /// Dropping the buffer waits for the work that uses it, and then drops `owner`.
    ///
    /// ```
    /// let device = anygpu::Device::open("cpu".parse()?)?;
    /// let mut data = vec![1u32, 2, 3];
    /// // SAFETY: the vector owns the elements, and nothing else can reach it.
    /// let buffer = unsafe { device.adopt(data.as_mut_ptr(), data.len(), data) }?;
    /// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// 1. The elements are initialised, in memory that this device's kernels can read and write,
    ///    and stay there until `owner` is dropped. On HIP, memory that gets float atomics is
    ///    coarse-grained, as that of `hipMalloc` is.
    /// 2. Foreign work on them is done, or is ordered before the buffer's first use by a [`Loan`].
    /// 3. While the buffer lives, foreign code touches them only as a [`Loan`] allows, and no other
    ///    buffer covers any of them.
    ///
    /// [`Loan`]: crate::Loan
    pub unsafe fn adopt<T: Pod>(
        &self,
        start: *mut T,
        len: usize,
        owner: impl Send + 'static,
    ) -> Result<Buffer<T>> {
        let bytes = len.checked_mul(size_of::<T>());
        if bytes == Some(0) {
            return self.zeros(len);
        }
        let is_possible = |&bytes: &usize| {
            !start.is_null()
                && start.addr().checked_add(bytes).is_some()
                && bytes as u64 <= self.info().limits.max_buffer_bytes
        };
        let Some(bytes) = bytes.filter(is_possible) else {
            let message = format!("{len} element(s) at {start:p} cannot be its memory");
            return Err(self.driver().error(Operation::Adopt, hal::ErrorKind::Other, &message));
        };
        let bytes = bytes as u64;
        // SAFETY: the range is not empty, the owner is dropped after the handle, and the caller
        // vouches for the rest.
        let adopt = |raw: &dyn hal::Device| unsafe { raw.adopt(start.cast(), bytes) };
        let memory = self.driver().call(Operation::Adopt, adopt)?;
        let allocation =
            Allocation::adopted(self, memory, (start.addr() as u64, bytes), Box::new(owner));
        Ok(Buffer::new(OwnedExtent::whole(allocation), len))
    }
}
