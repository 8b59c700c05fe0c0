//! Where the scalars of a Rust type are.

use anygpu_compiler::types::Scalar;

/// The bytes of a `u32`, which smaller scalars are packed into.
pub(super) const WORD: u64 = 4;

/// The scalars of a Rust type, as a tree.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub(super) size: u64,
    pub(super) node: Node,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Node {
    Scalar(Scalar),
    Array { element: &'static Shape, len: u64 },
    Struct { name: &'static str, fields: &'static [Field] },
}

/// A field of a struct, other than padding.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(super) name: &'static str,
    pub(super) offset: u64,
    pub(super) shape: Shape,
}

impl Field {
    /// A tuple struct's fields are named by their numbers.
    pub const fn new(name: &'static str, offset: usize, shape: Shape) -> Self {
        Self { name, offset: offset as u64, shape }
    }

    pub(super) fn end(&self) -> u64 {
        self.offset + self.shape.size
    }
}

impl Shape {
    pub(super) const fn of_scalar(scalar: Scalar) -> Self {
        Self { size: scalar.size(), node: Node::Scalar(scalar) }
    }

    pub(super) const fn of_array(element: &'static Self, len: usize) -> Self {
        let len = len as u64;
        Self { size: element.size * len, node: Node::Array { element, len } }
    }

    /// The shape of a struct. Its fields are in memory order, as `Pod` demands `repr(C)`.
    pub const fn of_struct(name: &'static str, size: usize, fields: &'static [Field]) -> Self {
        Self { size: size as u64, node: Node::Struct { name, fields } }
    }

    /// The offset and type of each scalar, in memory order.
    pub(crate) fn scalars(self) -> Box<dyn Iterator<Item = (u64, Scalar)>> {
        let at = |start: u64, part: Self| part.scalars().map(move |(at, it)| (start + at, it));
        match self.node {
            Node::Scalar(scalar) => Box::new(std::iter::once((0, scalar))),
            Node::Array { element, len } => {
                Box::new((0..len).flat_map(move |index| at(index * element.size, *element)))
            }
            Node::Struct { fields, .. } => {
                Box::new(fields.iter().flat_map(move |field| at(field.offset, field.shape)))
            }
        }
    }

    /// Whether it is all 8-bit and 16-bit scalars, with no padding, and so can be packed into words.
    pub(super) fn is_packable(self) -> bool {
        match self.node {
            Node::Scalar(scalar) => scalar.size() < WORD,
            Node::Array { element, len } => len > 0 && element.is_packable(),
            Node::Struct { fields, .. } => pack_into(fields, self.size),
        }
    }

    /// Whether it holds an integer of a size that WGSL lacks.
    pub(super) fn has_small_integer(self) -> bool {
        match self.node {
            Node::Scalar(scalar) => scalar.size() < WORD && scalar != Scalar::F16,
            Node::Array { element, .. } => element.has_small_integer(),
            Node::Struct { fields, .. } => fields.iter().any(|it| it.shape.has_small_integer()),
        }
    }
}

/// Whether `fields` are all [packable](Shape::is_packable), and together take `bytes`.
pub(super) fn pack_into(fields: &[Field], bytes: u64) -> bool {
    let packable = fields.iter().filter(|it| it.shape.is_packable());
    bytes > 0 && packable.map(|it| it.shape.size).sum::<u64>() == bytes
}
