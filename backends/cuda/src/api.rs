//! The functions of `libcuda` that the backend calls, in cudarc's types.
//!
//! cudarc's own functions are not called. They panic where the library or a symbol is missing,
//! prefer `libcuda.so`, which may be a stub, and return an enum that lacks some real codes.

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_void};

use cudarc::driver::sys::{
    CUDA_MEMCPY2D, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUjit_option, CUmodule, CUpointer_attribute, CUstream,
    CUstreamCaptureMode,
};

/// Declares the table, and has tests compile a call of each of cudarc's with the same arguments.
macro_rules! driver_functions {
    ($(fn $name:ident($($argument:ident: $ty:ty),* $(,)?);)*) => {
        anygpu_vendor::functions! {
            /// Every one is in every driver from CUDA 12.0 on.
            struct Api, judged by crate::status::CODES;
            $(fn $name($($argument: $ty),*);)*
            // Drivers keep it, but CUDA 13's bindings have only a `_v2` that came with 12.8.
            fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
        }

        $(#[cfg(test)]
        // SAFETY: it is never called.
        const _: fn($($ty),*) = |$($argument),*| unsafe {
            let _ = cudarc::driver::sys::$name($($argument),*);
        };)*
    };
}

anygpu_vendor::functions! {
    /// What can be asked of a driver of any age.
    struct VersionApi, judged by crate::status::CODES;
    fn cuDriverGetVersion(version: *mut c_int);
}

driver_functions! {
    fn cuInit(flags: c_uint);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    fn cuDeviceGetPCIBusId(id: *mut c_char, len: c_int, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);

    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxSetCurrent(context: CUcontext);
    fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint);

    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(memory: *mut c_void);
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemsetD8Async(target: CUdeviceptr, value: c_uchar, count: usize, stream: CUstream);
    fn cuMemsetD32Async(target: CUdeviceptr, value: c_uint, count: usize, stream: CUstream);
    fn cuMemcpyHtoDAsync_v2(
        target: CUdeviceptr, source: *const c_void, len: usize, stream: CUstream,
    );
    fn cuMemcpyDtoHAsync_v2(target: *mut c_void, source: CUdeviceptr, len: usize, stream: CUstream);
    fn cuMemcpyDtoDAsync_v2(target: CUdeviceptr, source: CUdeviceptr, len: usize, stream: CUstream);
    fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);
    fn cuMemcpyPeerAsync(
        target: CUdeviceptr, target_context: CUcontext,
        source: CUdeviceptr, source_context: CUcontext, len: usize, stream: CUstream,
    );
    fn cuPointerGetAttribute(
        value: *mut c_void, attribute: CUpointer_attribute, address: CUdeviceptr,
    );

    fn cuThreadExchangeStreamCaptureMode(mode: *mut CUstreamCaptureMode);
    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuCtxSynchronize();
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);

    fn cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void,
        count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void,
    );
    fn cuModuleUnload(module: CUmodule);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuLaunchKernel(
        function: CUfunction,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: CUstream,
        parameters: *mut *mut c_void, extra: *mut *mut c_void,
    );
}
