//! The values that a module declares, for code outside it.

use crate::types::Type;

/// A `const` or an `override` at module scope.
#[derive(Clone, Debug)]
pub struct Constant {
    /// Its name in the source.
    pub name: String,
    /// Whether it is an `override`.
    pub is_override: bool,
    /// An abstract type becomes 32 bits wide as in WGSL, or 64 if the value does not fit that.
    pub ty: Type,
    /// Its value.
    pub value: ConstantValue,
}

/// The value of a [`Constant`], or of a part of one.
#[derive(Clone, Debug)]
pub enum ConstantValue {
    /// The bits of a scalar, extended with zeros.
    Scalar(u64),
    /// One for each of the type's [parts](Type::parts).
    Parts(Vec<Self>),
    /// Zeros throughout, which may be far too many to list.
    Zero,
}
