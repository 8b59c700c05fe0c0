//! WGSL's types, as far as constants, alignment and respellings need them. Abstract ones are among them.

use std::fmt;
use std::rc::Rc;

use naga::{BinaryOperator, Scalar, ScalarKind};

use super::helpers;

/// The concrete scalar types, each with its name and the suffix of its literals.
pub(super) const SCALARS: [(Scalar, &str, &str); 10] = [
    (Scalar::BOOL, "bool", ""),
    (Scalar::I32, "i32", "i"),
    (Scalar::U32, "u32", "u"),
    (Scalar::F32, "f32", "f"),
    (Scalar::F16, "f16", "h"),
    (Scalar::I64, "i64", "li"),
    (Scalar::U64, "u64", "lu"),
    (Scalar::F64, "f64", "lf"),
    (Scalar::I16, "i16", ""),
    (Scalar::U16, "u16", ""),
];

#[derive(Clone)]
pub(super) enum Type {
    Numeric(Scalar, Shape),
    Atomic(Scalar),
    /// A runtime-sized array has no length.
    Array(Rc<Type>, Option<u32>),
    Struct(Rc<Struct>),
    /// What `modf` or `frexp` gives for an operand of this scalar type and shape.
    Split(Split, Scalar, Shape),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    Vector(usize),
    Matrix { columns: usize, rows: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Split {
    Modf,
    Frexp,
}

pub(super) struct Struct {
    pub(super) name: String,
    pub(super) members: Vec<(String, Type)>,
    pub(super) alignment: Alignment,
    depth: usize,
    is_constructible: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Alignment {
    /// The alignment that the scalars inside need, which is the only one that naga computes.
    pub(super) natural: u32,
    /// The alignment when the `@align` attributes inside are counted too.
    pub(super) required: u32,
}

impl Struct {
    /// `asked` is the greatest `@align` of its members.
    pub(super) fn new(name: String, members: Vec<(String, Type)>, asked: u32) -> Self {
        let types = || members.iter().map(|(_, ty)| ty);
        let widen = |all: Alignment, it: Alignment| Alignment {
            natural: all.natural.max(it.natural),
            required: all.required.max(it.required),
        };
        let alignment = Alignment { natural: 1, required: asked };
        Self {
            name,
            alignment: types().map(Type::alignment).fold(alignment, widen),
            depth: 1 + types().map(Type::depth).max().unwrap_or(0),
            is_constructible: types().all(Type::is_constructible),
            members,
        }
    }
}

impl Shape {
    /// Splits a name such as `vec3f` or `mat2x4` into its shape and the rest.
    pub(super) fn from_prefix(name: &str) -> Option<(Self, &str)> {
        let size = |digit: u8| usize::from(digit - b'0');
        match *name.as_bytes() {
            [b'v', b'e', b'c', len @ b'2'..=b'4', ..] => {
                Some((Self::Vector(size(len)), &name[4..]))
            }
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', ..] => {
                Some((Self::Matrix { columns: size(columns), rows: size(rows) }, &name[6..]))
            }
            _ => None,
        }
    }

    /// How many scalars it has.
    pub(super) fn len(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vector(len) => len,
            Self::Matrix { columns, rows } => columns * rows,
        }
    }

    /// A scalar, or a vector of `len` components.
    pub(super) fn with_len(len: usize) -> Self {
        if len == 1 { Self::Scalar } else { Self::Vector(len) }
    }

    pub(super) fn is_matrix(self) -> bool {
        matches!(self, Self::Matrix { .. })
    }
}

impl Type {
    /// The type of the scalars in it, unless it is or holds a declared struct.
    pub(super) fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Numeric(scalar, _) | Self::Split(_, scalar, _) => Some(*scalar),
            Self::Array(element, _) => element.scalar(),
            Self::Atomic(_) | Self::Struct(_) => None,
        }
    }

    /// This type with its [scalar](Self::scalar) replaced.
    pub(super) fn with_scalar(&self, scalar: Scalar) -> Self {
        match self {
            Self::Numeric(_, shape) => Self::Numeric(scalar, *shape),
            Self::Split(split, _, shape) => Self::Split(*split, scalar, *shape),
            Self::Array(element, len) => Self::Array(Rc::new(element.with_scalar(scalar)), *len),
            Self::Atomic(_) | Self::Struct(_) => self.clone(),
        }
    }

    /// The type that an abstract value gets when its context asks for no other.
    pub(super) fn concrete(&self) -> Self {
        match self.scalar() {
            Some(Scalar::ABSTRACT_INT) => self.with_scalar(Scalar::I32),
            Some(Scalar::ABSTRACT_FLOAT) => self.with_scalar(Scalar::F32),
            _ => self.clone(),
        }
    }

    /// Whether WGSL converts a value of this type to `target` implicitly.
    pub(super) fn converts_to(&self, target: &Self) -> bool {
        match (self.scalar(), target.scalar()) {
            (Some(from), Some(to)) => converts(from, to) && self.with_scalar(to) == *target,
            _ => self == target,
        }
    }

    pub(super) fn is_constructible(&self) -> bool {
        match self {
            Self::Numeric(..) | Self::Split(..) => true,
            Self::Atomic(_) => false,
            Self::Array(element, len) => len.is_some() && element.is_constructible(),
            Self::Struct(it) => it.is_constructible,
        }
    }

    /// How many arrays and structs are nested in it.
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Array(element, _) => 1 + element.depth(),
            Self::Struct(it) => it.depth,
            _ => 0,
        }
    }

    /// About how many words it takes to write it out. A long name counts as several.
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Array(element, _) => 1 + element.size(),
            Self::Struct(it) => 1 + it.name.len() as u64 / 32,
            _ => 1,
        }
    }

    pub(super) fn alignment(&self) -> Alignment {
        let (scalar, len) = match *self {
            Self::Array(ref element, _) => return element.alignment(),
            Self::Struct(ref it) => return it.alignment,
            Self::Numeric(scalar, Shape::Vector(len) | Shape::Matrix { rows: len, .. }) => {
                (scalar, len)
            }
            Self::Numeric(scalar, _) | Self::Atomic(scalar) | Self::Split(_, scalar, _) => {
                (scalar, 1)
            }
        };
        let natural = u32::from(scalar.width) * len.next_power_of_two() as u32;
        Alignment { natural, required: natural }
    }
}

