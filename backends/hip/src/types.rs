//! The structs that describe a graph's nodes, under AMD's names. Tests compare them with its headers.

use std::ffi::{c_uint, c_void};

anygpu_vendor::structures! {
    hipKernelNodeParams {
        blockDim: [c_uint; 3],
        extra: *mut *mut c_void,
        func: *mut c_void,
        gridDim: [c_uint; 3],
        kernelParams: *mut *mut c_void,
        sharedMemBytes: c_uint,
    }

    hipMemsetParams {
        dst: u64,
        elementSize: c_uint,
        height: usize,
        pitch: usize,
        value: c_uint,
        width: usize,
    }

    hipPitchedPtr {
        ptr: u64,
        pitch: usize,
        xsize: usize,
        ysize: usize,
    }

    hipMemcpy3DParms {
        srcArray: *mut c_void,
        srcPos: [usize; 3],
        srcPtr: hipPitchedPtr,
        dstArray: *mut c_void,
        dstPos: [usize; 3],
        dstPtr: hipPitchedPtr,
        extent: [usize; 3],
        kind: c_uint,
    }
}

/// [`hipMemsetParams`] in CUDA's order, which the notes on HIP 7.0 announce.
#[repr(C)]
pub(crate) struct ReorderedMemsetParams {
    pub(crate) dst: u64,
    pub(crate) pitch: usize,
    pub(crate) value: c_uint,
    pub(crate) element_size: c_uint,
    pub(crate) width: usize,
    pub(crate) height: usize,
}
