//! Writing a value as WGSL, in the one form that naga is sure to get right: a vector or a matrix
//! lists all its scalars, and each is a literal.

use std::fmt::{self, Display, Formatter};

use naga::Scalar;

use super::value::{Data, Value};
use crate::eval::Number;
use crate::front::long_arrays::MAX_PIECE;
use crate::front::types::{SCALARS, Shape, Type};
use crate::front::{helpers, split};

/// Whether a value that is printed, or a helper, may use the predeclared `name`.
pub(super) fn uses(name: &str) -> bool {
    matches!(name, "array" | "atomic" | "bitcast" | "frexp" | "modf")
        || helpers::uses(name)
        || matches!(Shape::from_prefix(name), Some((_, "")))
        || SCALARS.iter().any(|it| it.1 == name)
}

impl Value {
    /// Whether naga accepts its printed form as a constant. If not, it is computed at run time.
    pub(super) fn prints_as_constant(&self) -> bool {
        match &self.data {
            Data::Bits(_) => self.operand().is_some() && self.is_finite(),
            Data::Parts(parts, _) => !self.is_long() && parts.iter().all(Self::prints_as_constant),
            Data::Zero => true,
        }
    }

    /// Whether it is an array with more elements than naga takes in a constructor.
    pub(super) fn is_long(&self) -> bool {
        matches!((&self.ty, &self.data), (Type::Array(..), Data::Parts(it, _)) if it.len() > MAX_PIECE)
    }

    /// Whether it is or holds a [long](Self::is_long) array.
    pub(super) fn has_long(&self) -> bool {
        self.is_long() || matches!(&self.data, Data::Parts(it, _) if it.iter().any(Self::has_long))
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.ty, &self.data) {
            (&Type::Split(split, scalar, shape), Data::Bits(bits)) => {
                let function = split::function(split, scalar, shape);
                write!(f, "{function}({})", Self::numeric(scalar, shape, bits.clone()))
            }
            (Type::Numeric(_, shape), _) => call(f, shape, self.numbers().map(Printed)),
            (Type::Struct(it), Data::Parts(parts, _)) => call(f, &it.name, parts.iter()),
            (_, Data::Parts(parts, _)) => call(f, "array", parts.iter()),
            (ty, _) => write!(f, "{ty}()"),
        }
    }
}

fn call(
    f: &mut Formatter<'_>,
    name: impl Display,
    arguments: impl Iterator<Item = impl Display>,
) -> fmt::Result {
    write!(f, "{name}(")?;
    for (index, argument) in arguments.enumerate() {
        write!(f, "{}{argument}", if index == 0 { "" } else { "," })?;
    }
    f.write_str(")")
}

struct Printed(Number);

impl Display for Printed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let number @ Number { scalar, bits } = self.0;
        let suffix = SCALARS.iter().find(|it| it.0 == scalar).map_or("", |it| it.2);
        if scalar == Scalar::BOOL {
            return write!(f, "{}", bits != 0);
        }
        if matches!(scalar, Scalar::I16 | Scalar::U16) {
            // These have no literals.
            return write!(f, "{}({})", Type::Numeric(scalar, Shape::Scalar), number.integer());
        }
        if !number.is_float() {
            // The lowest integer is not the negation of any literal, and naga cannot subtract `i64`s.
            return match number.integer() {
                lowest @ ..0 if bits == 1 << (number.width() - 1) => {
                    write!(f, "~{}{suffix}", !lowest)
                }
                exact => write!(f, "{exact}{suffix}"),
            };
        }
        let single = number.convert(Scalar::F32);
        match scalar {
            _ if number.float().is_finite() => write!(f, "{:e}{suffix}", number.float()),
            Scalar::F16 => write!(f, "bitcast<vec2<f16>>({bits}u).x"),
            Scalar::F32 => write!(f, "bitcast<f32>({bits}u)"),
            // The kernel need not have 64-bit integers.
            _ if single.convert(scalar).bits == bits => write!(f, "f64({})", Self(single)),
            _ => write!(f, "bitcast<f64>({bits}lu)"),
        }
    }
}
