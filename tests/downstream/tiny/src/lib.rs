//! A backend written outside anygpu, which runs any kernel.
//!
//! Its memory is the host's, and its code is anygpu's [`Interpreter`]. That makes it short, and slow.
//! A backend for a card would give [`hal::Program::module`] to one of naga's writers instead.

mod device;
mod memory;

use anygpu::hal::{self, Interpreter};
use anygpu::{Absence, DeviceClass, DeviceInfo, Features};

use device::TinyDevice;

/// The backend, whose one device is `tiny:0`.
#[derive(Debug)]
pub struct Tiny;

// SAFETY: the interpreter has every feature, and `TinyDevice` keeps the contract.
unsafe impl hal::Backend for Tiny {
    fn name(&self) -> &'static str {
        "tiny"
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        let mut info = DeviceInfo::new("An interpreter", DeviceClass::Testing);
        info.features = Features::all();
        info.subgroup_sizes = Some(Interpreter::SUBGROUP_SIZE..=Interpreter::SUBGROUP_SIZE);
        // With no limit on a launch, every grid arrives whole.
        info.limits.max_launch_groups = [u32::MAX; 3];
        info.limits.max_launch_invocations = u64::MAX;
        Ok(vec![info])
    }

    fn open(&self, _ordinal: u32) -> hal::Result<Box<dyn hal::Device>> {
        Ok(Box::new(TinyDevice))
    }
}
