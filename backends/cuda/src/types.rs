//! The types and constants of `cuda.h` that the backend uses, under NVIDIA's names.
//!
//! They are declared here so that a build depends on no toolkit. Tests compare them with cudarc's.

use std::ffi::{c_int, c_uint, c_void};

pub(crate) type CUdevice = c_int;
pub(crate) type CUdeviceptr = u64;
pub(crate) type CUcontext = *mut c_void;
pub(crate) type CUevent = *mut c_void;
pub(crate) type CUfunction = *mut c_void;
pub(crate) type CUmodule = *mut c_void;
pub(crate) type CUstream = *mut c_void;

/// Declares constants, each under the path that cudarc has for it.
macro_rules! constants {
    ($($($group:ident)? { $($name:ident = $value:literal,)* })*) => {
        $($(pub(crate) const $name: c_uint = $value;)*)*

        #[test]
        fn constants_are_cudarcs() {
            $({
                use cudarc::driver::sys$(::$group)? as theirs;
                $(assert_eq!($name, theirs::$name as c_uint, stringify!($name));)*
            })*
        }
    };
}

constants! {
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
        CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
        CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    }
    CUpointer_attribute {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    }
    CUmemorytype { CU_MEMORYTYPE_DEVICE = 2, }
    CUstream_flags { CU_STREAM_NON_BLOCKING = 1, }
    CUevent_flags {
        CU_EVENT_DEFAULT = 0,
        CU_EVENT_DISABLE_TIMING = 2,
    }
    { CU_MEMHOSTALLOC_PORTABLE = 1, }
}

/// Declares a struct, and a test that cudarc's of that name is laid out alike.
macro_rules! structure {
    ($name:ident { $($field:ident: $ty:ty,)* }) => {
        #[repr(C)]
        #[derive(Default)]
        #[expect(non_snake_case, reason = "the vendor's names")]
        pub(crate) struct $name { $(pub(crate) $field: $ty,)* }

        #[test]
        fn the_layout_is_cudarcs() {
            use std::alloc::Layout;
            use std::mem::offset_of;

            use cudarc::driver::sys as theirs;

            assert_eq!(Layout::new::<$name>(), Layout::new::<theirs::$name>());
            $(assert_eq!(offset_of!($name, $field), offset_of!(theirs::$name, $field));)*
        }
    };
}

structure!(CUDA_MEMCPY2D {
    srcXInBytes: usize,
    srcY: usize,
    srcMemoryType: c_uint,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr,
    srcArray: *mut c_void,
    srcPitch: usize,
    dstXInBytes: usize,
    dstY: usize,
    dstMemoryType: c_uint,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr,
    dstArray: *mut c_void,
    dstPitch: usize,
    WidthInBytes: usize,
    Height: usize,
});
