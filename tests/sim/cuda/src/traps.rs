//! The old functions that `cuda.h` hides behind their `_v2` successors. The real driver exports
//! them with 32-bit sizes or other semantics, so a loader that asks for one has a bug.

use anygpu_sim_core::code::NOT_SUPPORTED;
use anygpu_sim_core::export;
use anygpu_sim_core::journal::violation;

use crate::LIBRARY;

macro_rules! traps {
    ($($name:ident)*) => {
        export! {$(
            Anytime fn $name(_) { Err(violation(NOT_SUPPORTED, "this name needs the suffix `_v2`")) }
        )*}
    };
}

traps! {
    cuCtxPopCurrent cuCtxPushCurrent cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset
    cuDeviceTotalMem cuEventDestroy cuGraphAddKernelNode cuMemAlloc cuMemAllocHost cuMemFree
    cuMemGetInfo cuMemHostRegister cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync
    cuMemcpyHtoD cuMemcpyHtoDAsync cuMemsetD8 cuMemsetD16 cuMemsetD32 cuModuleGetGlobal
    cuStreamDestroy
}
