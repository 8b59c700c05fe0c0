//! How DLPack describes elements, devices and shapes.

use bytemuck::Pod;

use super::abi::{DLDataType, DLDevice};
use crate::{DeviceId, DeviceKind, Error, Result};

const HOST: i32 = 1;
/// Each backend's `DLDeviceType`.
const DEVICE_TYPES: [(DeviceKind, i32); 4] = [
    (DeviceKind::CPU, HOST),
    (DeviceKind::TEST, HOST),
    (DeviceKind::CUDA, 2),
    (DeviceKind::HIP, 10),
];

/// A type that a tensor can hold. Implement it for others, such as complex numbers.
pub trait Element: Pod {
    /// Its name in DLPack, which must have its size.
    const DATA_TYPE: DLDataType;
}

macro_rules! elements {
    ($($code:literal: $($type:ty),*;)*) => {$($(
        impl Element for $type {
            const DATA_TYPE: DLDataType =
                DLDataType { code: $code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }
    )*)*};
}

elements! {
    0: i8, i16, i32, i64;
    1: u8, u16, u32, u64;
    2: half::f16, f32, f64;
    4: half::bf16;
}

/// `T`'s data type. Memory safety rests on its size, so a wrong one does not compile.
pub(super) fn data_type<T: Element>() -> DLDataType {
    const { assert!(T::DATA_TYPE.bits as usize * T::DATA_TYPE.lanes as usize == 8 * size_of::<T>()) };
    T::DATA_TYPE
}

impl TryFrom<DeviceId> for DLDevice {
    type Error = Error;

    /// What `__dlpack_device__` answers. All CPU devices are the one host.
    fn try_from(id: DeviceId) -> Result<Self> {
        let known = DEVICE_TYPES.into_iter().find(|(kind, _)| *kind == id.kind());
        match (known, id.ordinal().try_into()) {
            (Some((_, HOST)), _) => Ok(Self { device_type: HOST, device_id: 0 }),
            (Some((_, device_type)), Ok(device_id)) => Ok(Self { device_type, device_id }),
            _ => Err(refusal(format!(
                "{id} has no pointers to share; copy to a cpu, cuda or hip device"
            ))),
        }
    }
}

impl TryFrom<DLDevice> for DeviceId {
    type Error = Error;

    fn try_from(device: DLDevice) -> Result<Self> {
        let known = DEVICE_TYPES.into_iter().find(|(_, number)| *number == device.device_type);
        match (known, device.device_id.try_into()) {
            (Some((kind, _)), Ok(ordinal)) => Ok(kind.device(ordinal)),
            _ => Err(refusal(format!("it is on {device:?}, and not on the CPU, CUDA or ROCm"))),
        }
    }
}

/// How many elements `shape` has, unless that overflows.
pub(super) fn volume(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size))
}

/// The strides of a row-major array with no gaps. Only an empty one's can saturate.
pub(super) fn packed_strides(shape: &[i64]) -> Vec<i64> {
    let mut strides = vec![1_i64; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis].max(1));
    }
    strides
}

pub(super) fn refusal(problem: impl Into<String>) -> Error {
    Error::DlPack { problem: problem.into() }
}
