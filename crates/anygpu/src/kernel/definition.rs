//! What all the clones of a kernel share.

use super::signature::Source;
use crate::{Parameter, hal};

pub(crate) struct Definition {
    pub(super) name: String,
    pub(super) workgroup_size: [u32; 3],
    pub(super) parameters: Vec<Parameter>,
    pub(super) versions: Versions,
}

pub(crate) enum Versions {
    Wgsl(hal::Program),
    /// With the WGSL, if any, for devices that no native version suits.
    Native(Native, Option<hal::Program>),
}

/// The address of a [`Definition`]. No other has it while a `Weak` to that one exists.
pub(crate) type KernelId = usize;

/// A kernel's native versions, and how its arguments reach their function.
pub(crate) struct Native {
    pub(crate) program: hal::NativeProgram,
    /// One for each of the function's parameters.
    pub(crate) sources: Vec<Source>,
}
