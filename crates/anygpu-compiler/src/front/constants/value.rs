//! Values that are known before a kernel runs.

use std::rc::Rc;

use naga::{Literal, Scalar};
use smallvec::{SmallVec, smallvec};

use crate::eval::{self, Number};
use crate::front::types::{Shape, Type, is_float, is_integer};

/// The bits of a scalar, a vector or a matrix, column by column.
pub(super) type Bits = SmallVec<[u64; 4]>;

/// A constant with its type. Cloning is cheap.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) ty: Type,
    pub(super) data: Data,
}

#[derive(Clone)]
pub(super) enum Data {
    /// A scalar, a vector or a matrix. The result of `modf` or `frexp` keeps the bits of its
    /// operand, and its members are computed on access.
    Bits(Bits),
    /// The elements of an array or the members of a struct, and their total [size](Value::size).
    Parts(Rc<[Value]>, u64),
    /// An array or a struct of zeros, which may be far too large to list.
    Zero,
}

/// Why an operation has no valid result, as for a division by zero.
///
/// The operation still gives a value of the right type. That lets `&&` skip the fault, and lets an
/// override have a default that would fail but is not needed.
#[derive(Default)]
pub(super) struct Fault(pub(super) Option<String>);

impl Fault {
    pub(super) fn when(&mut self, applies: bool, message: impl FnOnce() -> String) {
        if applies && self.0.is_none() {
            self.0 = Some(message());
        }
    }
}

impl Value {
    pub(super) fn numeric(scalar: Scalar, shape: Shape, bits: Bits) -> Self {
        Self { ty: Type::Numeric(scalar, shape), data: Data::Bits(bits) }
    }

    /// A value whose scalars `compute` fills in.
    pub(super) fn computed(scalar: Scalar, shape: Shape, compute: impl FnOnce(&mut [u64])) -> Self {
        let mut bits = smallvec![0; shape.len()];
        compute(&mut bits);
        Self::numeric(scalar, shape, bits)
    }

    pub(super) fn composite(ty: Type, parts: Rc<[Self]>) -> Self {
        let size = parts.iter().map(Self::size).fold(ty.size(), u64::saturating_add);
        Self { ty, data: Data::Parts(parts, size) }
    }

    pub(super) fn zero(ty: &Type) -> Self {
        let data = match ty {
            Type::Numeric(_, shape) => Data::Bits(smallvec![0; shape.len()]),
            _ => Data::Zero,
        };
        Self { ty: ty.clone(), data }
    }

    /// About how many words it takes to write it out.
    pub(super) fn size(&self) -> u64 {
        if let Data::Parts(_, size) = self.data { size } else { self.ty.size() }
    }

    /// Whether it is or holds an array or a struct of zeros.
    pub(super) fn has_zeros(&self) -> bool {
        match &self.data {
            Data::Bits(_) => false,
            Data::Parts(parts, _) => parts.iter().any(Self::has_zeros),
            Data::Zero => true,
        }
    }

    /// A scalar, a vector or a matrix as the evaluator takes it, with its shape.
    pub(super) fn operand(&self) -> Option<(eval::Value<'_>, Shape)> {
        let (&Type::Numeric(scalar, shape), Data::Bits(bits)) = (&self.ty, &self.data) else {
            return None;
        };
        let columns = if let Shape::Matrix { columns, .. } = shape { Some(columns) } else { None };
        Some((eval::Value { scalar, bits, columns }, shape))
    }

    /// The components of a scalar, a vector or a matrix.
    pub(super) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.operand().into_iter().flat_map(|(operand, _)| operand.numbers())
    }

    pub(super) fn as_scalar(&self) -> Option<Number> {
        self.operand().filter(|(_, shape)| *shape == Shape::Scalar).map(|(it, _)| it.at(0))
    }

    pub(super) fn as_integer(&self) -> Option<i128> {
        self.as_scalar().filter(|it| is_integer(it.scalar)).map(Number::integer)
    }

    pub(super) fn is_finite(&self) -> bool {
        self.numbers().all(|it| !it.is_float() || it.float().is_finite())
    }

    /// The element, column or member at `index`, which is in range.
    pub(super) fn part(&self, index: usize) -> Option<Self> {
        Some(match (&self.ty, &self.data) {
            (_, Data::Parts(parts, _)) => parts.get(index)?.clone(),
            (Type::Array(element, _), Data::Zero) => Self::zero(element),
            (Type::Struct(it), Data::Zero) => Self::zero(&it.members.get(index)?.1),
            (&Type::Numeric(scalar, Shape::Vector(_)), Data::Bits(bits)) => {
                Number { scalar, bits: *bits.get(index)? }.into()
            }
            (&Type::Numeric(scalar, Shape::Matrix { rows, .. }), Data::Bits(bits)) => {
                Self::numeric(scalar, Shape::Vector(rows), bits.chunks(rows).nth(index)?.into())
            }
            _ => return None,
        })
    }

    /// This value as a `target`, if WGSL converts it implicitly.
    pub(super) fn coerce(&self, target: &Type, fault: &mut Fault) -> Option<Self> {
        let converted = |to| self.convert(to, fault);
        self.ty.converts_to(target).then(|| target.scalar().map_or_else(|| self.clone(), converted))
    }

    pub(super) fn concrete(&self, fault: &mut Fault) -> Self {
        self.coerce(&self.ty.concrete(), fault).unwrap_or_else(|| self.clone())
    }

    /// This value with each scalar converted, as by a constructor.
    pub(super) fn convert(&self, to: Scalar, fault: &mut Fault) -> Self {
        let Some(from) = self.ty.scalar().filter(|&from| from != to) else { return self.clone() };
        let data = match &self.data {
            Data::Bits(bits) => {
                let numbers = bits.iter().map(|&bits| Number { scalar: from, bits });
                Data::Bits(numbers.map(|number| convert(number, to, fault).bits).collect())
            }
            Data::Parts(parts, size) => {
                Data::Parts(parts.iter().map(|part| part.convert(to, fault)).collect(), *size)
            }
            Data::Zero => Data::Zero,
        };
        Self { ty: self.ty.with_scalar(to), data }
    }
}

fn convert(number: Number, to: Scalar, fault: &mut Fault) -> Number {
    let converted = number.convert(to);
    let is_lost = match number.scalar {
        from if is_float(to) => {
            !converted.float().is_finite() && (!is_float(from) || number.float().is_finite())
        }
        Scalar::ABSTRACT_INT => is_integer(to) && converted.integer() != number.integer(),
        _ => false,
    };
    fault.when(is_lost, || {
        let shown = match number.is_float() {
            true => format!("{:e}", number.float()),
            false => number.integer().to_string(),
        };
        format!("`{}` cannot hold {shown}", Type::Numeric(to, Shape::Scalar))
    });
    converted
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::numeric(number.scalar, Shape::Scalar, smallvec![number.bits])
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Number::literal(Literal::Bool(truth)).into()
    }
}
