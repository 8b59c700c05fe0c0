//! [`Kernel`] and its builder. A kernel belongs to no device: its compiled code is in
//! `device`.

use std::fmt;
use std::sync::{Arc, Weak};

use anygpu_compiler::{Options, Program};

use super::cache;
use super::definition::{Definition, KernelId, Versions};
use super::slot::Slot;
use crate::{Features, OverrideValue, Parameter, Result, hal};

/// A checked WGSL compute shader, [native code](Self::native), or both. It is compiled for a device
/// when it first runs there.
///
/// Cloning is cheap, and clones share compiled code. So do kernels that are built from the same
/// WGSL and options, even if the first was dropped: the 256 most recent are cached.
#[derive(Clone)]
pub struct Kernel {
    definition: Arc<Definition>,
    /// One for each parameter. They are not part of the cached definition, since two users of one
    /// source may pass different types.
    slots: Arc<[Slot]>,
}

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
        &self.definition.name
    }

    /// Invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.definition.workgroup_size
    }

    /// What a launch takes: the resources that the entry point uses, in (group, binding) order,
    /// then its `var<immediate>`. With no WGSL, they are as declared, and a value is an immediate.
    pub fn parameters(&self) -> &[Parameter] {
        &self.definition.parameters
    }

    /// The optional parts of WGSL that a device needs to run it.
    pub fn features(&self) -> Features {
        let least = self.wgsl_program().map(|wgsl| wgsl.for_features(Features::default()));
        least.as_ref().map(hal::Program::features).unwrap_or_default()
    }

    pub(super) fn new(definition: Arc<Definition>) -> Self {
        let slots = definition.parameters.iter().map(Slot::new).collect();
        Self { definition, slots }
    }

    pub(crate) fn id(&self) -> KernelId {
        Arc::as_ptr(&self.definition).addr()
    }

    pub(crate) fn downgrade(&self) -> Weak<Definition> {
        Arc::downgrade(&self.definition)
    }

    pub(crate) fn versions(&self) -> &Versions {
        &self.definition.versions
    }

    pub(crate) fn wgsl_program(&self) -> Option<&hal::Program> {
        match self.versions() {
            Versions::Wgsl(wgsl) => Some(wgsl),
            Versions::Native(_, wgsl) => wgsl.as_ref(),
        }
    }

    /// One for each parameter.
    #[inline]
    pub(crate) fn slots(&self) -> &[Slot] {
        &self.slots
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
    ///
    /// [`build`](Self::build) fails if the override's type [cannot hold](OverrideValue) the value.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<OverrideValue>) -> Self {
        self.options.overrides.insert(name.into(), value.into());
        self
    }

    /// Lets floats keep only to WGSL's tolerances, which is faster on a GPU. It is off by default.
    ///
    /// By default `/` and `sqrt` are correctly rounded wherever the device can do that, a NaN
    /// compares as IEEE 754 says, and a function such as `pow(-2.0, y)` gives what Rust's does.
    /// With this on, `6.0 / x` may miss 2 for an `x` of 3, and those other results are arbitrary.
    pub fn fast_math(mut self, fast_math: bool) -> Self {
        self.options.fast_math = fast_math;
        self
    }

    /// Sets what errors call the source, such as its file name.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.options.label = Some(label.into());
        self
    }

    /// Checks the source.
    pub fn build(self) -> Result<Kernel> {
        let definition = cache::get_or_build(self.source, self.options, |options| {
            let program = hal::Program::new(Program::new(self.source, options)?);
            let (name, workgroup_size) = (program.entry_point().into(), program.workgroup_size());
            let parameters = program.internal().declared_parameters().cloned().collect();
            let versions = Versions::Wgsl(program);
            Ok(Arc::new(Definition { name, workgroup_size, parameters, versions }))
        });
        definition.map(Kernel::new)
    }

    /// Like [`build`](Self::build), but lets a device leave out bounds checks and the zeroing of
    /// workgroup memory, as native code does. The checker still reports a stray index.
    ///
    /// ```
    /// # use anygpu::{Device, Grid, Kernel};
    /// let source = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
    ///     @compute @workgroup_size(2)
    ///     fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2.0; }";
    /// // SAFETY: its one launch has an element for each invocation.
    /// let twice = unsafe { Kernel::builder(source).build_unchecked() }?;
    ///
    /// let device = Device::best()?;
    /// let mut data = device.upload(&[1.0f32, 2.0])?;
    /// device.launch(&twice, Grid::groups(1), (&mut data,))?;
    /// assert_eq!(data.to_vec()?, [2.0, 4.0]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// In every launch of the kernel or a clone of it:
    ///
    /// 1. Each access must be inside its array, vector or matrix. That goes for the invocations
    ///    with which [`Grid::threads`](crate::Grid::threads) fills the last workgroups too.
    /// 2. Workgroup memory must be written before it is read.
    pub unsafe fn build_unchecked(mut self) -> Result<Kernel> {
        self.options.unchecked = true;
        self.build()
    }
}
