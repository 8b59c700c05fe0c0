//! The types and constants of `cuda.h` that have no twin in HIP, under NVIDIA's names.
//!
//! They are declared here so that a build depends on no toolkit. Tests compare them with cudarc's.

use std::ffi::{c_uint, c_void};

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
        CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    }
    CUfunction_attribute { CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8, }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    }
    CUmemorytype { CU_MEMORYTYPE_DEVICE = 2, }
    { CU_MEMHOSTALLOC_PORTABLE = 1, }
}

/// Declares structs, and a test that cudarc's of those names are laid out alike.
macro_rules! structures {
    ($($name:ident { $($field:ident: $ty:ty,)* })*) => {
        anygpu_vendor::structures! { $($name { $($field: $ty,)* })* }

        #[test]
        fn the_layouts_are_cudarcs() {
            use std::alloc::Layout;
            use std::mem::offset_of;

            use cudarc::driver::sys as theirs;

            $(
                assert_eq!(Layout::new::<$name>(), Layout::new::<theirs::$name>());
                $(assert_eq!(offset_of!($name, $field), offset_of!(theirs::$name, $field));)*
            )*
        }
    };
}

structures! {
    CUDA_MEMCPY2D {
        srcXInBytes: usize,
        srcY: usize,
        srcMemoryType: c_uint,
        srcHost: *const c_void,
        srcDevice: u64,
        srcArray: *mut c_void,
        srcPitch: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstMemoryType: c_uint,
        dstHost: *mut c_void,
        dstDevice: u64,
        dstArray: *mut c_void,
        dstPitch: usize,
        WidthInBytes: usize,
        Height: usize,
    }

    CUDA_MEMCPY3D {
        srcXInBytes: usize,
        srcY: usize,
        srcZ: usize,
        srcLOD: usize,
        srcMemoryType: c_uint,
        srcHost: *const c_void,
        srcDevice: u64,
        srcArray: *mut c_void,
        reserved0: *mut c_void,
        srcPitch: usize,
        srcHeight: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstZ: usize,
        dstLOD: usize,
        dstMemoryType: c_uint,
        dstHost: *mut c_void,
        dstDevice: u64,
        dstArray: *mut c_void,
        reserved1: *mut c_void,
        dstPitch: usize,
        dstHeight: usize,
        WidthInBytes: usize,
        Height: usize,
        Depth: usize,
    }

    CUDA_MEMSET_NODE_PARAMS {
        dst: u64,
        pitch: usize,
        value: c_uint,
        elementSize: c_uint,
        width: usize,
        height: usize,
    }

    CUDA_KERNEL_NODE_PARAMS {
        func: *mut c_void,
        gridDimX: c_uint,
        gridDimY: c_uint,
        gridDimZ: c_uint,
        blockDimX: c_uint,
        blockDimY: c_uint,
        blockDimZ: c_uint,
        sharedMemBytes: c_uint,
        kernelParams: *mut *mut c_void,
        extra: *mut *mut c_void,
        kern: *mut c_void,
        ctx: *mut c_void,
    }
}
