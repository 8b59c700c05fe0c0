//! The [`Layout`] trait, and the types that have it.

use std::any::{TypeId, type_name};

use anygpu_compiler::types::Scalar;
use bytemuck::Pod;

use super::declarations::Declarations;
use super::shape::Shape;
use crate::error::{Error, Result};

/// A type that a kernel can take, as plain data or as the element of a buffer.
///
/// It matches a WGSL type when both have the same kinds of scalar at the same offsets. So `f32`
/// matches `struct { a: f32 }`, and `[f32; 4]` matches an element of `array<vec3f>`, while
/// `[f32; 3]` does not, as the array's stride is 16.
///
/// Standard WGSL has no 8-bit or 16-bit integers, so those and `f16`s also match a `u32` or an `i32`
/// that they fill, with the first in its lowest bits. A buffer of them matches an array of such words.
///
/// Derive it for structs. A field whose name starts with `_` is padding, in Rust or in WGSL,
/// and need match nothing.
///
/// ```
/// use bytemuck::{Pod, Zeroable};
///
/// // struct Light { power: f32, position: vec3f, colour: u32 }
/// #[derive(Clone, Copy, Pod, Zeroable, anygpu::Layout)]
/// #[repr(C)]
/// struct Light {
///     power: f32,
///     _gap: [u8; 12],
///     position: [f32; 3],
///     colour: [u8; 4],
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no layout that WGSL knows",
    note = "derive `anygpu::Layout` for a struct, or pass raw bytes with `anygpu::Untyped`"
)]
pub trait Layout: Pod {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// Returns a WGSL type with the same size and offsets, and adds what that needs to
    /// `declarations`. With it, a library can write a kernel for its user's type.
    ///
    /// ```
    /// use anygpu::{Declarations, Layout};
    /// # use bytemuck::{Pod, Zeroable};
    ///
    /// #[derive(Clone, Copy, Pod, Zeroable, Layout)]
    /// #[repr(C)]
    /// struct Body {
    ///     position: [f32; 3],
    ///     mass: f32,
    /// }
    ///
    /// let mut declarations = Declarations::new();
    /// assert_eq!(<[Body; 2]>::declare_wgsl(&mut declarations)?, "array<Body, 2>");
    /// assert_eq!(
    ///     declarations.to_string(),
    ///     "struct Body {\n    position: vec3<f32>,\n    mass: f32,\n}\n"
    /// );
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    ///
    /// | Rust | WGSL |
    /// |---|---|
    /// | 2 to 4 scalars in an array | A vector, if it has the alignment that one needs, and else an array. So `[f32; 3]` is a `vec3` only as a field. |
    /// | 2 to 4 such vectors of floats | A matrix, with those as its columns. |
    /// | 8-bit and 16-bit integers | The `u32`s that they fill. Fields that share a word become one, such as `r_g_b_a`. |
    /// | A tuple struct's fields | `field0`, `field1` and so on. |
    /// | A name that WGSL reserves, or a struct's that starts in lower case | The same, and `_`. |
    /// | A second struct of one name, such as another instance of a generic one | `Name_2`. |
    ///
    /// # Errors
    ///
    /// [`Error::Layout`] if it is empty, has a misaligned scalar, or has small integers that do not
    /// fill their word. `declarations` is then unchanged.
    fn declare_wgsl(declarations: &mut Declarations) -> Result<String> {
        let refuse = |problem| Error::Layout { name: type_name::<Self>(), problem };
        declarations.add(Self::SHAPE).map_err(refuse)
    }
}

macro_rules! scalar_layouts {
    ($($rust:ty => $scalar:ident),*) => {$(
        impl Layout for $rust {
            const SHAPE: Shape = Shape::of_scalar(Scalar::$scalar);
        }
    )*};
}

scalar_layouts!(i8 => I8, i16 => I16, i32 => I32, i64 => I64);
scalar_layouts!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);
scalar_layouts!(half::f16 => F16, f32 => F32, f64 => F64);

impl<T: Layout, const N: usize> Layout for [T; N] {
    const SHAPE: Shape = Shape::of_array(&T::SHAPE, N);
}

/// A [`Layout`] type, without the type parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostType {
    pub(super) id: TypeId,
    pub(super) name: fn() -> &'static str,
    pub(crate) shape: Shape,
}

impl HostType {
    pub(crate) fn of<T: Layout>() -> &'static Self {
        const { &Self { id: TypeId::of::<T>(), name: type_name::<T>, shape: T::SHAPE } }
    }
}
