//! Giving a buffer away as a tensor.

use std::mem;
use std::ptr::{self, NonNull};

use super::abi::DLTensor;
use super::describe::{Element, data_type, packed_strides, refusal, volume};
use super::managed::Managed;
use crate::{Buffer, Error, Operation, Result};

/// The tensor comes first, so that its address is that of the whole.
#[repr(C)]
struct Exported<T, M> {
    managed: M,
    buffer: Buffer<T>,
    /// What the tensor's shape and strides point into.
    _axes: [Vec<i64>; 2],
}

/// Waits for `buffer`, and makes it a row-major tensor that is ready on any stream.
///
/// The consumer calls the tensor's deleter once, on any thread. That waits for all work on a CUDA
/// or HIP device, since the consumer's may still be queued, and then drops the buffer.
pub fn export<T: Element, M: Managed>(
    mut buffer: Buffer<T>,
    shape: &[usize],
) -> Result<NonNull<M>> {
    let device = buffer.device().id().try_into()?;
    let sizes: Option<Vec<i64>> = shape.iter().map(|&size| size.try_into().ok()).collect();
    let (Some(mut sizes), Ok(ndim), true) =
        (sizes, shape.len().try_into(), volume(shape) == Some(buffer.len()))
    else {
        return Err(refusal(format!("{shape:?} is not a shape of {} element(s)", buffer.len())));
    };
    let stream = buffer.device().default_stream();
    let start = stream.lend()?.pointer_mut(&mut buffer)?;
    stream.queue().finish()?;

    let mut strides = packed_strides(&sizes);
    let tensor = DLTensor {
        data: if buffer.is_empty() { ptr::null_mut() } else { start.cast() },
        device,
        ndim,
        dtype: data_type::<T>(),
        shape: sizes.as_mut_ptr(),
        strides: strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let exported =
        Exported { managed: M::new(tensor, delete::<T, M>), buffer, _axes: [sizes, strides] };
    Ok(NonNull::from(Box::leak(Box::new(exported))).cast())
}

/// # Safety
///
/// `managed` is null, or came from `export::<T, M>` and is not used again.
unsafe extern "C" fn delete<T: Element, M: Managed>(managed: *mut M) {
    if managed.is_null() {
        return;
    }
    // SAFETY: it is the address of the box that `export` leaked.
    let Exported { buffer, .. } = *unsafe { Box::from_raw(managed.cast::<Exported<T, M>>()) };
    let finished = buffer.device().driver().call(Operation::Wait, |raw| raw.finish_foreign());
    if let Err(Error::Backend { .. } | Error::OutOfMemory { .. }) = finished {
        // The device still works, and the consumer's work may still run.
        mem::forget(buffer);
    }
}
