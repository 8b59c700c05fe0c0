//! A kernel as a backend sees it.

use std::sync::Arc;

use crate::{Features, OverrideValue, Parameter};

/// A valid WGSL entry point, with values for its overrides. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Program(Arc<anygpu_compiler::Program>);

impl Program {
    #[doc(hidden)]
    pub fn new(compiled: anygpu_compiler::Program) -> Self {
        Self(Arc::new(compiled))
    }

    /// The compiler's own form, for backends that are released together with it.
    #[doc(hidden)]
    pub fn internal(&self) -> &anygpu_compiler::Program {
        &self.0
    }

    /// The whole module's source.
    pub fn wgsl(&self) -> &str {
        self.0.source()
    }

    /// The entry point's name.
    pub fn entry_point(&self) -> &str {
        self.0.entry_point()
    }

    /// The overrides that the user set, each by its name or its `@id`.
    pub fn overrides(&self) -> impl Iterator<Item = (&str, OverrideValue)> {
        self.0.options().overrides.iter().map(|(name, value)| (name.as_str(), *value))
    }

    /// Invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size()
    }

    /// Bytes of workgroup memory, with each variable rounded up to 16.
    pub fn workgroup_bytes(&self) -> u64 {
        self.0.workgroup_bytes()
    }

    /// What a launch supplies: resources in (group, binding) order, then the immediate.
    pub fn parameters(&self) -> &[Parameter] {
        self.0.parameters()
    }

    /// The optional parts of WGSL that it uses.
    pub fn features(&self) -> Features {
        self.0.features()
    }

    /// Whether it is a [variant](crate::Device::compile_variant) for launches whose grid is in
    /// [memory](crate::Launch::indirect).
    pub fn is_indirect(&self) -> bool {
        self.0.variant().is_indirect
    }

    /// Bytes that are equal only for programs that compile alike, in any process.
    pub fn cache_key(&self) -> Vec<u8> {
        let anygpu_compiler::Options { label: _, entry_point: _, overrides, unchecked, fast_math } =
            self.0.options();
        let (version, entry_point) = (env!("CARGO_PKG_VERSION"), self.entry_point());
        format!(
            "{version}\0{entry_point}\0{overrides:?}\0{unchecked}\0{fast_math}\0{:?}\0{}",
            self.0.variant(),
            self.wgsl()
        )
        .into_bytes()
    }
}
