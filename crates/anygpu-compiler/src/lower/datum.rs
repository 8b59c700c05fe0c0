//! WGSL values, taken apart into the IR's scalars.

use std::rc::Rc;

use crate::ir::{self, Address, Value};
use crate::types::{Scalar, Type};

/// What a WGSL expression evaluates to. Cloning is cheap.
#[derive(Clone)]
pub(super) enum Datum {
    Scalar(Value),
    /// The members, elements or columns of a composite.
    Parts(Rc<[Datum]>),
    Pointer(Rc<Place>),
}

/// What a pointer points at.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) address: Address,
    pub(super) ty: Type,
}

impl Datum {
    /// A value of type `ty`, made of the next of `scalars`, if there are enough.
    pub(super) fn assemble(ty: &Type, scalars: &mut impl Iterator<Item = Value>) -> Option<Self> {
        match ty {
            Type::Scalar(_) => scalars.next().map(Self::Scalar),
            _ => {
                let parts = ty.parts().map(|(_, part)| Self::assemble(part, scalars));
                parts.collect::<Option<_>>().map(Self::Parts)
            }
        }
    }

    /// Its scalars, in memory order.
    pub(super) fn scalars(&self) -> Vec<Value> {
        let mut scalars = Vec::new();
        self.flatten_into(&mut scalars);
        scalars
    }

    fn flatten_into(&self, scalars: &mut Vec<Value>) {
        match self {
            Self::Scalar(value) => scalars.push(*value),
            Self::Parts(parts) => parts.iter().for_each(|part| part.flatten_into(scalars)),
            Self::Pointer(_) => {}
        }
    }

    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Parts(parts) => parts,
            _ => &[],
        }
    }

    pub(super) fn pointer(address: Address, ty: &Type) -> Self {
        Self::Pointer(Rc::new(Place { address, ty: ty.clone() }))
    }
}

pub(super) fn ir_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Bool => ir::Type::Bool,
        Scalar::I8 | Scalar::U8 | Scalar::I32 | Scalar::U32 => ir::Type::I32,
        Scalar::I64 | Scalar::U64 => ir::Type::I64,
        Scalar::I16 | Scalar::U16 | Scalar::F16 => ir::Type::F16,
        Scalar::F32 => ir::Type::F32,
        Scalar::F64 => ir::Type::F64,
    }
}
