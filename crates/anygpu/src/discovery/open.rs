//! Opening a device by name.

use std::sync::atomic::{AtomicU32, Ordering};

use super::builtin;
use crate::{Device, DeviceId, DeviceKind, Error, Hazard, Operation, Result};

impl Device {
    /// Opens a device. It loads that device's backend, and no other.
    ///
    /// If the device is open already, this shares it. But a `cpu` or `wgpu` device that is
    /// [lost](Error::Lost) is opened afresh, and the old one's buffers and streams stay lost.
    ///
    /// ```
    /// let device = anygpu::Device::open("cpu:0".parse()?)?;
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn open(id: DeviceId) -> Result<Self> {
        open(id)
    }

    /// Makes a new checker: a slow device that interprets kernels, and fails a launch with
    /// [`Error::Hazard`] at the first of `hazards` that it meets.
    ///
    /// `check:0` is a checker too, whose hazards `ANYGPU_CHECK` chooses.
    ///
    /// ```
    /// use anygpu::{Device, Error, Grid, Hazard, Kernel};
    ///
    /// let sum = Kernel::wgsl(
    ///     "@group(0) @binding(0) var<storage, read_write> total: u32;
    ///      @compute @workgroup_size(64)
    ///      fn main(@builtin(local_invocation_index) t: u32) { total += t; }",
    /// )?;
    /// let device = Device::checker(Hazard::DEFAULT)?;
    /// let launched = device.launch(&sum, Grid::groups(1), (&mut device.zeros::<u32>(1)?,));
    /// assert!(matches!(launched, Err(Error::Hazard { hazard: Hazard::Race, .. })));
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn checker(hazards: &[Hazard]) -> Result<Self> {
        open_checker(hazards)
    }
}

#[cfg(feature = "wgpu-interop")]
impl Device {
    /// Shares the working device of `kind` that `is_wanted`, or else makes the one that `adopt` gives.
    /// That is never listed, and has a number of its own.
    pub(crate) fn open_foreign(
        kind: DeviceKind,
        is_wanted: impl Fn(&dyn crate::hal::Device) -> bool,
        adopt: impl FnOnce() -> crate::hal::Result<(crate::DeviceInfo, Box<dyn crate::hal::Device>)>,
    ) -> Result<Self> {
        // This is past any listed device, without loading the backend to count those.
        static NEXT_ORDINAL: AtomicU32 = AtomicU32::new(1000);
        let (entry, next) = (kind.entry(), || kind.device(NEXT_ORDINAL.load(Ordering::Relaxed)));
        entry.backend().map_err(|reason| Error::Absent { device: next(), reason })?;

        let mut opened = entry.opened.lock();
        let fits = |it: &Self| it.driver().raw().is_some_and(&is_wanted) && it.health().is_ok();
        if let Some(device) = opened.iter().find(fits) {
            return Ok(device);
        }
        let id = kind.device(NEXT_ORDINAL.fetch_add(1, Ordering::Relaxed));
        let (info, raw) =
            adopt().map_err(|cause| Error::from_backend(id, Operation::Open, cause))?;
        let device = Self::new(id, info, raw)?;
        opened.add(&device);
        Ok(device)
    }
}

/// Opens `id`, or shares the device if it is open already and is not to be replaced.
pub(super) fn open(id: DeviceId) -> Result<Device> {
    #[cfg(feature = "testing")]
    if let Some(opened) = crate::testing::open(id) {
        return opened;
    }
    let entry = id.kind().entry();
    let absent = |reason| Error::Absent { device: id, reason };
    let (backend, devices) = (entry.backend().map_err(absent)?, entry.devices().map_err(absent)?);

    let mut opened = entry.opened.lock();
    if let Some(device) = opened.get(id).filter(|it| it.health().is_ok() || !backend.can_reopen()) {
        return Ok(device);
    }
    let info = (devices.get(id.ordinal() as usize))
        .ok_or(Error::NoSuchDevice { device: id, count: devices.len() })?;
    let raw = (backend.open(id.ordinal()))
        .map_err(|cause| Error::from_backend(id, Operation::Open, cause))?;
    let device = Device::new(id, info.clone(), raw)?;
    tracing::debug!(device = %id, name = info.name, "opened");
    opened.add(&device);
    Ok(device)
}

/// Makes a checker with a number of its own, which opens by name while a handle to it lives.
fn open_checker(hazards: &[Hazard]) -> Result<Device> {
    static NEXT_ORDINAL: AtomicU32 = AtomicU32::new(1);
    let id = DeviceKind::CHECK.device(NEXT_ORDINAL.fetch_add(1, Ordering::Relaxed));
    let entry = id.kind().entry();
    entry.backend().map_err(|reason| Error::Absent { device: id, reason })?;
    let (info, raw) =
        builtin::checker(hazards).ok_or(Error::NoSuchDevice { device: id, count: 0 })?;
    let device = Device::new(id, info, raw)?;
    entry.opened.lock().add(&device);
    Ok(device)
}
