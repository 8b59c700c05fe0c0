//! [`Profiler`]: timing a device's work from within a program.

use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::Mutex;

use super::launcher::Sealed;
use crate::device::Listener;
use crate::profile::{Profile, Record};
use crate::{Device, Operation, Result};

impl Device {
    /// Waits for the default stream, and starts to time all the work that any thread queues on this
    /// device, and its compiles.
    ///
    /// ```
    /// let device = anygpu::Device::best()?;
    /// let profiler = device.profile()?;
    /// device.upload(&[0u8; 1000])?.fill(1)?;
    /// let profile = profiler.finish()?;
    /// eprintln!("{profile}");
    /// profile.write_trace(std::io::sink())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// Meanwhile each operation lies between two timed events, which slows short ones down, and a
    /// graph is queued step by step.
    pub fn profile(&self) -> Result<Profiler> {
        self.sink().check_immediate(Operation::Wait)?;
        let records = Arc::<Mutex<Vec<_>>>::default();
        let list = Arc::clone(&records);
        let listener: Listener = Arc::new(move |record| list.lock().push(record.clone()));
        self.queue().add_listener(Arc::clone(&listener))?;
        Ok(Profiler { device: self.clone(), listener, records })
    }
}

/// Times a device's work, from [`Device::profile`] until it is finished or dropped.
#[must_use = "it stops when it is dropped"]
pub struct Profiler {
    device: Device,
    listener: Listener,
    records: Arc<Mutex<Vec<Record>>>,
}

impl Profiler {
    /// Waits for the device, and gives all that was timed.
    pub fn finish(self) -> Result<Profile> {
        self.device.synchronize()?;
        Ok(mem::take(&mut *self.records.lock()).into_iter().collect())
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if !self.device.driver().is_inherited() {
            self.device.queue().timer().remove_listener(&self.listener);
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Profiler").field(&self.device.id()).finish()
    }
}
