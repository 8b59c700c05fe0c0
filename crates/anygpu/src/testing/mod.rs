//! Devices for testing a library's error paths and multi-GPU logic on any host.
//!
//! Each [`TestDevice`] runs kernels on the CPU, and has its own memory, limits and faults, so tests
//! can make any number and run in parallel.
//!
//! ```
//! use anygpu::testing::{Fault, TestDevice};
//! use anygpu::{Error, Operation};
//!
//! let gpu = TestDevice::builder().memory(1 << 20).build()?;
//! gpu.inject(Fault::out_of_memory(Operation::Allocate).after(1));
//! let first = gpu.device().zeros::<f32>(10)?;
//! assert!(matches!(gpu.device().zeros::<f32>(10), Err(Error::OutOfMemory { .. })));
//! gpu.lose();
//! assert!(matches!(first.to_vec(), Err(Error::Lost { .. })));
//! # Ok::<(), anygpu::Error>(())
//! ```

mod device;
mod made;
mod script;

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anygpu_cpu::CpuBackend;
use anygpu_hal::Backend;

use crate::{Device, DeviceClass, DeviceInfo, DeviceKind, Error, Limits, Operation, Result, hal};
use device::Scripted;
use made::{MADE, NEXT_ORDINAL};
pub(crate) use made::{Unlisted, open};
pub use script::Fault;
use script::Script;

/// A device that fails on request, and the controls for that. Cloning gives the same one.
///
/// It is named `test:N`, with a number of its own. While any handle to it is alive, that name
/// parses and [opens](Device::open), but it is never listed or chosen.
#[derive(Clone, Debug)]
pub struct TestDevice {
    device: Device,
    script: Arc<Script>,
}

impl TestDevice {
    /// A device with 1 GiB, and the limits that WebGPU guarantees.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts to describe a device.
    pub fn builder() -> TestDeviceBuilder {
        TestDeviceBuilder { memory: 1 << 30, limits: Limits::default() }
    }

    /// The device, for the code under test.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Arms a fault, whose operations are counted from now.
    pub fn inject(&self, fault: Fault) {
        self.script.arm(fault);
    }

    /// Disarms every fault. A lost device stays lost.
    pub fn clear_faults(&self) {
        self.script.clear();
    }

    /// How many operations of a kind it has been asked for, as a [`Fault`] counts them.
    pub fn count(&self, operation: Operation) -> u64 {
        self.script.count(operation)
    }

    /// Loses the device now.
    pub fn lose(&self) {
        _ = self.device.driver().call(Operation::Wait, |raw| match scripted(raw) {
            Some(device) => Err(device.lose()),
            None => Ok(()),
        });
    }
}

/// The description of a [`TestDevice`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TestDeviceBuilder {
    memory: u64,
    limits: Limits,
}

impl TestDeviceBuilder {
    /// Sets the size of its memory. The host gives only what is used.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Changes its limits. Any that the CPU backend cannot keep to is moved to the nearest it can.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Makes the device.
    pub fn build(&self) -> Result<TestDevice> {
        let id = DeviceKind::TEST.device(NEXT_ORDINAL.fetch_add(1, Ordering::Relaxed));
        let cpu = Device::open(DeviceKind::CPU.device(0))?;
        let mut info = DeviceInfo::new("Test device", DeviceClass::Testing);
        info.driver.clone_from(&cpu.info().driver);
        info.features = cpu.info().features;
        info.subgroup_sizes.clone_from(&cpu.info().subgroup_sizes);
        info.memory_bytes = Some(self.memory);
        info.limits = within(self.limits, &cpu.info().limits);

        let raw = CpuBackend.open(0).map_err(|it| Error::from_backend(id, Operation::Open, it))?;
        let script = Arc::<Script>::default();
        let device =
            Device::new(id, info, Box::new(Scripted::new(raw, self.memory, Arc::clone(&script))))?;
        device.driver().script.get_or_init(|| run_script);
        MADE.lock().add(&device);
        Ok(TestDevice { device, script })
    }
}

fn within(mut limits: Limits, max: &Limits) -> Limits {
    macro_rules! cap {
        ($($field:ident),*) => { $(limits.$field = limits.$field.min(max.$field);)* };
    }
    cap!(max_buffer_bytes, max_binding_bytes, max_uniform_bytes, max_workgroup_bytes);
    cap!(max_storage_arguments, max_uniform_arguments, max_workgroup_invocations);
    for axis in 0..3 {
        let (size, groups) =
            (&mut limits.max_workgroup_size[axis], &mut limits.max_launch_groups[axis]);
        *size = max.max_workgroup_size[axis].min(*size);
        *groups = max.max_launch_groups[axis].min(*groups).max(1);
    }
    // A launch has room for at least one workgroup.
    limits.max_launch_invocations = (limits.max_launch_invocations.min(max.max_launch_invocations))
        .max(limits.max_workgroup_invocations.into());
    limits
}

fn scripted(raw: &dyn hal::Device) -> Option<&Scripted> {
    (raw as &dyn Any).downcast_ref()
}

/// Counts an operation that does not always reach the backend, and fails it if the script says so.
fn run_script(raw: &dyn hal::Device, operation: Operation) -> hal::Result<()> {
    scripted(raw).map_or(Ok(()), |device| device.run(operation, |_| Ok(())))
}
