//! Optional parts of WGSL: what a kernel needs, and what a device has.

use std::fmt;

/// An optional part of WGSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// The type `f16`.
    F16,
    /// The type `f64`.
    F64,
    /// The types `i64` and `u64`.
    I64,
    /// `atomic<f32>` in storage. In workgroup memory it needs no feature.
    F32Atomics,
    /// `atomic<i64>` and `atomic<u64>`.
    I64Atomics,
    /// Subgroup operations and built-in values.
    Subgroups,
    /// The types `i16` and `u16`.
    I16,
}

impl Feature {
    const ALL: [Self; 7] = [
        Self::F16,
        Self::F64,
        Self::I16,
        Self::I64,
        Self::F32Atomics,
        Self::I64Atomics,
        Self::Subgroups,
    ];

    fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F16 => "f16",
            Self::F64 => "f64",
            Self::I16 => "i16",
            Self::I64 => "i64",
            Self::F32Atomics => "f32-atomics",
            Self::I64Atomics => "i64-atomics",
            Self::Subgroups => "subgroups",
        })
    }
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u32);

impl Features {
    /// Every feature that this version knows.
    pub fn all() -> Self {
        Feature::ALL.into_iter().collect()
    }

    /// Whether `feature` is in the set.
    pub fn contains(self, feature: Feature) -> bool {
        self.0 & feature.bit() != 0
    }

    /// The members of the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.into_iter().filter(move |&feature| self.contains(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | feature.bit()))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
