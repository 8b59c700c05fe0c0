//! [`Slot`]: what a parameter asks of its argument, in the form in which each launch needs it.

use crate::layout::TypeCache;
use crate::{Parameter, ParameterKind};

pub(crate) struct Slot {
    pub(crate) parameter: Parameter,
    pub(crate) takes_data: bool,
    pub(crate) takes_shared: bool,
    pub(crate) takes_exclusive: bool,
    pub(crate) is_storage: bool,
    pub(crate) is_written: bool,
    /// The bytes up to any runtime-sized array.
    pub(crate) size: u64,
    /// If the bytes after those have none of these bits set, they are whole elements and whole words,
    /// and within `max_bytes`.
    pub(crate) inexact_bits: u64,
    /// The most bytes that WGSL can address, since `arrayLength` is a `u32`.
    pub(crate) max_bytes: u64,
    pub(crate) alignment: u64,
    /// The Rust types that are known to fit.
    pub(crate) types: TypeCache,
}

impl Slot {
    pub(crate) fn new(parameter: &Parameter) -> Self {
        use ParameterKind::{Immediate, Read, ReadWrite, Uniform};
        let (kind, size) = (parameter.kind(), parameter.size());
        let stride = parameter.array_stride();
        let inexact_bits = |stride: u64| !((stride << 32).wrapping_sub(1)) | (stride.max(4) - 1);
        Self {
            parameter: parameter.clone(),
            takes_data: matches!(kind, Uniform | Immediate),
            takes_shared: matches!(kind, Read | Uniform),
            takes_exclusive: kind != Immediate,
            is_storage: matches!(kind, Read | ReadWrite),
            is_written: kind == ReadWrite,
            size,
            inexact_bits: stride.filter(|it| it.is_power_of_two()).map_or(u64::MAX, inexact_bits),
            max_bytes: size + stride.unwrap_or(0) * u64::from(u32::MAX),
            alignment: parameter.alignment(),
            types: TypeCache::default(),
        }
    }
}
