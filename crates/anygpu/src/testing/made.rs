//! The test devices that have been made, as discovery sees them.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use crate::device::OpenDevices;
use crate::hal::{self, Backend};
use crate::{
    Absence, AbsenceKind, Device, DeviceId, DeviceInfo, DeviceKind, Error, Operation, Result,
};

pub(super) static NEXT_ORDINAL: AtomicU32 = AtomicU32::new(0);
pub(super) static MADE: Mutex<OpenDevices> = Mutex::new(OpenDevices::new());

/// Opens a test device. `None` leaves the answer to discovery: `id` is not a test device's, or that
/// device has been dropped.
pub(crate) fn open(id: DeviceId) -> Option<Result<Device>> {
    if id.kind() != DeviceKind::TEST {
        return None;
    }
    let count = NEXT_ORDINAL.load(Ordering::Relaxed);
    if id.ordinal() >= count {
        return Some(Err(Error::NoSuchDevice { device: id, count: count as usize }));
    }
    let device = MADE.lock().get(id)?;
    Some(device.driver().run_script(Operation::Open).map(|()| device))
}

/// What discovery sees of test devices.
pub(crate) struct Unlisted;

// SAFETY: it lists no device, and opens none.
unsafe impl Backend for Unlisted {
    fn name(&self) -> &'static str {
        "test"
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        let reason = "a test device exists only while a handle to it does";
        Err(Absence::new(AbsenceKind::NoDevice, reason))
    }

    fn open(&self, _ordinal: u32) -> hal::Result<Box<dyn hal::Device>> {
        Err(hal::Error::new(hal::ErrorKind::Unsupported, "test devices are made, not opened"))
    }
}
