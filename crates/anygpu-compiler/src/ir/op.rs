//! Operations that give a value.

use smallvec::{SmallVec, smallvec};

use super::{Address, MemoryId, Type, Value};

/// What computes a [`Value`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits. A `Bool` is 0 or 1.
    Constant(u32),
    /// Where this invocation is in the grid.
    Builtin(Builtin),
    /// How many elements an argument's runtime-sized array has.
    Length(MemoryId),
    /// A construct's result, or a value that a loop carries.
    Carried,
    /// An operation on one value.
    Unary(UnaryOp, Value),
    /// An operation on two values of one type.
    Binary(BinaryOp, Value, Value),
    /// `a * b + c`, rounded once or twice.
    MulAdd(Value, Value, Value),
    /// The second value if the first is true, or else the third.
    Select(Value, Value, Value),
    /// Reads memory.
    Load(Address),
    /// Updates memory indivisibly with this operand, in relaxed order, and gives the old value.
    Atomic(AtomicOp, Address, Value),
}

/// Where an invocation is in the whole grid. An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `local_invocation_index`.
    LocalIndex,
    /// `local_invocation_id`.
    LocalId(usize),
    /// `workgroup_id`.
    GroupId(usize),
    /// `num_workgroups`.
    GroupCount(usize),
}

/// An operation on one value. `F` is float, `S` signed and `U` unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "those that a name does not explain are described")]
pub enum UnaryOp {
    /// On integers and booleans.
    Not,
    CountOnes,
    LeadingZeros,
    ReverseBits,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Round,
    SToF,
    UToF,
    /// Truncates and saturates, and gives zero for NaN.
    FToS,
    /// Truncates and saturates, and gives zero for NaN.
    FToU,
    ToBits,
    FromBits,
}

/// An operation on two values. `F` is float, `S` signed and `U` unsigned.
///
/// Integers wrap. A divisor is never zero, a signed division never overflows, and a shift is by
/// less than 32: the lowering sees to that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "those that a name does not explain are described")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    /// On integers and booleans, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    Shl,
    UShr,
    SShr,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Ignores a NaN, as does `FMax`. The sign of a zero result is not specified.
    FMin,
    FMax,
    Eq,
    ULt,
    SLt,
    /// False for NaN, as are `FLt` and `FLe`.
    FEq,
    FLt,
    FLe,
}

/// An indivisible update of an integer in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Leaves it as it is, and ignores the operand.
    Load,
    /// Replaces it with the operand, and gives zero.
    Store,
    /// Replaces it with the operand.
    Exchange,
    /// Replaces it with the operand if it equals this value.
    CompareExchange(Value),
    /// Combines it with the operand by `Add`, `Sub`, `And`, `Or`, `Xor`, or a minimum or maximum.
    Combine(BinaryOp),
}

impl Op {
    /// Whether it is visible everywhere, with no instruction to define it.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Builtin(_) | Self::Length(_))
    }

    /// The address that it accesses, if any.
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Load(address) | Self::Atomic(_, address, _) => Some(address),
            _ => None,
        }
    }

    /// The values that it is computed from.
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        let mut operands = match *self {
            Self::Unary(_, a) => smallvec![a],
            Self::Binary(_, a, b) | Self::Atomic(AtomicOp::CompareExchange(a), _, b) => {
                smallvec![a, b]
            }
            Self::MulAdd(a, b, c) | Self::Select(a, b, c) => smallvec![a, b, c],
            Self::Atomic(_, _, a) => smallvec![a],
            _ => SmallVec::new(),
        };
        operands.extend(self.address().into_iter().flat_map(Address::operands));
        operands
    }

    /// The same operation on other operands.
    pub(crate) fn map(&self, new: impl Fn(Value) -> Value) -> Self {
        match *self {
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::MulAdd(a, b, c) => Self::MulAdd(new(a), new(b), new(c)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            Self::Load(ref address) => Self::Load(address.map(new)),
            Self::Atomic(AtomicOp::CompareExchange(expected), ref address, a) => {
                Self::Atomic(AtomicOp::CompareExchange(new(expected)), address.map(&new), new(a))
            }
            Self::Atomic(op, ref address, a) => Self::Atomic(op, address.map(&new), new(a)),
            Self::Constant(_) | Self::Builtin(_) | Self::Length(_) | Self::Carried => self.clone(),
        }
    }
}

impl UnaryOp {
    /// The type that it gives for `operand`, or `None` if it does not take that.
    pub fn result(self, operand: Type) -> Option<Type> {
        use UnaryOp::*;
        let (takes, gives) = match self {
            Not if operand == Type::Bool => (Type::Bool, Type::Bool),
            Not | CountOnes | LeadingZeros | ReverseBits => (Type::I32, Type::I32),
            FNeg | FAbs | Sqrt | Floor | Ceil | Trunc | Round => (Type::F32, Type::F32),
            SToF | UToF | FromBits => (Type::I32, Type::F32),
            FToS | FToU | ToBits => (Type::F32, Type::I32),
        };
        (operand == takes).then_some(gives)
    }
}

impl BinaryOp {
    /// The type that it gives for `operands`, or `None` if it does not take those.
    pub fn result(self, operands: Type) -> Option<Type> {
        use BinaryOp::*;
        let (takes, gives) = match self {
            And | Or | Xor if operands == Type::Bool => (Type::Bool, Type::Bool),
            FAdd | FSub | FMul | FDiv | FMin | FMax => (Type::F32, Type::F32),
            FEq | FLt | FLe => (Type::F32, Type::Bool),
            Eq | ULt | SLt => (Type::I32, Type::Bool),
            _ => (Type::I32, Type::I32),
        };
        (operands == takes).then_some(gives)
    }

    pub(crate) fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Add | Mul
                | And
                | Or
                | Xor
                | UMin
                | UMax
                | SMin
                | SMax
                | FAdd
                | FMul
                | FMin
                | FMax
                | Eq
                | FEq
        )
    }
}
