//! What the user chooses when building a kernel.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::num::ParseFloatError;
use std::str::FromStr;
use std::{fmt, mem};

/// The name of the kernel's own package, in the paths of [`Options::modules`].
pub const OWN_PACKAGE: &str = "package";

/// Which entry point of a module to compile, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// What errors call the source, such as its file name.
    pub label: Option<String>,
    /// Needed where the module has several compute entry points.
    pub entry_point: Option<String>,
    /// Values of overrides, by name, path or `@id`, and of the flags that `@if` tests.
    pub overrides: BTreeMap<String, OverrideValue>,
    /// The types that replace aliases, and the functions that replace functions. Both sides are
    /// written as they would be in the kernel's own file.
    pub substitutions: BTreeMap<String, String>,
    /// What the kernel may import, by paths such as `package::grid`.
    pub modules: BTreeMap<String, ModuleSource>,
    /// Whether the kernel is trusted to keep its indices in bounds, and to write workgroup memory
    /// before it reads it.
    pub unchecked: bool,
    /// Whether floats keep only to WGSL's own tolerances, and not to what Rust would give.
    pub fast_math: bool,
}

impl Options {
    pub(crate) fn label(&self) -> &str {
        self.label.as_deref().unwrap_or("wgsl")
    }
}

/// A module that a kernel may import.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModuleSource {
    /// What errors call it, such as its file name.
    pub label: String,
    /// Its WESL.
    pub text: Cow<'static, str>,
}

/// A value for a WGSL `override`. It converts from `bool` and from every integer and float type.
///
/// The variant need not match the override's type. An integer or `bool` override takes any value
/// that it holds exactly, where `false` and `true` are 0 and 1. A float override takes the nearest
/// value, which must be finite. Floats are compared and hashed by their bits.
#[derive(Clone, Copy, Debug)]
pub enum OverrideValue {
    /// `true` or `false`.
    Bool(bool),
    /// An integer of any width.
    Integer(i128),
    /// A float of any width.
    Float(f64),
}

impl OverrideValue {
    fn key(&self) -> (mem::Discriminant<Self>, i128) {
        let bits = match *self {
            Self::Bool(truth) => truth.into(),
            Self::Integer(integer) => integer,
            Self::Float(float) => float.to_bits().into(),
        };
        (mem::discriminant(self), bits)
    }
}

impl PartialEq for OverrideValue {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for OverrideValue {}

impl Hash for OverrideValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

macro_rules! convert {
    ($($ty:ty),+ => |$value:ident| $converted:expr) => {$(
        impl From<$ty> for OverrideValue {
            fn from($value: $ty) -> Self {
                $converted
            }
        }
    )+};
}

convert!(bool => |value| Self::Bool(value));
convert!(i8, i16, i32, i64, u8, u16, u32, u64 => |value| Self::Integer(value.into()));
convert!(i128 => |value| Self::Integer(value));
convert!(isize, usize => |value| Self::Integer(value as i128));
// Past `i128::MAX`, only a float override could hold it anyway.
convert!(u128 => |value| value.try_into().map_or(Self::Float(value as f64), Self::Integer));
convert!(half::f16, f32 => |value| Self::Float(value.into()));
convert!(f64 => |value| Self::Float(value));

/// Reads `true`, `false` or a decimal number.
impl FromStr for OverrideValue {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.parse(), text.parse()) {
            (Ok(truth), _) => Ok(Self::Bool(truth)),
            // Only a float keeps the sign of `-0`.
            (_, Ok(integer)) if text != "-0" => Ok(Self::Integer(integer)),
            _ => text.parse().map(Self::Float),
        }
    }
}

impl fmt::Display for OverrideValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            // `Debug` writes a huge float with an exponent, and not in hundreds of digits.
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}
