//! An application's own wgpu device, and the buffers that it shares.

use std::any::Any;

use anygpu_hal::{self as hal, DeviceInfo, Region, Result};
use wgpu::{BufferUsages, DownlevelFlags};

use crate::adapter::{Config, Context, WORD, core_of, describe_as};
use crate::device::Device;
use crate::error::unsupported;
use crate::resource::Buffer;
use crate::resource::heap::{Block, slice_of};

/// What the backend and the buffers that it lends need of an adapter.
const NEEDED_FLAGS: DownlevelFlags = DownlevelFlags::COMPUTE_SHADERS
    .union(DownlevelFlags::INDIRECT_EXECUTION)
    .union(DownlevelFlags::UNRESTRICTED_INDEX_BUFFER);

const NEEDED_USAGES: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// A device that queues its work on an application's, with the features and limits of that.
pub fn adopt_device(theirs: &wgpu::Device) -> Result<(DeviceInfo, Box<dyn hal::Device>)> {
    let core = core_of(theirs)?;
    let missing = NEEDED_FLAGS - core.downlevel().flags;
    if !missing.is_empty() {
        return Err(unsupported(format!("an adapter without {missing:?}")));
    }
    let adapter = wgpu::Adapter::from_core(core.adapter().clone());
    let config = Config::adopting(&adapter, theirs);
    let device = Device::new(Context::adopt(theirs, &config)?, &config)?;
    Ok((describe_as(&adapter, config.features, &config.limits), Box::new(device)))
}

/// The application's device behind `device`, if that came from [`adopt_device`].
pub fn adopted_device(device: &dyn hal::Device) -> Option<&wgpu::Device> {
    adopted(device).ok().map(|device| &device.context().device)
}

/// A handle to a buffer of the application's.
pub fn adopt_buffer(device: &dyn hal::Device, theirs: wgpu::Buffer) -> Result<hal::Memory> {
    let context = adopted(device)?.context();
    let missing = NEEDED_USAGES - theirs.usage();
    if !missing.is_empty() {
        return Err(unsupported(format!("a buffer without {missing:?}")));
    }
    if !theirs.size().is_multiple_of(WORD) {
        return Err(unsupported(format!("a buffer whose size is not a multiple of {WORD}")));
    }
    // wgpu rejects any work on a buffer that is mapped, destroyed or another device's. Here that
    // fails only this call, and later it would lose the device.
    context.catch(|device| {
        let mut encoder = device.create_command_encoder(&Default::default());
        let reading = wgpu::BufferTransition { buffer: &theirs, state: wgpu::BufferUses::COPY_SRC };
        encoder.transition_resources([reading].into_iter(), [].into_iter());
        context.queue.submit([encoder.finish()]);
    })?;
    Ok(hal::Memory::new(Block::whole(Buffer::from_raw(theirs))))
}

/// The bytes of `region`, for the application. What it submits from now on follows all our work.
pub fn lend_region<'a>(
    device: &dyn hal::Device,
    region: Region<'a>,
) -> Result<wgpu::BufferSlice<'a>> {
    let (device, slice) = (adopted(device)?, slice_of(region)?);
    device.context().check()?;
    device.queue.lock().submit()?;
    Ok(slice.buffer.raw.slice(slice.offset..slice.offset + slice.len))
}

fn adopted(device: &dyn hal::Device) -> Result<&Device> {
    let ours = (device as &dyn Any).downcast_ref::<Device>();
    ours.filter(|device| device.context().is_adopted()).ok_or_else(|| {
        let why = "only a device from `Device::from_wgpu` shares wgpu's buffers";
        hal::Error::new(hal::ErrorKind::Unsupported, why)
    })
}
