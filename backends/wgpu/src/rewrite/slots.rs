//! How each parameter is bound.

use anygpu_compiler::{ParameterKind, Program};
use naga::{AddressSpace, GlobalVariable, Handle, Module, StorageAccess, Type, TypeInner};

use super::flat::{Contents, Element};

/// The binding of one parameter.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) kind: SlotKind,
    /// The smallest binding that wgpu accepts for it.
    pub(crate) min_bytes: u64,
    /// The runtime-sized array that it is, or ends in.
    pub(crate) array: Option<Array>,
    /// The element of a [flat](super::flat) binding. Any other has the parameter's own type.
    pub(crate) flat: Option<Element>,
    pub(super) variable: Handle<GlobalVariable>,
    contents: Contents,
}

impl Slot {
    /// The element of the flat binding for a view at `offset`, if there can be one.
    pub(crate) fn element_at(&self, offset: u64) -> Option<Element> {
        self.contents.element(offset, self.kind == SlotKind::ReadWrite)
    }

    /// The same parameter in a flat binding, which is always storage.
    pub(crate) fn flattened(&self, element: Element) -> Self {
        let kind = if self.kind == SlotKind::ReadWrite { self.kind } else { SlotKind::Read };
        Self { kind, min_bytes: element.bytes(), flat: Some(element), ..*self }
    }

    /// Whether the header says where its view is.
    pub(crate) fn is_in_header(&self) -> bool {
        self.array.is_some() || self.flat.is_some()
    }
}

/// Where the elements of a runtime-sized array are, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub(crate) offset: u64,
    pub(crate) stride: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Read,
    ReadWrite,
    Uniform,
    /// An immediate or a uniform that may be packed too tightly for wgpu, and so is storage.
    PackedData,
}

/// How `var<storage, read>` is bound.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Reads {
    #[default]
    AsDeclared,
    /// As `read_write`, so that it may share a buffer with one.
    Writable,
}

impl SlotKind {
    pub(crate) fn is_writable(self, reads: Reads) -> bool {
        self == Self::ReadWrite || (self == Self::Read && reads == Reads::Writable)
    }

    pub(super) fn address_space(self, reads: Reads) -> AddressSpace {
        let mut access = StorageAccess::LOAD;
        access.set(StorageAccess::STORE, self.is_writable(reads));
        if self == Self::Uniform { AddressSpace::Uniform } else { AddressSpace::Storage { access } }
    }
}

/// A slot for each of the program's parameters, in the same order.
pub(crate) fn slots(program: &Program) -> Vec<Slot> {
    let (module, _) = program.module();
    let globals = module.global_variables.iter();
    let mut resources: Vec<_> = globals
        .filter(|(_, it)| it.binding.is_some() || it.space == AddressSpace::Immediate)
        .collect();
    resources.sort_by_key(|(_, it)| (it.binding.is_none(), it.binding));
    let slots =
        program.parameters().iter().zip(resources).map(|(parameter, (variable, global))| Slot {
            kind: match parameter.kind() {
                ParameterKind::Read => SlotKind::Read,
                ParameterKind::ReadWrite => SlotKind::ReadWrite,
                ParameterKind::Immediate if !is_shallow(module, global.ty) => SlotKind::PackedData,
                ParameterKind::Uniform if global.space != AddressSpace::Uniform => {
                    SlotKind::PackedData
                }
                _ => SlotKind::Uniform,
            },
            min_bytes: module.types[global.ty].inner.try_size(module.to_ctx()).unwrap_or(0).into(),
            array: parameter
                .array_stride()
                .map(|stride| Array { offset: parameter.size(), stride }),
            flat: None,
            variable,
            contents: Contents::of(module, global),
        });
    slots.collect()
}

/// Whether `ty` has only scalars and vectors, which have the same layout in every address space.
fn is_shallow(module: &Module, ty: Handle<Type>) -> bool {
    let is_leaf = |ty: Handle<Type>| module.types[ty].inner.vector_size_and_scalar().is_some();
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => members.iter().all(|member| is_leaf(member.ty)),
        _ => is_leaf(ty),
    }
}