/// The shape that an arithmetic operator gives, if it takes these.
pub(super) fn arithmetic_shape(op: BinaryOperator, left: Shape, right: Shape) -> Option<Shape> {
    use BinaryOperator::{Add, Multiply, Subtract};
    use Shape::{Matrix, Scalar, Vector};
    match (op, left, right) {
        (Multiply, Matrix { columns: terms, rows }, Matrix { columns, rows: others }) => {
            (terms == others).then_some(Matrix { columns, rows })
        }
        (Multiply, Matrix { columns: terms, rows: len }, Vector(others))
        | (Multiply, Vector(others), Matrix { columns: len, rows: terms }) => {
            (terms == others).then_some(Vector(len))
        }
        (Multiply, Scalar, shape)
        | (Multiply, shape, Scalar)
        | (_, Scalar, shape @ Vector(_))
        | (_, shape @ Vector(_), Scalar) => Some(shape),
        (Add | Subtract, Matrix { .. }, _) | (_, Scalar | Vector(_), _) => {
            (left == right).then_some(left)
        }
        _ => None,
    }
}

/// Whether WGSL converts one scalar type to the other implicitly.
pub(super) fn converts(from: Scalar, to: Scalar) -> bool {
    match from.kind {
        ScalarKind::AbstractInt => to != Scalar::BOOL,
        ScalarKind::AbstractFloat => is_float(to),
        _ => from == to,
    }
}

/// The one of `scalars` that they all convert to.
pub(super) fn common(scalars: impl IntoIterator<Item = Scalar>) -> Option<Scalar> {
    let mut scalars = scalars.into_iter();
    let first = scalars.next()?;
    scalars
        .try_fold(first, |a, b| if converts(a, b) { Some(b) } else { converts(b, a).then_some(a) })
}

/// The components that `name` picks from a vector, if it is a swizzle.
pub(super) fn swizzle(name: &str) -> Option<Vec<usize>> {
    let pick = |letters: &str| name.chars().map(|it| letters.find(it)).collect::<Option<Vec<_>>>();
    pick("xyzw").or_else(|| pick("rgba")).filter(|picked| picked.len() <= 4)
}

pub(super) fn is_float(scalar: Scalar) -> bool {
    matches!(scalar.kind, ScalarKind::Float | ScalarKind::AbstractFloat)
}

pub(super) fn is_integer(scalar: Scalar) -> bool {
    matches!(scalar.kind, ScalarKind::Sint | ScalarKind::Uint | ScalarKind::AbstractInt)
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numeric(a, a_shape), Self::Numeric(b, b_shape)) => (a, a_shape) == (b, b_shape),
            (Self::Atomic(a), Self::Atomic(b)) => a == b,
            (Self::Array(a, a_len), Self::Array(b, b_len)) => (a, a_len) == (b, b_len),
            (Self::Struct(a), Self::Struct(b)) => Rc::ptr_eq(a, b),
            (Self::Split(f, a, a_shape), Self::Split(g, b, b_shape)) => {
                (f, a, a_shape) == (g, b, b_shape)
            }
            _ => false,
        }
    }
}

/// The name of a vector or a matrix without its scalar type. A scalar has none.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar => Ok(()),
            Self::Vector(len) => write!(f, "vec{len}"),
            Self::Matrix { columns, rows } => write!(f, "mat{columns}x{rows}"),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Modf { "modf" } else { "frexp" })
    }
}

/// As WGSL spells it, where it can.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |scalar: Scalar| match SCALARS.iter().find(|it| it.0 == scalar) {
            Some((_, name, _)) => name,
            None if is_float(scalar) => "AbstractFloat",
            None => "AbstractInt",
        };
        match *self {
            Self::Numeric(scalar, Shape::Scalar) => f.write_str(name(scalar)),
            Self::Numeric(scalar, shape) => write!(f, "{shape}<{}>", name(scalar)),
            Self::Atomic(scalar) => write!(f, "atomic<{}>", name(scalar)),
            Self::Array(ref element, Some(len)) => write!(f, "array<{element}, {len}>"),
            Self::Array(ref element, None) => write!(f, "array<{element}>"),
            Self::Struct(ref it) => f.write_str(&it.name),
            Self::Split(split, scalar, shape) => {
                write!(f, "{split}_result_{shape}{}{}", name(scalar), helpers::SUFFIX)
            }
        }
    }
}
