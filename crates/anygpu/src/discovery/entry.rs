//! One backend, which is loaded on first need.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::device::OpenDevices;
use crate::fork::Claim;
use crate::{Absence, AbsenceKind, DeviceId, DeviceInfo, DeviceKind, hal};

/// One backend, and what the process knows of it.
pub(super) struct Entry {
    pub(super) kind: DeviceKind,
    /// `None` if its Cargo feature is off.
    backend: Option<&'static dyn hal::Backend>,
    /// Checked before any of the locks below, so that a forked child never waits on one.
    claim: Claim,
    found: OnceLock<Result<Vec<DeviceInfo>, Absence>>,
    pub(super) opened: Mutex<OpenDevices>,
    /// Registered backends form a list that is read without a lock.
    pub(super) next: OnceLock<&'static Entry>,
}

impl Entry {
    pub(super) const fn new(kind: DeviceKind, backend: Option<&'static dyn hal::Backend>) -> Self {
        Self {
            kind,
            backend,
            claim: Claim::new(),
            found: OnceLock::new(),
            opened: Mutex::new(OpenDevices::new()),
            next: OnceLock::new(),
        }
    }

    pub(super) fn backend(&self) -> Result<&'static dyn hal::Backend, Absence> {
        let name = self.kind.name();
        let (kind, reason, remedy) = match self.backend {
            Some(backend) if self.claim.try_take() => return Ok(backend),
            Some(_) => (
                AbsenceKind::Forked,
                format!("this process was forked after the {name} backend was loaded"),
                "start the child afresh, or fork before using anygpu".to_owned(),
            ),
            None => (
                AbsenceKind::CompiledOut,
                format!("the {name} backend was compiled out"),
                format!("enable anygpu's `{name}` feature"),
            ),
        };
        Err(Absence::new(kind, reason).with_remedy(remedy))
    }

    /// The backend's devices: at least one, or the reason for none.
    pub(super) fn devices(&'static self) -> Result<&'static [DeviceInfo], Absence> {
        let backend = self.backend()?;
        let mut is_new = false;
        let found = self.found.get_or_init(|| {
            is_new = true;
            backend.discover().and_then(|devices| match devices.len() {
                0 => Err(Absence::new(AbsenceKind::NoDevice, "the backend found no device")),
                _ => Ok(devices),
            })
        });
        // Logged outside `get_or_init`, where a subscriber's panic would make discovery run twice.
        if is_new {
            tracing::debug!(backend = self.kind.name(), found = ?found.as_ref().map(Vec::len), "loaded");
        }
        found.as_deref().map_err(Absence::clone)
    }

    pub(super) fn listed(&'static self) -> impl Iterator<Item = (DeviceId, &'static DeviceInfo)> {
        let ids = (0..).map(move |ordinal| self.kind.device(ordinal));
        ids.zip(self.devices().unwrap_or_default())
    }

    pub(super) fn details(&self) -> Vec<(String, String)> {
        self.backend().map(hal::Backend::details).unwrap_or_default()
    }
}
