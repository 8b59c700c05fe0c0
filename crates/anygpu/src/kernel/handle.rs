//! [`Kernel`]. A kernel belongs to no device: its compiled code is in `device`.

use std::fmt;
use std::sync::{Arc, Weak};

use super::definition::{Definition, KernelId, Versions};
use super::slot::Slot;
use crate::{Features, Parameter, hal};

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
