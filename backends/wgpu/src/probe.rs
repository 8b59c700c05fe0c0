//! Catching a driver that computes wrongly and reports success.

use anygpu_hal::Result;

use crate::code::Code;
use crate::device::Device;
use crate::launch::{Argument, Groups};
use crate::memory::{Memory, Purpose};

/// Well past the 65,535 at which old versions of Mesa's lavapipe end any loop.
const STEPS: u32 = 200_000;

/// How `device` cuts long loops short, if it does.
pub(crate) fn long_loops(device: &Device) -> Option<String> {
    match steps_taken(device) {
        Ok(STEPS) => None,
        Ok(taken) => Some(format!(
            "its driver silently ended a loop of {STEPS} iterations after {taken}, as old \
             versions of Mesa do; update the driver"
        )),
        Err(cause) => Some(format!("it could not run a test kernel: {cause}")),
    }
}

fn steps_taken(device: &Device) -> Result<u32> {
    let code = Code::from_wgsl(&device.context, include_str!("kernels/long_loop.wgsl"))?;
    let progress = Memory::new(&device.context, 8, Purpose::Kernels)?;
    let steps = STEPS.to_le_bytes();
    let arguments = [Argument::Memory(progress.span(0, 8)), Argument::Data(&steps)];
    device.enqueue(|queue| device.dispatch(queue, &code, &arguments, Groups::row(1)))?;
    let mut taken = [0; 4];
    device.download_bytes(&mut taken, progress.span(0, 4))?;
    Ok(u32::from_le_bytes(taken))
}
