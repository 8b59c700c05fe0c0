//! Kernels, which belong to no device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anygpu_compiler::{Options, Program};
use parking_lot::Mutex;

use crate::device::WeakDevice;
use crate::layout::Accepted;
use crate::{Device, Features, Parameter, Result, hal};

/// A checked WGSL compute shader. It is compiled for a device when it first runs there.
///
/// Cloning is cheap, and clones share compiled code.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    id: KernelId,
    program: hal::Program,
    accepted: Box<[Accepted]>,
    compiled_on: Mutex<Vec<WeakDevice>>,
}

/// Names a kernel in a device's table of code. It is never reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct KernelId(u64);

impl Kernel {
    /// Checks a module that has one compute entry point.
    pub fn wgsl(source: &str) -> Result<Self> {
        Self::builder(source).build()
    }

    /// Starts a kernel that needs an entry point named, or overrides set.
    ///
    /// ```
    /// let source = "override size: u32; @compute @workgroup_size(size) fn clear() {}";
    /// let kernel = anygpu::Kernel::builder(source).entry_point("clear").set("size", 32).build()?;
    /// assert_eq!(kernel.workgroup_size(), [32, 1, 1]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn builder(source: &str) -> KernelBuilder<'_> {
        KernelBuilder { source, options: Options::default() }
    }

    /// The entry point's name.
    pub fn name(&self) -> &str {
        self.0.program.entry_point()
    }

    /// Invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.program.workgroup_size()
    }

    /// What a launch takes: the resources that the entry point uses, in (group, binding) order,
    /// then its `var<immediate>`.
    pub fn parameters(&self) -> &[Parameter] {
        self.0.program.parameters()
    }

    /// The optional parts of WGSL that a device needs to run it.
    pub fn features(&self) -> Features {
        self.0.program.features()
    }

    pub(crate) fn id(&self) -> KernelId {
        self.0.id
    }

    pub(crate) fn program(&self) -> &hal::Program {
        &self.0.program
    }

    /// For each parameter, the Rust type that is known to fit it.
    pub(crate) fn accepted(&self) -> &[Accepted] {
        &self.0.accepted
    }

    /// Notes that `device` holds code to unload when the kernel is dropped.
    pub(crate) fn note_compiled_on(&self, device: &Device) {
        let mut devices = self.0.compiled_on.lock();
        devices.retain(WeakDevice::is_alive);
        devices.push(device.downgrade());
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        for device in self.compiled_on.get_mut().iter().filter_map(WeakDevice::upgrade) {
            device.unload(self.id);
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

/// Options for a [`Kernel`].
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelBuilder<'a> {
    source: &'a str,
    options: Options,
}

impl KernelBuilder<'_> {
    /// Picks the entry point. A module with several needs this.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.options.entry_point = Some(name.into());
        self
    }

    /// Gives an `override`, named or numbered by its `@id`, a number or a `bool`.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<f64>) -> Self {
        self.options.overrides.insert(name.into(), value.into());
        self
    }

    /// Sets what errors call the source, such as its file name.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.options.label = Some(label.into());
        self
    }

    /// Checks the source.
    pub fn build(self) -> Result<Kernel> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let program = hal::Program::new(Program::new(self.source, self.options)?);
        Ok(Kernel(Arc::new(Shared {
            id: KernelId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            accepted: program.parameters().iter().map(|_| Accepted::default()).collect(),
            program,
            compiled_on: Mutex::default(),
        })))
    }
}
