//! Buffers that the host can address at any time, on adapters whose memory is the host's.
//!
//! wgpu lets no work use a buffer while it is mapped, and frees every buffer when the device is lost.
//! So the memory is allocated and mapped beneath wgpu, which only borrows the Vulkan buffer.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use anygpu_hal::Result;

use crate::adapter::Context;

/// Where a buffer starts for the host. The address is valid while this lives.
#[derive(Clone)]
pub(super) struct HostView {
    pub(super) start: NonNull<u8>,
    _memory: Arc<dyn Any + Send + Sync>,
}

// SAFETY: it only hands out the address, which is the same for every thread.
unsafe impl Send for HostView {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostView {}

/// Creates a buffer for kernels and copies, whose contents are arbitrary.
#[cfg(any(windows, target_os = "linux"))]
pub(super) fn create(
    context: &Context,
    descriptor: &wgpu::BufferDescriptor<'_>,
) -> Result<(wgpu::Buffer, HostView)> {
    use anygpu_hal::{Error, ErrorKind};
    use wgpu::BufferUses as Uses;
    use wgpu::hal::api::Vulkan;
    use wgpu::hal::{self, Device as _};

    use crate::error::unsupported;

    /// A Vulkan buffer and its memory, which are freed once both wgpu and the host are done.
    struct Owner {
        buffer: Option<hal::vulkan::Buffer>,
        device: wgpu::Device,
    }

    impl Drop for Owner {
        fn drop(&mut self) {
            // SAFETY: the buffer is this device's, and wgpu lets go of it only after its last use.
            unsafe {
                if let Some((vulkan, buffer)) =
                    self.device.as_hal::<Vulkan>().zip(self.buffer.take())
                {
                    vulkan.destroy_buffer(buffer);
                }
            }
        }
    }

    let failure = |cause| match cause {
        hal::DeviceError::OutOfMemory => {
            Error::new(ErrorKind::OutOfMemory, "the driver has no room")
        }
        hal::DeviceError::Lost | hal::DeviceError::Unexpected => context.lose(cause),
    };
    let by_kernels = Uses::STORAGE_READ_ONLY | Uses::STORAGE_READ_WRITE | Uses::UNIFORM;
    let request = hal::BufferDescriptor {
        label: None,
        size: descriptor.size,
        usage: by_kernels | Uses::COPY_SRC | Uses::COPY_DST | Uses::MAP_READ,
        memory_flags: hal::MemoryFlags::PREFER_COHERENT,
    };
    context.check()?;
    // SAFETY: the device is only borrowed. The size is neither zero nor beyond the limit, and the
    // range that is mapped is the buffer's own. The owner destroys the buffer, and nothing else does.
    let (handle, mapping, owner) = unsafe {
        let vulkan = context.device.as_hal::<Vulkan>().ok_or_else(|| unsupported("this API"))?;
        let (buffer, _) = vulkan.create_buffer(&request).map_err(failure)?;
        let (handle, mapping) = (buffer.raw_handle(), vulkan.map_buffer(&buffer, 0..request.size));
        (handle, mapping, Arc::new(Owner { buffer: Some(buffer), device: context.device.clone() }))
    };
    let mapping = mapping.map_err(failure)?;
    if !mapping.is_coherent {
        return Err(unsupported("shared memory that is not coherent"));
    }
    let view = HostView { start: mapping.ptr, _memory: owner.clone() };
    let raw = context.catch(|_| {
        // SAFETY: the buffer is this device's, suits the descriptor, and lives until the callback.
        // wgpu takes it to be initialised, and so never zeroes what the host has written. The
        // runtime writes each byte before any use of it.
        unsafe {
            let release = Box::new(move || drop(owner));
            let borrowed = hal::vulkan::Buffer::from_raw_externally_owned(handle, release);
            context.buffer_maker().create_buffer_from_hal::<Vulkan>(borrowed, descriptor)
        }
    })?;
    Ok((raw, view))
}

#[cfg(not(any(windows, target_os = "linux")))]
pub(super) fn create(
    _: &Context,
    _: &wgpu::BufferDescriptor<'_>,
) -> Result<(wgpu::Buffer, HostView)> {
    Err(crate::error::unsupported("shared memory on this platform"))
}
