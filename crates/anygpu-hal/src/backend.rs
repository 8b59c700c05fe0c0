//! The [`Backend`] trait, which finds and opens devices.

use crate::{Absence, Device, DeviceInfo, Result};

/// A family of devices, such as those of one driver.
///
/// Making a `Backend` touches no driver: [`discover`](Self::discover) is the first call that may.
///
/// # Safety
///
/// Safe code relies on what a backend says. The limits and features that it reports must be true,
/// and every device that it opens must keep the contract of [`Device`].
pub unsafe trait Backend: Send + Sync + 'static {
    /// The first part of its devices' names: lower-case ASCII letters, digits, `-` and `_`.
    fn name(&self) -> &'static str;

    /// Loads the driver and lists its devices by ordinal, or says why there are none.
    ///
    /// It is called at most once. It must not panic or print, and retains no context. Nor may it
    /// list or choose among all of anygpu's devices, which would wait for this very call.
    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence>;

    /// Opens a device that [`discover`](Self::discover) listed.
    fn open(&self, ordinal: u32) -> Result<Box<dyn Device>>;

    /// Whether [`open`](Self::open) gives a working device after an earlier one of that ordinal was
    /// lost, even while handles to that one remain.
    fn can_reopen(&self) -> bool {
        false
    }

    /// Facts for a diagnosis, such as the driver's path and version, as (name, value) pairs.
    ///
    /// It is called after [`discover`](Self::discover), whatever that returned.
    fn details(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}
