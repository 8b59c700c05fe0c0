//! The built-in backends, and the Cargo feature that compiles each one in.

use super::entry::Entry;
use crate::{DeviceInfo, DeviceKind, Hazard, hal};

macro_rules! backends {
    ($($entry:ident if $feature:literal: $type:ty = $backend:expr;)*) => {
        pub(super) static ENTRIES: &[&Entry] = &[$(&$entry),*];

        $(
        pub(super) static $entry: Entry = cfg_select! {
            feature = $feature => {{
                static BACKEND: $type = $backend;
                Entry::new(DeviceKind::$entry, Some(&BACKEND))
            }}
            _ => Entry::new(DeviceKind::$entry, None),
        };
    )*
    };
}

backends! {
    CUDA if "cuda": anygpu_cuda::CudaBackend = anygpu_cuda::CudaBackend::new();
    HIP if "hip": anygpu_hip::HipBackend = anygpu_hip::HipBackend::new();
    WGPU if "wgpu": anygpu_wgpu::WgpuBackend = anygpu_wgpu::WgpuBackend::new();
    CPU if "cpu": anygpu_cpu::CpuBackend = anygpu_cpu::CpuBackend;
    CHECK if "check": anygpu_check::CheckBackend = anygpu_check::CheckBackend;
    TEST if "testing": crate::testing::Unlisted = crate::testing::Unlisted;
}

/// A new checker that reports `hazards`, unless the checker is compiled out.
#[cfg_attr(not(feature = "check"), expect(unused_variables))]
pub(super) fn checker(hazards: &[Hazard]) -> Option<(DeviceInfo, Box<dyn hal::Device>)> {
    cfg_select! {
        feature = "check" => {
            use anygpu_check::CheckBackend;
            Some((CheckBackend::info(), CheckBackend::reporting(hazards)))
        }
        _ => None,
    }
}
