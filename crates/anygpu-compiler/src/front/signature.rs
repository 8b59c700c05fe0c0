//! The built-in functions that a constant may call, and the types that each takes and gives.

use naga::MathFunction::{self, *};
use naga::{Scalar, ScalarKind};

use super::types::{Shape, Split, Type, common, is_float, is_integer};

/// A family of overloads, in terms of a type `T`.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub(super) function: MathFunction,
    scalars: Scalars,
    shapes: Shapes,
    /// The first is always `T`.
    pub(super) parameters: &'static [Term],
    result: Term,
}

/// The scalar types that `T` may have.
#[derive(Clone, Copy)]
enum Scalars {
    Numbers,
    Signed,
    Floats,
    /// Concrete integers only.
    Integers,
    Only(Scalar),
}

/// The shapes that `T` may have.
#[derive(Clone, Copy)]
enum Shapes {
    ScalarOrVector,
    AnyVector,
    AnyMatrix,
    Square,
    Exactly(Shape),
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    T,
    /// The scalar type of `T`.
    Component,
    /// Either `T` or its scalar type, as for the last argument of `mix`.
    TOrComponent,
    /// `i32` in the shape of `T`.
    Exponent,
    Transposed,
    Fixed(Scalar, Shape),
}

impl Scalars {
    /// The member of this set that `scalar` converts to most directly.
    fn nearest(self, scalar: Scalar) -> Option<Scalar> {
        match (self, scalar) {
            (_, Scalar::BOOL) => None,
            (Self::Only(only), _) => Some(only),
            (Self::Floats, Scalar::ABSTRACT_INT) => Some(Scalar::ABSTRACT_FLOAT),
            (Self::Integers, Scalar::ABSTRACT_INT) => Some(Scalar::I32),
            (Self::Numbers, _) => Some(scalar),
            (Self::Signed, _) => (scalar.kind != ScalarKind::Uint).then_some(scalar),
            (Self::Floats, _) => is_float(scalar).then_some(scalar),
            (Self::Integers, _) => is_integer(scalar).then_some(scalar),
        }
    }
}

impl Shapes {
    fn contain(self, shape: Shape) -> bool {
        match self {
            Self::ScalarOrVector => !shape.is_matrix(),
            Self::AnyVector => matches!(shape, Shape::Vector(_)),
            Self::AnyMatrix => shape.is_matrix(),
            Self::Square => matches!(shape, Shape::Matrix { columns, rows } if columns == rows),
            Self::Exactly(only) => shape == only,
        }
    }
}

impl Term {
    /// The type that this stands for where `T` is a `scalar` of this `shape`. `given` is the type
    /// of the argument, which decides where there is a choice.
    pub(super) fn resolve(
        self,
        (scalar, shape): (Scalar, Shape),
        given: (Scalar, Shape),
    ) -> (Scalar, Shape) {
        match (self, shape) {
            (Self::TOrComponent, _) if given.1 == Shape::Scalar => (scalar, Shape::Scalar),
            (Self::Transposed, Shape::Matrix { columns, rows }) => {
                (scalar, Shape::Matrix { columns: rows, rows: columns })
            }
            (Self::T | Self::TOrComponent | Self::Transposed, _) => (scalar, shape),
            (Self::Component, _) => (scalar, Shape::Scalar),
            (Self::Exponent, _) if given.0 == Scalar::ABSTRACT_INT => (given.0, shape),
            (Self::Exponent, _) => (Scalar::I32, shape),
            (Self::Fixed(scalar, shape), _) => (scalar, shape),
        }
    }
}

impl Signature {
    /// What `T` is for arguments of the `given` types, if there is such an overload.
    pub(super) fn select(self, given: &[(Scalar, Shape)]) -> Option<(Scalar, Shape)> {
        let is_of_t = |term: &Term| matches!(term, Term::T | Term::Component | Term::TOrComponent);
        let of_t = self.parameters.iter().zip(given).filter(|(term, _)| is_of_t(term));
        let scalar = self.scalars.nearest(common(of_t.map(|(_, (scalar, _))| *scalar))?)?;
        let shape = given.first()?.1;
        (self.parameters.len() == given.len() && self.shapes.contain(shape))
            .then_some((scalar, shape))
    }

    /// The type of the result for this `T`.
    pub(super) fn gives(self, t @ (scalar, shape): (Scalar, Shape)) -> Type {
        match (self.function, self.result.resolve(t, t)) {
            (Modf, _) => Type::Split(Split::Modf, scalar, shape),
            (Frexp, _) => Type::Split(Split::Frexp, scalar, shape),
            (_, (scalar, shape)) => Type::Numeric(scalar, shape),
        }
    }

