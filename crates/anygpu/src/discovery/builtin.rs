//! The backends that this build has. Every choice by Cargo feature is here.

use cfg_if::cfg_if;

use super::registry::{Entry, Source};
use crate::{DeviceInfo, Hazard, hal};

cfg_if! {
    if #[cfg(feature = "testing")] {
        pub(super) static TEST: Entry = Entry::new("test", Source::Present(&crate::testing::Unlisted));
    } else {
        pub(super) static TEST: Entry = Entry::new("test", Source::CompiledOut);
    }
}

cfg_if! {
    if #[cfg(feature = "check")] {
        use anygpu_check::CheckBackend;

        pub(super) static CHECK: Entry = Entry::new("check", Source::Present(&CheckBackend));

        pub(super) fn checker(hazards: &[Hazard]) -> Option<(DeviceInfo, Box<dyn hal::Device>)> {
            Some((CheckBackend::info(), CheckBackend::reporting(hazards)))
        }
    } else {
        pub(super) static CHECK: Entry = Entry::new("check", Source::CompiledOut);

        pub(super) fn checker(_: &[Hazard]) -> Option<(DeviceInfo, Box<dyn hal::Device>)> {
            None
        }
    }
}

cfg_if! {
    if #[cfg(feature = "cuda")] {
        static CUDA_BACKEND: anygpu_cuda::CudaBackend = anygpu_cuda::CudaBackend::new();
        pub(super) static CUDA: Entry = Entry::new("cuda", Source::Present(&CUDA_BACKEND));
    } else {
        pub(super) static CUDA: Entry = Entry::new("cuda", Source::CompiledOut);
    }
}

cfg_if! {
    if #[cfg(feature = "hip")] {
        static HIP_BACKEND: anygpu_hip::HipBackend = anygpu_hip::HipBackend::new();
        pub(super) static HIP: Entry = Entry::new("hip", Source::Present(&HIP_BACKEND));
    } else {
        pub(super) static HIP: Entry = Entry::new("hip", Source::CompiledOut);
    }
}

cfg_if! {
    if #[cfg(feature = "wgpu")] {
        static WGPU_BACKEND: anygpu_wgpu::WgpuBackend = anygpu_wgpu::WgpuBackend::new();
        pub(super) static WGPU: Entry = Entry::new("wgpu", Source::Present(&WGPU_BACKEND));
    } else {
        pub(super) static WGPU: Entry = Entry::new("wgpu", Source::CompiledOut);
    }
}

cfg_if! {
    if #[cfg(feature = "cpu")] {
        pub(super) static CPU: Entry = Entry::new("cpu", Source::Present(&anygpu_cpu::CpuBackend));
    } else {
        pub(super) static CPU: Entry = Entry::new("cpu", Source::CompiledOut);
    }
}
