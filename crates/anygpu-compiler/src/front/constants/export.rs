//! Describing the values at module scope, for code outside the kernel.

use naga::{Scalar, ScalarKind};

use super::folder::{Folder, Meaning};
use super::names::SUFFIX;
use super::value::{Data, Fault, Value};
use crate::front::syntax::Item;
use crate::front::types::{Shape, Type};
use crate::type_table::{self, TypeTable};
use crate::types::{self, SequenceKind};
use crate::{Constant, ConstantValue};

impl Folder<'_, '_> {
    /// The constant that `item` declares. An override without a value has none, and nor has a
    /// result of `modf` or `frexp`, whose type cannot be named.
    pub(super) fn export(&self, item: &Item<'_>, layouts: &TypeTable) -> Option<Constant> {
        let name = item.name()?.text;
        let Meaning::Value(known) = self.globals.get(name)? else { return None };
        let value = sized(known.valid().ok()?);
        Some(Constant {
            name: name.to_owned(),
            is_override: known.is_from_override,
            ty: layout(&value.ty, layouts)?,
            value: describe(&value),
        })
    }
}

/// `value` with WGSL's concrete type, or with a 64-bit one if that would lose a number.
fn sized(value: &Value) -> Value {
    let mut fault = Fault::default();
    let concrete = value.concrete(&mut fault);
    match value.ty.scalar().map(|it| it.kind) {
        Some(ScalarKind::AbstractInt) if fault.0.is_some() => {
            value.convert(Scalar::I64, &mut fault)
        }
        Some(ScalarKind::AbstractFloat) if fault.0.is_some() || underflows(value) => {
            value.convert(Scalar::F64, &mut fault)
        }
        _ => concrete,
    }
}

/// Whether it holds a number that is too near zero for a normal `f32`.
fn underflows(value: &Value) -> bool {
    let is_tiny = |float: f64| float != 0.0 && float.abs() < f32::MIN_POSITIVE.into();
    match &value.data {
        Data::Parts(parts, _) => parts.iter().any(underflows),
        Data::Bits(_) | Data::Zero => value.numbers().any(|it| is_tiny(it.float())),
    }
}

fn layout(ty: &Type, layouts: &TypeTable) -> Option<types::Type> {
    let sequence =
        |kind, element, len: usize| types::Type::sequence(kind, element, Some(len as u32));
    Some(match *ty {
        Type::Numeric(scalar, shape) => {
            let scalar = types::Type::Scalar(type_table::scalar(scalar)?);
            match shape {
                Shape::Scalar => scalar,
                Shape::Vector(len) => sequence(SequenceKind::Vector, scalar, len),
                Shape::Matrix { columns, rows } => {
                    let column = sequence(SequenceKind::Vector, scalar, rows);
                    sequence(SequenceKind::Matrix, column, columns)
                }
            }
        }
        Type::Array(ref element, len) => {
            types::Type::sequence(SequenceKind::Array, layout(element, layouts)?, len)
        }
        Type::Struct(ref it) => layouts.struct_named(it.name.trim_end_matches(SUFFIX))?.clone(),
        Type::Atomic(_) | Type::Split(..) => return None,
    })
}

fn describe(value: &Value) -> ConstantValue {
    match (value.as_scalar(), &value.data) {
        (Some(number), _) => ConstantValue::Scalar(number.bits),
        (None, Data::Zero) => ConstantValue::Zero,
        (None, Data::Bits(_) | Data::Parts(..)) => {
            let parts = (0..).map_while(|index| value.part(index));
            ConstantValue::Parts(parts.map(|part| describe(&part)).collect())
        }
    }
}
