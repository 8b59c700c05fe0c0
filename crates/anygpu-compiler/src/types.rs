//! WGSL types with their memory layout, free of naga's arenas.

use std::{alloc::Layout, fmt, sync::Arc};

/// A scalar type. An atomic is described as its scalar.
///
/// WGSL lacks the 8-bit integers, so only a type that describes Rust's has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named as in WGSL")]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F16,
    I64,
    U64,
    F64,
}

impl Scalar {
    /// Its size, and its alignment, in bytes.
    pub const fn size(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F64 => "f64",
        })
    }
}

/// A type that can be stored in memory. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A scalar or an atomic.
    Scalar(Scalar),
    /// A vector, a matrix or an array.
    Sequence(Arc<Sequence>),
    /// A struct.
    Struct(Arc<Struct>),
}

/// Evenly spaced elements of one type.
#[derive(Debug, PartialEq, Eq)]
pub struct Sequence {
    /// What WGSL calls it.
    pub kind: SequenceKind,
    /// A matrix's element is its column.
    pub element: Type,
    /// `None` for a runtime-sized array.
    pub len: Option<u32>,
    /// Bytes from one element to the next.
    pub stride: u64,
}

/// The WGSL name of a [`Sequence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "named as in WGSL")]
pub enum SequenceKind {
    Vector,
    Matrix,
    Array,
}

/// A struct's members, in order.
#[derive(Debug, PartialEq, Eq)]
pub struct Struct {
    /// Its name in the source.
    pub name: String,
    /// Its members. WGSL requires at least one.
    pub members: Vec<Member>,
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) scalar_count: u64,
}

/// One member of a [`Struct`].
#[derive(Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name in the source.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
}

impl Member {
    /// Whether its name, such as `_pad`, says that it only fills a gap.
    pub fn is_padding(&self) -> bool {
        self.name.starts_with('_')
    }
}

impl Type {
    pub(crate) fn sequence(kind: SequenceKind, element: Self, len: Option<u32>) -> Self {
        let stride = element.stride();
        Self::Sequence(Arc::new(Sequence { kind, element, len, stride }))
    }

    /// Describes a Rust type as a struct, given the offset of each of its scalars in memory order.
    pub fn of_scalars(
        name: &str,
        layout: Layout,
        scalars: impl Iterator<Item = (u64, Scalar)>,
    ) -> Self {
        let member = |(offset, scalar)| Member {
            name: format!("byte {offset}"),
            offset,
            ty: Self::Scalar(scalar),
        };
        let members: Vec<_> = scalars.map(member).collect();
        let (name, scalar_count) = (name.to_owned(), members.len() as u64);
        let (size, alignment) = (layout.size() as u64, layout.align() as u64);
        Self::Struct(Arc::new(Struct { name, members, size, alignment, scalar_count }))
    }

    /// A runtime-sized array of it.
    pub fn into_array(self) -> Self {
        Self::sequence(SequenceKind::Array, self, None)
    }

    /// Its size in bytes. A type that ends in a runtime-sized array is measured up to that array.
    pub fn size(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Sequence(all) => all.stride.saturating_mul(all.len.unwrap_or(0).into()),
            Self::Struct(record) => record.size,
        }
    }

    /// Its alignment in bytes, leaving `@align` attributes aside.
    pub fn alignment(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Sequence(all) if all.kind == SequenceKind::Vector => {
                self.size().next_power_of_two()
            }
            Self::Sequence(all) => all.element.alignment(),
            Self::Struct(record) => record.alignment,
        }
    }

    /// Bytes from one to the next in an array of this type.
    pub fn stride(&self) -> u64 {
        self.size().checked_next_multiple_of(self.alignment()).unwrap_or(u64::MAX)
    }

    /// How many scalars it holds, outside any runtime-sized array.
    pub fn scalar_count(&self) -> u64 {
        match self {
            Self::Scalar(_) => 1,
            Self::Sequence(all) => {
                all.element.scalar_count().saturating_mul(all.len.unwrap_or(0).into())
            }
            Self::Struct(record) => record.scalar_count,
        }
    }

    /// The runtime-sized array that it is, or ends in. That array starts at [`Self::size`].
    pub fn tail(&self) -> Option<&Sequence> {
        match self {
            Self::Scalar(_) => None,
            Self::Sequence(all) => all.len.is_none().then_some(all),
            Self::Struct(record) => record.members.last()?.ty.tail(),
        }
    }

    /// The offset and type of each member or element, outside any runtime-sized array.
    pub fn parts(&self) -> impl Iterator<Item = (u64, &Self)> {
        (0..).map_while(|index| self.part(index))
    }

    /// The offset and type of one member or element.
    pub fn part(&self, index: u32) -> Option<(u64, &Self)> {
        match self {
            Self::Scalar(_) => None,
            Self::Sequence(all) => {
                (index < all.len?).then(|| (all.stride * u64::from(index), &all.element))
            }
            Self::Struct(record) => {
                record.members.get(index as usize).map(|member| (member.offset, &member.ty))
            }
        }
    }

    /// The offset and type of every scalar outside any runtime-sized array, in memory order.
    pub fn scalars(&self) -> Box<dyn Iterator<Item = (u64, Scalar)> + '_> {
        self.leaves(true)
    }

    /// As [`Self::scalars`], without the members that are [padding](Member::is_padding).
    pub fn meaningful_scalars(&self) -> Box<dyn Iterator<Item = (u64, Scalar)> + '_> {
        self.leaves(false)
    }

    fn leaves(&self, with_padding: bool) -> Box<dyn Iterator<Item = (u64, Scalar)> + '_> {
        let members = match self {
            Self::Scalar(scalar) => return Box::new(std::iter::once((0, *scalar))),
            Self::Sequence(_) => &[][..],
            Self::Struct(record) => &record.members,
        };
        let is_kept =
            move |index: usize| with_padding || !members.get(index).is_some_and(Member::is_padding);
        let parts = self.parts().enumerate().filter(move |&(index, _)| is_kept(index));
        Box::new(parts.flat_map(move |(_, (start, part))| {
            part.leaves(with_padding).map(move |(offset, scalar)| (start + offset, scalar))
        }))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = match self {
            Self::Scalar(scalar) => return scalar.fmt(f),
            Self::Struct(record) => return f.write_str(&record.name),
            Self::Sequence(all) => all,
        };
        match (all.kind, all.len, &all.element) {
            (_, None, element) => write!(f, "array<{element}>"),
            (SequenceKind::Vector, Some(len), element) => write!(f, "vec{len}<{element}>"),
            (SequenceKind::Matrix, Some(len), Self::Sequence(column)) => {
                write!(f, "mat{len}x{}<{}>", all.element.scalar_count(), column.element)
            }
            (_, Some(len), element) => write!(f, "array<{element}, {len}>"),
        }
    }
}
