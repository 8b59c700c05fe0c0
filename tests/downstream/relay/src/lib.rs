//! A backend written outside anygpu.
//!
//! Its memory is the host's. It has no compiler of its own, so it relays each launch, as WGSL, to
//! another anygpu device. That makes it short, and slow.

mod device;
mod launch;
mod memory;

use anygpu::{Absence, AbsenceKind, Device, DeviceClass, DeviceId, DeviceInfo, hal};

use device::RelayDevice;

/// The backend, whose one device is `relay:0`.
#[derive(Debug)]
pub struct Relay {
    // Not a `Device`: a registered backend is never dropped, so it would stay open for ever.
    target: DeviceId,
}

impl Relay {
    /// A backend that runs its kernels on `target`.
    pub fn to(target: DeviceId) -> Self {
        Self { target }
    }
}

// SAFETY: the target runs every kernel, so its features and limits are true here too.
unsafe impl hal::Backend for Relay {
    fn name(&self) -> &'static str {
        "relay"
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        let opened = Device::open(self.target)
            .map_err(|error| Absence::new(AbsenceKind::NoDevice, error.to_string()))?;
        let target = opened.info();
        let mut info = DeviceInfo::new(format!("A relay to {}", self.target), DeviceClass::Testing);
        info.features = target.features;
        info.subgroup_sizes = target.subgroup_sizes.clone();
        info.limits = target.limits;
        // Every launch arrives whole. The target splits what it must.
        info.limits.max_launch_groups = [u32::MAX; 3];
        info.limits.max_launch_invocations = u64::MAX;
        Ok(vec![info])
    }

    fn open(&self, _ordinal: u32) -> hal::Result<Box<dyn hal::Device>> {
        let target = Device::open(self.target).map_err(launch::relayed)?;
        Ok(Box::new(RelayDevice { target }))
    }
}