    pub(super) fn of(name: &str) -> Option<Self> {
        use Scalars::*;
        use Shapes::*;
        use Term::*;
        const WORD: Term = Fixed(Scalar::U32, Shape::Scalar);
        const ALIKE: [Term; 3] = [T; 3];
        let new = |function, scalars, shapes, parameters, result| Self {
            function,
            scalars,
            shapes,
            parameters,
            result,
        };
        let each =
            |function, scalars, count| new(function, scalars, ScalarOrVector, &ALIKE[..count], T);
        let pack = |function, scalar, len| {
            new(function, Only(scalar), Exactly(Shape::Vector(len)), &[T], WORD)
        };
        let of_words = |function, count, scalar, shape| {
            new(
                function,
                Only(Scalar::U32),
                Exactly(Shape::Scalar),
                &ALIKE[..count],
                Fixed(scalar, shape),
            )
        };
        let unpack = |function, scalar, len| of_words(function, 1, scalar, Shape::Vector(len));
        Some(match name {
            "abs" => each(Abs, Numbers, 1),
            "acos" => each(Acos, Floats, 1),
            "acosh" => each(Acosh, Floats, 1),
            "asin" => each(Asin, Floats, 1),
            "asinh" => each(Asinh, Floats, 1),
            "atan" => each(Atan, Floats, 1),
            "atan2" => each(Atan2, Floats, 2),
            "atanh" => each(Atanh, Floats, 1),
            "ceil" => each(Ceil, Floats, 1),
            "clamp" => each(Clamp, Numbers, 3),
            "cos" => each(Cos, Floats, 1),
            "cosh" => each(Cosh, Floats, 1),
            "countLeadingZeros" => each(CountLeadingZeros, Integers, 1),
            "countOneBits" => each(CountOneBits, Integers, 1),
            "countTrailingZeros" => each(CountTrailingZeros, Integers, 1),
            "cross" => new(Cross, Floats, Exactly(Shape::Vector(3)), &[T, T], T),
            "degrees" => each(Degrees, Floats, 1),
            "determinant" => new(Determinant, Floats, Square, &[T], Component),
            "distance" => new(Distance, Floats, ScalarOrVector, &[T, T], Component),
            "dot" => new(Dot, Numbers, AnyVector, &[T, T], Component),
            "dot4I8Packed" => of_words(Dot4I8Packed, 2, Scalar::I32, Shape::Scalar),
            "dot4U8Packed" => of_words(Dot4U8Packed, 2, Scalar::U32, Shape::Scalar),
            "exp" => each(Exp, Floats, 1),
            "exp2" => each(Exp2, Floats, 1),
            "extractBits" => new(ExtractBits, Integers, ScalarOrVector, &[T, WORD, WORD], T),
            "faceForward" => new(FaceForward, Floats, AnyVector, &[T, T, T], T),
            "firstLeadingBit" => each(FirstLeadingBit, Integers, 1),
            "firstTrailingBit" => each(FirstTrailingBit, Integers, 1),
            "floor" => each(Floor, Floats, 1),
            "fma" => each(Fma, Floats, 3),
            "fract" => each(Fract, Floats, 1),
            "frexp" => each(Frexp, Floats, 1),
            "insertBits" => new(InsertBits, Integers, ScalarOrVector, &[T, T, WORD, WORD], T),
            "inverseSqrt" => each(InverseSqrt, Floats, 1),
            "ldexp" => new(Ldexp, Floats, ScalarOrVector, &[T, Exponent], T),
            "length" => new(Length, Floats, ScalarOrVector, &[T], Component),
            "log" => each(Log, Floats, 1),
            "log2" => each(Log2, Floats, 1),
            "max" => each(Max, Numbers, 2),
            "min" => each(Min, Numbers, 2),
            "mix" => new(Mix, Floats, ScalarOrVector, &[T, T, TOrComponent], T),
            "modf" => each(Modf, Floats, 1),
            "normalize" => new(Normalize, Floats, AnyVector, &[T], T),
            "pack2x16float" => pack(Pack2x16float, Scalar::F32, 2),
            "pack2x16snorm" => pack(Pack2x16snorm, Scalar::F32, 2),
            "pack2x16unorm" => pack(Pack2x16unorm, Scalar::F32, 2),
            "pack4x8snorm" => pack(Pack4x8snorm, Scalar::F32, 4),
            "pack4x8unorm" => pack(Pack4x8unorm, Scalar::F32, 4),
            "pack4xI8" => pack(Pack4xI8, Scalar::I32, 4),
            "pack4xI8Clamp" => pack(Pack4xI8Clamp, Scalar::I32, 4),
            "pack4xU8" => pack(Pack4xU8, Scalar::U32, 4),
            "pack4xU8Clamp" => pack(Pack4xU8Clamp, Scalar::U32, 4),
            "pow" => each(Pow, Floats, 2),
            "quantizeToF16" => each(QuantizeToF16, Only(Scalar::F32), 1),
            "radians" => each(Radians, Floats, 1),
            "reflect" => new(Reflect, Floats, AnyVector, &[T, T], T),
            "refract" => new(Refract, Floats, AnyVector, &[T, T, Component], T),
            "reverseBits" => each(ReverseBits, Integers, 1),
            "round" => each(Round, Floats, 1),
            "saturate" => each(Saturate, Floats, 1),
            "sign" => each(Sign, Signed, 1),
            "sin" => each(Sin, Floats, 1),
            "sinh" => each(Sinh, Floats, 1),
            "smoothstep" => each(SmoothStep, Floats, 3),
            "sqrt" => each(Sqrt, Floats, 1),
            "step" => each(Step, Floats, 2),
            "tan" => each(Tan, Floats, 1),
            "tanh" => each(Tanh, Floats, 1),
            "transpose" => new(Transpose, Floats, AnyMatrix, &[T], Transposed),
            "trunc" => each(Trunc, Floats, 1),
            "unpack2x16float" => unpack(Unpack2x16float, Scalar::F32, 2),
            "unpack2x16snorm" => unpack(Unpack2x16snorm, Scalar::F32, 2),
            "unpack2x16unorm" => unpack(Unpack2x16unorm, Scalar::F32, 2),
            "unpack4x8snorm" => unpack(Unpack4x8snorm, Scalar::F32, 4),
            "unpack4x8unorm" => unpack(Unpack4x8unorm, Scalar::F32, 4),
            "unpack4xI8" => unpack(Unpack4xI8, Scalar::I32, 4),
            "unpack4xU8" => unpack(Unpack4xU8, Scalar::U32, 4),
            _ => return None,
        })
    }
}
