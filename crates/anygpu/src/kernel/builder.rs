//! Building a [`Kernel`] from WGSL or WESL.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anygpu_compiler::{ModuleSource, OWN_PACKAGE, Options, Program};

use super::cache;
use super::definition::{Definition, Versions};
use super::handle::Kernel;
use super::package::Package;
use crate::{Declarations, Layout, OverrideValue, Result, hal};

impl Kernel {
    /// Checks a module that has one compute entry point.
    pub fn wgsl(source: &str) -> Result<Self> {
        Self::builder(source).build()
    }

    /// Starts a kernel that needs an entry point named, something set, or modules to import.
    ///
    /// ```
    /// let source = "override size: u32; @compute @workgroup_size(size) fn clear() {}";
    /// let kernel = anygpu::Kernel::builder(source).entry_point("clear").set("size", 32).build()?;
    /// assert_eq!(kernel.workgroup_size(), [32, 1, 1]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn builder(source: &str) -> KernelBuilder<'_> {
        KernelBuilder::with_options(source, Options::default())
    }
}

/// Options for a [`Kernel`].
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelBuilder<'a> {
    source: &'a str,
    options: Options,
    folder: Option<PathBuf>,
    /// [`Layout::declare_wgsl`] for a type that it refused, so that `build` can report that.
    refused: Option<fn(&mut Declarations) -> Result<String>>,
}

impl<'a> KernelBuilder<'a> {
    /// For the `anygpu` program, which also gives such options to the compiler alone.
    #[doc(hidden)]
    pub fn with_options(source: &'a str, options: Options) -> Self {
        Self { source, options, folder: None, refused: None }
    }

    /// Picks the entry point. A module with several needs this.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.options.entry_point = Some(name.into());
        self
    }

    /// Gives an `override`, named or numbered by its `@id`, a number or a `bool`. It also sets a flag
    /// that `@if` tests, which is otherwise `false`.
    ///
    /// [`build`](Self::build) fails if the override's type [cannot hold](OverrideValue) the value.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<OverrideValue>) -> Self {
        self.options.overrides.insert(name.into(), value.into());
        self
    }

    /// Makes an `alias` stand for another type, which is written as it would be in the source. An
    /// imported module's alias is named by its path, such as `package::reduce::T`.
    ///
    /// ```
    /// let source = "alias T = f32;
    ///     @group(0) @binding(0) var<storage, read_write> x: T;
    ///     @compute @workgroup_size(1) fn main() { x += x; }";
    /// let kernel = anygpu::Kernel::builder(source).alias("T", "vec2<u32>").build()?;
    /// assert_eq!(kernel.parameters()[0].size(), 8);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn alias(mut self, name: impl Into<String>, ty: impl Into<String>) -> Self {
        self.options.substitutions.insert(name.into(), ty.into());
        self
    }

    /// As [`alias`](Self::alias), with the WGSL [for a Rust type](Layout::declare_wgsl). If there is
    /// none, [`build`](Self::build) fails.
    pub fn alias_to<T: Layout>(mut self, name: impl Into<String>) -> Self {
        let mut declarations = Declarations::new();
        let Ok(ty) = T::declare_wgsl(&mut declarations) else {
            return Self { refused: Some(T::declare_wgsl), ..self };
        };
        let label = format!("<WGSL for {}>", std::any::type_name::<T>());
        // No struct's name starts in lower case and ends without `_`, so none has this one.
        let module = ModuleSource { label, text: format!("{declarations}alias it = {ty};").into() };
        // Two aliases of one struct must be one type, so they share its module.
        let modules = &mut self.options.modules;
        let known = modules.iter().find(|(_, it)| **it == module).map(|(path, _)| path.clone());
        let path = known.unwrap_or_else(|| format!("anygpu::rust_{}", modules.len()));
        modules.insert(path.clone(), module);
        self.alias(name, path + "::it")
    }

    /// Makes a function call another with its arguments, in place of its own body. The other is
    /// named as it would be in the source: one of its own, a path, or a built-in such as `max`.
    pub fn function(mut self, name: impl Into<String>, other: impl Into<String>) -> Self {
        self.options.substitutions.insert(name.into(), other.into());
        self
    }

    /// Gives the source of a module to import, by a path such as `package::grid`.
    ///
    /// ```
    /// let source = "import package::sizes::TILE; @compute @workgroup_size(TILE) fn main() {}";
    /// let builder = anygpu::Kernel::builder(source).module("package::sizes", "const TILE = 8;");
    /// assert_eq!(builder.build()?.workgroup_size(), [8, 1, 1]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn module(mut self, path: impl Into<String>, source: impl Into<String>) -> Self {
        let path = path.into();
        let module = ModuleSource { label: path.clone(), text: source.into().into() };
        self.options.modules.insert(path, module);
        self
    }

    /// Lets the source import another crate's modules.
    pub fn package(mut self, package: Package) -> Self {
        self.options.modules.extend(package.modules());
        self
    }

    /// Finds a module such as `package::grid` in `grid.wesl` or `grid.wgsl` of this folder, unless
    /// [`module`](Self::module) gives it. Each [`build`](Self::build) reads the files anew.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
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

    /// Links and checks the source.
    pub fn build(mut self) -> Result<Kernel> {
        if let Some(declare) = self.refused {
            declare(&mut Declarations::new())?;
        }
        if let Some(folder) = self.folder {
            let folders = BTreeMap::from([(OWN_PACKAGE.to_owned(), folder)]);
            self.options.read_modules(self.source, &folders, |file| fs::read_to_string(file))?;
        }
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
