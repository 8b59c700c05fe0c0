//! IR values with Rust's operators, so that formulas read as formulas.

use std::cell::RefCell;
use std::ops;

use crate::ir::{BinaryOp, Builder, Op, Type, UnaryOp, Value};

/// A builder that many [`Number`]s add to.
pub(crate) struct Math<'b>(RefCell<&'b mut Builder>);

/// Hides the builder's lifetime, which `RefCell` would otherwise force on every `Number`.
trait Build {
    fn type_of(&self, value: Value) -> Type;
    fn define(&self, ty: Type, op: Op) -> Value;
}

impl Build for Math<'_> {
    fn type_of(&self, value: Value) -> Type {
        self.0.borrow().function().ty(value)
    }

    fn define(&self, ty: Type, op: Op) -> Value {
        self.0.borrow_mut().define(ty, op)
    }
}

impl<'b> Math<'b> {
    pub(crate) fn new(builder: &'b mut Builder) -> Self {
        Self(RefCell::new(builder))
    }

    pub(crate) fn number(&self, value: Value) -> Number<'_> {
        Number { math: self, value }
    }
}

/// A scalar of any type. Where signs matter, its operators read an integer as unsigned.
#[derive(Clone, Copy)]
pub(crate) struct Number<'m> {
    math: &'m dyn Build,
    value: Value,
}

/// A [`Number`], or a Rust literal that stands for one.
pub(crate) trait Operand: Copy {
    fn beside(self, other: Number<'_>) -> Value;
}

impl Operand for Number<'_> {
    fn beside(self, _: Number<'_>) -> Value {
        self.value
    }
}

impl Operand for f32 {
    fn beside(self, other: Number<'_>) -> Value {
        other.math.define(Type::F32, Op::Constant(self.to_bits()))
    }
}

impl Operand for u32 {
    fn beside(self, other: Number<'_>) -> Value {
        other.math.define(Type::I32, Op::Constant(self))
    }
}

impl Number<'_> {
    pub(crate) fn value(self) -> Value {
        self.value
    }

    pub(crate) fn constant(self, literal: impl Operand) -> Self {
        Self { value: literal.beside(self), ..self }
    }

    fn ty(self) -> Type {
        self.math.type_of(self.value)
    }

    fn define(self, ty: Option<Type>, op: Op) -> Self {
        Self { value: self.math.define(ty.unwrap_or(self.ty()), op), ..self }
    }

    pub(crate) fn unary(self, op: UnaryOp) -> Self {
        self.define(op.result(self.ty()), Op::Unary(op, self.value))
    }

    pub(crate) fn binary(self, op: BinaryOp, other: impl Operand) -> Self {
        self.define(op.result(self.ty()), Op::Binary(op, self.value, other.beside(self)))
    }

    fn by_type(self, float: BinaryOp, integer: BinaryOp, other: impl Operand) -> Self {
        self.binary(if self.ty() == Type::F32 { float } else { integer }, other)
    }

    /// `then` where this is true, and otherwise the other.
    pub(crate) fn select(self, then: impl Operand, otherwise: impl Operand) -> Self {
        let then = self.constant(then);
        then.define(None, Op::Select(self.value, then.value, otherwise.beside(self)))
    }

    pub(crate) fn mul_add(self, factor: impl Operand, addend: impl Operand) -> Self {
        self.define(None, Op::MulAdd(self.value, factor.beside(self), addend.beside(self)))
    }

    pub(crate) fn gt(self, other: impl Operand) -> Self {
        self.constant(other).lt(self)
    }

    /// For floats only.
    pub(crate) fn le(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::FLe, other)
    }

    /// Unlike `min`, it keeps a NaN.
    pub(crate) fn at_most(self, limit: f32) -> Self {
        self.gt(limit).select(limit, self)
    }

    /// Unlike `max`, it keeps a NaN.
    pub(crate) fn at_least(self, limit: f32) -> Self {
        self.lt(limit).select(limit, self)
    }

    pub(crate) fn clamp_signed(self, low: i32, high: i32) -> Self {
        self.binary(BinaryOp::SMax, low.cast_unsigned())
            .binary(BinaryOp::SMin, high.cast_unsigned())
    }

    /// This float, negated if `other` has its sign bit set.
    pub(crate) fn times_sign_of(self, other: Self) -> Self {
        (self.to_bits() ^ (other.to_bits() & (1 << 31))).to_float_bitwise()
    }
}

macro_rules! methods {
    (unary: $($unary:ident = $op:ident),*; binary: $($binary:ident = $float:ident or $integer:ident),*) => {
        impl Number<'_> {
            $(pub(crate) fn $unary(self) -> Self {
                self.unary(UnaryOp::$op)
            })*

            $(pub(crate) fn $binary(self, other: impl Operand) -> Self {
                self.by_type(BinaryOp::$float, BinaryOp::$integer, other)
            })*
        }
    };
}

methods! {
    unary: abs = FAbs, sqrt = Sqrt, floor = Floor, trunc = Trunc, round = Round, to_bits = ToBits,
        to_float_bitwise = FromBits;
    binary: min = FMin or UMin, max = FMax or UMax, eq = FEq or Eq, lt = FLt or ULt
}

macro_rules! operators {
    ($($name:ident::$method:ident = $float:ident or $integer:ident),*) => {$(
        impl<T: Operand> ops::$name<T> for Number<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.by_type(BinaryOp::$float, BinaryOp::$integer, other)
            }
        }

        impl<'m> ops::$name<Number<'m>> for f32 {
            type Output = Number<'m>;

            fn $method(self, other: Number<'m>) -> Number<'m> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add::add = FAdd or Add, Sub::sub = FSub or Sub, Mul::mul = FMul or Mul, Div::div = FDiv or UDiv,
    BitAnd::bitand = And or And, BitOr::bitor = Or or Or, BitXor::bitxor = Xor or Xor,
    Shl::shl = Shl or Shl, Shr::shr = UShr or UShr
}

impl ops::Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty() == Type::F32 { self.unary(UnaryOp::FNeg) } else { self.constant(0) - self }
    }
}

impl ops::Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
