//! Counting, listing and diagnosing devices, without opening any.

use crate::{Absence, DeviceId, DeviceInfo, DeviceKind};

/// How many devices a backend has. It cannot fail: [`diagnose`] says why a count is zero.
///
/// It loads that backend's driver, and no other.
pub fn device_count(kind: DeviceKind) -> usize {
    kind.entry().devices().map_or(0, <[_]>::len)
}

/// Every device of every backend. It loads all their drivers, and opens nothing.
///
/// A card that two backends see is listed under both: see [`DeviceInfo::is_same_card`].
pub fn devices() -> Vec<(DeviceId, &'static DeviceInfo)> {
    DeviceKind::all().flat_map(|kind| kind.entry().listed()).collect()
}

/// What a backend found, or why it found nothing. It loads that backend's driver.
pub fn diagnose(kind: DeviceKind) -> Diagnosis {
    let entry = kind.entry();
    Diagnosis { absence: entry.devices().err(), details: entry.details() }
}

/// What a backend found, or why it found nothing.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    absence: Option<Absence>,
    details: Vec<(String, String)>,
}

impl Diagnosis {
    /// Why the backend has no device, if it has none.
    pub fn absence(&self) -> Option<&Absence> {
        self.absence.as_ref()
    }

    /// Facts for people to read, such as a driver's version, as (name, value) pairs.
    pub fn details(&self) -> impl Iterator<Item = (&str, &str)> {
        self.details.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}
