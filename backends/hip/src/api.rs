//! The functions and constants of `libamdhip64` that have no twin in CUDA.
//!
//! They are declared here so that a build needs no ROCm. Tests compare them with `hip-sys` and with
//! AMD's headers.

use std::ffi::{c_int, c_uint, c_void};

use anygpu_vendor::ffi::{self, Handle};

use crate::types::{hipKernelNodeParams, hipMemcpy3DParms, hipMemsetParams};

/// Calls the macro `$then` with the functions that `hip-sys` also declares.
macro_rules! with_runtime_functions {
    ($then:ident) => {
        $then! {
            fn hipGetLastError();
            fn hipGetDevice(device: *mut c_int);
            fn hipSetDevice(device: c_int);
            fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint);
            fn hipMemcpy2DAsync(
                target: u64, target_pitch: usize, source: u64, source_pitch: usize,
                len: usize, count: usize, direction: c_uint, stream: Handle,
            );
            fn hipMemcpyPeerAsync(
                target: u64, target_device: c_int, source: u64, source_device: c_int,
                len: usize, stream: Handle,
            );
            fn hipModuleLoadData(module: *mut Handle, image: *const c_void);
        }
    };
}
#[cfg(feature = "linked")]
pub(crate) use with_runtime_functions;

macro_rules! declare {
    ($($functions:tt)*) => {
        anygpu_vendor::functions! {
            /// Every ROCm from 6.0 on has all of these.
            pub(crate) struct HipApi;
            $($functions)*
            fn hipThreadExchangeStreamCaptureMode(mode: *mut c_uint);
            fn hipGetDevicePropertiesR0600(properties: *mut Properties, device: c_int);
        }
    };
}
with_runtime_functions!(declare);

anygpu_vendor::functions! {
    /// The functions that add nodes to a graph.
    pub(crate) struct NodeApi;
    fn hipGraphAddKernelNode(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
        launch: *const hipKernelNodeParams,
    );
    fn hipGraphAddMemsetNode(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
        fill: *const hipMemsetParams,
    );
    fn hipGraphAddMemcpyNode1D(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
        target: u64, source: u64, len: usize, direction: c_uint,
    );
    fn hipGraphAddMemcpyNode(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
        copy: *const hipMemcpy3DParms,
    );
}

macro_rules! constants {
    ($($name:ident: $ty:ty = $value:literal, $theirs:literal;)*) => {
        $(pub(crate) const $name: $ty = $value;)*
        /// Each constant by AMD's name.
        pub(crate) const CONSTANTS: &[(&str, i64)] = &[$(($theirs, $name as i64)),*];
    };
}

constants! {
    LANES: c_uint = 87, "hipDeviceAttributeWarpSize";
    DEVICE_TO_DEVICE: c_uint = 3, "hipMemcpyDeviceToDevice";
    HOST_MALLOC_PORTABLE: c_uint = 1, "hipHostMallocPortable";
    HOST_MALLOC_COHERENT: c_uint = 0x4000_0000, "hipHostMallocCoherent";
    LAUNCH_BUFFER_POINTER: usize = 1, "HIP_LAUNCH_PARAM_BUFFER_POINTER";
    LAUNCH_BUFFER_SIZE: usize = 2, "HIP_LAUNCH_PARAM_BUFFER_SIZE";
    LAUNCH_END: usize = 3, "HIP_LAUNCH_PARAM_END";
}

/// `hipDeviceProp_tR0600`. It is read only for the architecture's name, which no attribute gives.
///
/// The function without the suffix fills ROCm 5's layout, even on ROCm 7.
#[repr(C, align(8))]
pub(crate) struct Properties([u8; Self::BYTES]);

impl Properties {
    pub(crate) const BYTES: usize = 1472;
    /// The offset of `gcnArchName`, a `char[256]`.
    pub(crate) const ARCHITECTURE_OFFSET: usize = 1160;

    /// Such as `gfx90a:sramecc+:xnack-`.
    pub(crate) fn architecture(&self) -> String {
        ffi::text(&self.0[Self::ARCHITECTURE_OFFSET..][..256])
    }
}

impl Default for Properties {
    fn default() -> Self {
        Self([0; Self::BYTES])
    }
}
