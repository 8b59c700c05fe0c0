//! Exchanging tensors with NumPy, PyTorch, JAX and others through DLPack, without a copy.
//!
//! ```
//! use anygpu::dlpack::{self, DLManagedTensorVersioned};
//!
//! let device = anygpu::Device::open("cpu".parse()?)?;
//! let buffer = device.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let tensor = dlpack::export::<_, DLManagedTensorVersioned>(buffer, &[2, 3])?;
//! // SAFETY: the tensor is valid, and is not used again.
//! let (buffer, shape) = unsafe { dlpack::import::<f32, _>(&device, tensor) }?;
//! assert_eq!((buffer.len(), shape), (6, vec![2, 3]));
//! # Ok::<(), anygpu::Error>(())
//! ```

mod abi;
mod describe;
mod export;
mod import;
mod managed;

pub use abi::{
    DLDataType, DLDevice, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor,
};
pub use describe::Element;
pub use export::export;
pub use import::{device_of, import};
pub use managed::Managed;
