//! One program for any GPU, or none.
//!
//! Open a [`Device`], put data in [`Buffer`]s, and launch WGSL [`Kernel`]s:
//!
//! ```
//! use anygpu::{Device, Grid, Kernel};
//!
//! let double = Kernel::wgsl(
//!     "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
//!      @compute @workgroup_size(64)
//!      fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2.0; }",
//! )?;
//! let device = Device::best()?;
//! let mut data = device.upload(&[1.0f32, 2.0, 3.0])?;
//! device.launch(&double, Grid::threads(3), (&mut data,))?;
//! assert_eq!(data.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), anygpu::Error>(())
//! ```
//!
//! Work is queued, and takes effect on each buffer in call order, whichever [`Stream`] it is on.
//! Reading a buffer, or [`Device::synchronize`], waits for it.
//!
//! The features `cuda`, `hip`, `wgpu` and `cpu` each add a backend, and are on by default. None
//! needs an SDK to build. `hip-linked` takes the HIP runtime from `hip-sys` at link time instead,
//! so the program then needs ROCm both to build and to start. `check`, also on by default, adds the
//! [checker](Device::checker). `testing` adds devices that fail on request, for a library's own tests.
#![warn(clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)]

mod device;
mod discovery;
mod error;
mod fork;
mod interop;
mod kernel;
mod launch;
mod layout;
mod memory;
mod stream;
#[cfg(feature = "testing")]
pub mod testing;

pub use anygpu_compiler::{CompileError, CompileErrorKind};
pub use anygpu_hal as hal;
pub use anygpu_hal::{
    Absence, AbsenceKind, DeviceClass, DeviceInfo, Feature, Features, Hazard, Limits, Parameter,
    ParameterKind,
};
/// Derives [`Layout`](trait@Layout) for a struct.
pub use anygpu_macros::Layout;
pub use device::{Device, Guard};
pub use discovery::{
    DeviceId, DeviceKind, Diagnosis, PassedOver, Selection, device_count, devices, diagnose,
    register,
};
pub use error::{ArgumentProblem, Error, Limit, Operation, Result};
pub use interop::{Loan, dlpack};
pub use kernel::{Kernel, KernelBuilder, NativeBuilder, NativeType};
pub use launch::{Args, Argument, Arguments, Grid, Untyped};
pub use layout::Layout;
pub use memory::{Buffer, MemoryStats, PinnedBuffer, Strided, View, ViewMut};
pub use stream::{Event, HostMemory, Stream, Transfer};

/// What derived code refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::layout::{Field, Shape};
}
