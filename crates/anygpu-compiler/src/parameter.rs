//! The parameters of a kernel, which a launch supplies arguments for.

use crate::types::Type;

/// A resource that a kernel's entry point uses, and a launch must supply.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) kind: ParameterKind,
    pub(crate) binding: Option<(u32, u32)>,
    pub(crate) ty: Type,
    // These are cached from `ty`, since every launch asks for them.
    size: u64,
    pub(crate) alignment: u64,
    array_stride: Option<u64>,
}

/// How a [`Parameter`] is declared, which decides what it accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// `var<storage, read>`: a buffer or view.
    Read,
    /// `var<storage, read_write>`: a mutable buffer or view.
    ReadWrite,
    /// `var<uniform>`: plain data, a buffer or a view.
    Uniform,
    /// `var<immediate>`: plain data.
    Immediate,
}

impl Parameter {
    /// A parameter of a kernel that is not WGSL.
    #[doc(hidden)]
    pub fn unbound(name: String, kind: ParameterKind, ty: Type) -> Self {
        let (size, alignment) = (ty.size(), ty.alignment());
        let array_stride = ty.tail().map(|array| array.stride);
        Self { name, kind, binding: None, ty, size, alignment, array_stride }
    }

    /// The variable's name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is declared.
    pub fn kind(&self) -> ParameterKind {
        self.kind
    }

    /// Its `@group` and `@binding`. An immediate has none.
    pub fn binding(&self) -> Option<(u32, u32)> {
        self.binding
    }

    /// Its size in bytes, up to any runtime-sized array.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The alignment of its memory in bytes: that of its type, or less in a variant of the kernel.
    pub fn alignment(&self) -> u64 {
        self.alignment
    }

    /// The element stride of the runtime-sized array that it is, or ends in.
    pub fn array_stride(&self) -> Option<u64> {
        self.array_stride
    }

    #[doc(hidden)]
    pub fn ty(&self) -> &Type {
        &self.ty
    }
}
