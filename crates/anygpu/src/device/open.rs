//! Making a [`Device`], and the lists of those that are open.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::driver::Driver;
use super::handle::{Device, WeakDevice};
use super::state::DeviceState;
use crate::fork::Claim;
use crate::{DeviceId, DeviceInfo, DeviceKind, Result, hal, profile};

/// Some open devices. The list does not keep them open.
pub(crate) struct OpenDevices(Vec<(DeviceId, WeakDevice)>);

impl OpenDevices {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    /// The newest device of that name. An older one may be alive too, if it was lost.
    pub(crate) fn get(&self, id: DeviceId) -> Option<Device> {
        self.0.iter().rfind(|(known, _)| *known == id).and_then(|(_, device)| device.upgrade())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Device> {
        self.0.iter().filter_map(|(_, device)| device.upgrade())
    }

    pub(crate) fn add(&mut self, device: &Device) {
        self.0.retain(|(_, device)| device.is_alive());
        self.0.push((device.id(), device.downgrade()));
    }
}

/// All the open devices. A forked child may have inherited the lock from a thread that it lacks, so
/// it never waits, and does without the list if the lock is taken.
fn all() -> Option<MutexGuard<'static, OpenDevices>> {
    static CLAIM: Claim = Claim::new();
    static ALL: Mutex<OpenDevices> = Mutex::new(OpenDevices::new());
    if CLAIM.try_take() { Some(ALL.lock()) } else { ALL.try_lock() }
}

impl Device {
    pub(crate) fn new(id: DeviceId, info: DeviceInfo, raw: Box<dyn hal::Device>) -> Result<Self> {
        let device = Self(Arc::new(DeviceState::new(Driver::new(id, info, raw))?));
        if let Some(log) = profile::Log::from_environment() {
            device.queue().add_listener(Arc::new(move |record| log.append(record)))?;
        }
        if let Some(mut all) = all() {
            all.add(&device);
        }
        Ok(device)
    }

    /// The other open devices that draw on the same memory.
    pub(super) fn neighbours(&self) -> Vec<Self> {
        let on_host = |it: &Self| it.id().kind() == DeviceKind::CPU;
        let shares = |other: &Self| {
            other.info().is_same_card(self.info()) || (on_host(other) && on_host(self))
        };
        let mut open: Vec<_> = all().map(|all| all.iter().collect()).unwrap_or_default();
        open.retain(|other| other != self && !other.driver().is_inherited() && shares(other));
        open
    }
}
