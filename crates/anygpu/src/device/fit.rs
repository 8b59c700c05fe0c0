//! Whether a kernel and its arguments are within a device's limits.

use super::handle::Device;
use crate::kernel::Slot;
use crate::{Error, Kernel, Limit, Limits, Result, hal};

/// Checks that `device` can run the kernel's workgroup and take its arguments.
pub(super) fn check_fit(device: &Device, kernel: &Kernel) -> Result<()> {
    let limits = &device.info().limits;
    let within =
        |limit: Limit, requested, allowed| within(device, kernel, || limit, requested, allowed);
    let size = kernel.workgroup_size().map(u64::from);
    let invocations = size.into_iter().fold(1, u64::saturating_mul);
    within(Limit::WorkgroupInvocations, invocations, limits.max_workgroup_invocations.into())?;
    for (axis, (size, max)) in size.into_iter().zip(limits.max_workgroup_size).enumerate() {
        within(Limit::WorkgroupSize(axis), size, max.into())?;
    }
    let storage = kernel.slots().iter().filter(|it| it.is_storage).count() as u64;
    let uniform = kernel.parameters().len() as u64 - storage;
    within(Limit::StorageArguments, storage, limits.max_storage_arguments.into())?;
    within(Limit::UniformArguments, uniform, limits.max_uniform_arguments.into())?;
    kernel.slots().iter().try_for_each(|slot| binding_fits(device, kernel, slot, slot.size))
}

/// Checks that `device` has what the kernel's WGSL needs.
pub(super) fn check_wgsl(device: &Device, kernel: &Kernel, wgsl: &hal::Program) -> Result<()> {
    let info = device.info();
    if let Some(feature) = wgsl.features().iter().find(|&it| !info.features.contains(it)) {
        let kernel = kernel.name().to_owned();
        return Err(Error::MissingFeature { kernel, device: device.id(), feature });
    }
    // These include the debug log.
    let storage = wgsl.parameters().iter().filter(|it| Slot::new(it).is_storage).count() as u64;
    let max = info.limits.max_storage_arguments.into();
    within(device, kernel, || Limit::StorageArguments, storage, max)?;
    let (needed, max) = (wgsl.workgroup_bytes(), info.limits.max_workgroup_bytes);
    within(device, kernel, || Limit::WorkgroupBytes, needed, max)
}

/// Checks that `bytes` of memory can be bound to `parameter`.
pub(crate) fn binding_fits(
    device: &Device,
    kernel: &Kernel,
    slot: &Slot,
    bytes: u64,
) -> Result<()> {
    let of_device = max_binding(&device.info().limits, slot);
    let limit = || Limit::BindingBytes(slot.parameter.name().to_owned());
    within(device, kernel, limit, bytes, of_device.min(slot.max_bytes))
}

/// The most memory that a device binds to such a parameter.
#[inline(always)]
pub(crate) fn max_binding(limits: &Limits, slot: &Slot) -> u64 {
    if slot.is_storage { limits.max_binding_bytes } else { limits.max_uniform_bytes }
}

/// Fails with [`Error::Limit`] if `requested` is more than `allowed`.
pub(crate) fn within(
    device: &Device,
    kernel: &Kernel,
    limit: impl FnOnce() -> Limit,
    requested: u64,
    allowed: u64,
) -> Result<()> {
    if requested <= allowed {
        return Ok(());
    }
    let kernel = kernel.name().to_owned();
    Err(Error::Limit { kernel, device: device.id(), limit: limit(), requested, allowed })
}
