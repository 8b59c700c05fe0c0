//! The types of values, and what their bits mean.

use half::f16;

/// The type of a [`Value`](super::Value). Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named as in WGSL")]
pub enum Type {
    Bool,
    I32,
    I64,
    /// It is only moved and converted. Arithmetic is done in `F32`, which rounds to the same half.
    /// Moves keep every bit, so it also holds an `i16` or a `u16`.
    F16,
    F32,
    F64,
}

impl Type {
    /// Its size, and its alignment, in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Self::F16 => 2,
            Self::Bool | Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it has 64 bits.
    pub fn is_wide(self) -> bool {
        self.bytes() == 8
    }

    /// Whether it is `I32` or `I64`.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether it is a float that has arithmetic.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type that holds its bits.
    pub fn bits_type(self) -> Self {
        if self.is_wide() { Self::I64 } else { Self::I32 }
    }

    /// How many bits it has.
    pub fn width(self) -> u32 {
        if self == Self::Bool { 1 } else { 8 * self.bytes() }
    }

    /// Every bit set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// Only the highest bit set.
    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// An integer's `bits`, read as signed.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.width();
        (bits << unused).cast_signed() >> unused
    }

    /// The number that a float's `bits` stand for.
    pub fn float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float nearest to `number`. For `F16` that must be an `F32` already.
    pub fn round(self, number: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f32(number as f32).to_bits().into(),
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }
}
