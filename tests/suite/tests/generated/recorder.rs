//! The CPU backend, noting each program that it is given.

use std::sync::{Mutex, PoisonError};

use anygpu::hal::{
    Absence, Allocation, Backend, Code, Device, DeviceInfo, Fence, Launch, Memory, Program, Queue,
    Region, Result,
};
use anygpu_cpu::CpuBackend;

static SEEN: Mutex<Vec<Program>> = Mutex::new(Vec::new());

/// Runs every conformance case, and returns the kernels that reached the device.
pub(crate) fn programs_of_the_matrix() -> Result<Vec<Program>, String> {
    let device = anygpu::register(Recorder).and_then(|kind| anygpu::Device::open(kind.device(0)));
    let device = device.map_err(|error| error.to_string())?;
    for case in anygpu_conformance::cases() {
        case.run(&device).map_err(|failure| format!("{}: {failure}", case.name()))?;
    }
    Ok(SEEN.lock().unwrap_or_else(PoisonError::into_inner).clone())
}

struct Recorder;

// SAFETY: it reports and opens what the CPU backend does, with one limit lowered.
unsafe impl Backend for Recorder {
    fn name(&self) -> &'static str {
        "recorder"
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        let mut devices = CpuBackend.discover()?;
        // Some cases use all the workgroup memory there is, and that must fit a card.
        devices.iter_mut().for_each(|info| info.limits.max_workgroup_bytes = 64 << 10);
        Ok(devices)
    }

    fn open(&self, ordinal: u32) -> Result<Box<dyn Device>> {
        Ok(Box::new(Recording(CpuBackend.open(ordinal)?)))
    }
}

struct Recording(Box<dyn Device>);

macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        unsafe fn $name(&self, $($argument: $ty),*) -> Result<$result> {
            // SAFETY: the caller's promises are passed on unchanged.
            unsafe { self.0.$name($($argument),*) }
        }
    )*};
}

// SAFETY: every call goes to a device that keeps the contract.
unsafe impl Device for Recording {
    fn allocate(&self, allocation: &Allocation) -> Result<Memory> {
        self.0.allocate(allocation)
    }

    fn create_queue(&self) -> Result<Queue> {
        self.0.create_queue()
    }

    fn compile(&self, program: &Program) -> Result<Code> {
        SEEN.lock().unwrap_or_else(PoisonError::into_inner).push(program.clone());
        self.0.compile(program)
    }

    forward! {
        fill(queue: &Queue, target: Region<'_>, pattern: [u8; 4]) -> ();
        upload(queue: &Queue, target: Region<'_>, source: &[u8]) -> ();
        download(queue: &Queue, target: &mut [u8], source: Region<'_>) -> ();
        copy(queue: &Queue, target: Region<'_>, source: Region<'_>) -> ();
        launch(queue: &Queue, code: &Code, launch: &Launch<'_>) -> ();
        record(queue: &Queue) -> Fence;
        query(fence: &Fence) -> bool;
        wait(fence: &Fence) -> ();
    }
}
