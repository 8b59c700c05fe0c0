//! Taking a tensor as a buffer.

use std::ptr::NonNull;
use std::slice;

use super::abi::{DLDevice, DLTensor};
use super::describe::{Element, data_type, packed_strides, refusal, volume};
use super::managed::Managed;
use crate::{Buffer, Device, DeviceId, Result};

/// Calls a live tensor's deleter when dropped.
struct Owner<M: Managed>(NonNull<M>);

// SAFETY: the caller of `import` promises that the deleter may run on any thread.
unsafe impl<M: Managed> Send for Owner<M> {}

impl<M: Managed> Drop for Owner<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor is live, and this is its one owner.
        unsafe {
            if let Some(delete) = M::deleter(self.0.as_ptr()) {
                delete(self.0.as_ptr());
            }
        }
    }
}

/// The device that holds `tensor`, which stays the caller's.
///
/// # Safety
///
/// `tensor` is a live DLPack tensor.
pub unsafe fn device_of<M: Managed>(tensor: NonNull<M>) -> Result<DeviceId> {
    // SAFETY: as the caller promises.
    unsafe { M::tensor(tensor.as_ptr()) }?.device.try_into()
}

/// A buffer over `tensor`, and its shape. It must be writable, row-major with no gaps, and on
/// `device`.
///
/// This takes the tensor even if it fails. Its deleter is called once, when no work uses it.
///
/// # Safety
///
/// 1. `tensor` is a live DLPack tensor that the caller owns, whose deleter may run on any thread.
/// 2. The producer's work on it is done, or is queued on the device's default stream.
/// 3. Its elements are initialised, and are shared only as [`Device::adopt`] allows.
pub unsafe fn import<T: Element, M: Managed>(
    device: &Device,
    tensor: NonNull<M>,
) -> Result<(Buffer<T>, Vec<usize>)> {
    let (owner, managed) = (Owner(tensor), tensor.as_ptr());
    // SAFETY: the tensor is live, and its flags are read only once its version is known.
    let (tensor, is_read_only) = unsafe { (M::tensor(managed)?, M::is_read_only(managed)) };
    if is_read_only {
        return Err(refusal("it is read-only, and any buffer can be written"));
    }
    if tensor.device != DLDevice::try_from(device.id())? {
        let holder = DeviceId::try_from(tensor.device)?;
        return Err(refusal(format!("it is on {holder}, and not on {}", device.id())));
    }
    if tensor.dtype != data_type::<T>() {
        let wanted = std::any::type_name::<T>();
        return Err(refusal(format!("it holds {:?}, and not {wanted}", tensor.dtype)));
    }
    // SAFETY: the tensor is live.
    let (shape, len) = unsafe { packed_shape(&tensor) }?;
    let offset = usize::try_from(tensor.byte_offset).ok().filter(|&offset| {
        len == 0 || (!tensor.data.is_null() && tensor.data.addr().checked_add(offset).is_some())
    });
    let offset = offset.ok_or_else(|| refusal("its data has no address"))?;

    // SAFETY: the tensor covers these elements until its owner is dropped, the loan below orders
    // the producer's work, and the caller vouches for the rest.
    let mut buffer =
        unsafe { device.adopt(tensor.data.wrapping_byte_add(offset).cast(), len, owner) }?;
    device.default_stream().lend()?.pointer_mut(&mut buffer)?;
    Ok((buffer, shape))
}

/// The shape of a row-major tensor with no gaps, and its number of elements.
///
/// # Safety
///
/// `tensor` is live.
unsafe fn packed_shape(tensor: &DLTensor) -> Result<(Vec<usize>, usize)> {
    let axes = |start: *mut i64| match usize::try_from(tensor.ndim).ok()? {
        0 => Some(&[][..]),
        // SAFETY: a live tensor's shape and strides are null, or have an entry for each axis.
        rank => (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, rank) }),
    };
    let sizes = axes(tensor.shape).ok_or_else(|| refusal("it has no shape"))?;
    let shape: Option<Vec<usize>> = sizes.iter().map(|&size| size.try_into().ok()).collect();
    let Some((len, shape)) = shape.and_then(|shape| Some((volume(&shape)?, shape))) else {
        return Err(refusal(format!("its shape, {sizes:?}, is impossible")));
    };
    // Older producers give no strides for a packed tensor. An axis of one has no step to check.
    if let Some(strides) = axes(tensor.strides).filter(|_| len > 0) {
        let packed = packed_strides(sizes);
        if (0..sizes.len()).any(|axis| sizes[axis] > 1 && strides[axis] != packed[axis]) {
            return Err(refusal(format!(
                "its strides are {strides:?}, and only {packed:?} is contiguous"
            )));
        }
    }
    Ok((shape, len))
}
