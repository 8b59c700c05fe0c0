//! Loads and stores of any type in a flat binding.

use anygpu_compiler::build::{Builder, Value};
use naga::proc::Alignment;
use naga::{ArraySize, BinaryOperator, Expression, Handle, Scalar, Type, TypeInner};

use super::memory::{FlatMemory, with};

impl FlatMemory {
    pub(crate) fn load(self, new: &mut Builder<'_>, address: Value, ty: Handle<Type>) -> Value {
        let components: Vec<_> = match Shape::of(new, ty) {
            Shape::Composite(parts) => (parts.into_iter())
                .map(|(offset, part)| {
                    let address = with(new, address, BinaryOperator::Add, offset);
                    self.load(new, address, part)
                })
                .collect(),
            Shape::Scalars(scalar, count) => {
                let scalars = self.load_scalars(new, address, scalar, count);
                if let [only] = scalars[..] {
                    return only;
                }
                scalars
            }
        };
        new.emit(Expression::Compose { ty, components })
    }

    pub(crate) fn store(
        self,
        new: &mut Builder<'_>,
        address: Value,
        value: Value,
        ty: Handle<Type>,
    ) {
        match Shape::of(new, ty) {
            Shape::Composite(parts) => {
                for (index, (offset, part)) in (0..).zip(parts) {
                    let address = with(new, address, BinaryOperator::Add, offset);
                    let value = new.member(value, index);
                    self.store(new, address, value, part);
                }
            }
            Shape::Scalars(scalar, 1) => self.store_scalars(new, address, scalar, &[value]),
            Shape::Scalars(scalar, count) => {
                let scalars: Vec<_> = (0..count).map(|index| new.member(value, index)).collect();
                self.store_scalars(new, address, scalar, &scalars);
            }
        }
    }
}

/// What a value is made of.
enum Shape {
    /// A scalar or a vector, with its number of components.
    Scalars(Scalar, u32),
    /// Its members, elements or columns, each with its offset.
    Composite(Vec<(u32, Handle<Type>)>),
}

impl Shape {
    fn of(new: &mut Builder<'_>, ty: Handle<Type>) -> Self {
        let inner = new.module.types[ty].inner.clone();
        let parts = match inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                return Self::Scalars(scalar, 1);
            }
            TypeInner::Vector { size, scalar } => return Self::Scalars(scalar, size as u32),
            TypeInner::Matrix { columns, rows, scalar } => {
                vec![new.unnamed_type(scalar.to_inner_vector(rows)); columns as usize]
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                vec![base; len.get() as usize]
            }
            TypeInner::Struct { ref members, .. } => members.iter().map(|it| it.ty).collect(),
            // Nothing else in a buffer can be loaded or stored.
            _ => Vec::new(),
        };
        let offsets = (0..).map_while(|index| part_offset(&inner, index));
        Self::Composite(offsets.zip(parts).collect())
    }
}

/// Where a member, element, column or component is in a `whole`, in bytes.
pub(crate) fn part_offset(whole: &TypeInner, index: u32) -> Option<u32> {
    match whole {
        TypeInner::Struct { members, .. } => Some(members.get(index as usize)?.offset),
        _ => stride_of(whole)?.checked_mul(index),
    }
}

/// The bytes from one element, column or component of a `whole` to the next.
pub(crate) fn stride_of(whole: &TypeInner) -> Option<u32> {
    match *whole {
        TypeInner::Array { stride, .. } => Some(stride),
        TypeInner::Matrix { rows, scalar, .. } => {
            Some(Alignment::from(rows) * u32::from(scalar.width))
        }
        TypeInner::Vector { scalar, .. } => Some(scalar.width.into()),
        _ => None,
    }
}
