//! The functions of `libcuda` that have no twin in HIP. Tests compare these and the shared ones
//! with cudarc's and with NVIDIA's header.

use std::ffi::{c_int, c_uint, c_void};

use anygpu_vendor::ffi::Handle;

use crate::types::{
    CUDA_KERNEL_NODE_PARAMS, CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS,
};

/// Asserts that cudarc's functions take arguments of the same sizes.
#[cfg(test)]
macro_rules! compare {
    ($(fn $ours:ident = $name:ident | $hip:ident $arguments:tt;)*) => {
        compare! { $(fn $name $arguments;)* }
    };
    ($(fn $name:ident($($argument:ident: $ty:ty),* $(,)?);)*) => {$({
        // The call is never made. It only gives each of these cudarc's type.
        $(let $argument = None;)*
        let theirs: &[usize] = &[$(size_of_absent(&$argument)),*];
        // SAFETY: it is never called.
        let _ = || Some(unsafe { cudarc::driver::sys::$name($($argument?),*) });
        let ours: &[usize] = &[$(size_of::<$ty>()),*];
        assert_eq!(ours, theirs, stringify!($name));
    })*};
}

macro_rules! declare {
    (required { $($functions:tt)* } nodes { $($nodes:tt)* }) => {
        anygpu_vendor::functions! {
            /// Every driver from CUDA 12.0 on has all of these.
            pub(crate) struct CudaApi;
            $($functions)*
        }

        anygpu_vendor::functions! {
            /// The functions that add nodes to a graph.
            pub(crate) struct NodeApi;
            $($nodes)*
        }

        #[test]
        fn prototypes_are_cudarcs() {
            use std::ffi::c_char;

            fn size_of_absent<T>(_: &Option<T>) -> usize {
                size_of::<T>()
            }
            compare! { $($functions)* $($nodes)* }
            anygpu_vendor::with_graph_functions!(compare);
            anygpu_vendor::with_shared_functions!(compare);
        }
    };
}

declare! {
    required {
        fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
        fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
        fn cuDevicePrimaryCtxRelease_v2(device: c_int);
        fn cuCtxGetCurrent(context: *mut *mut c_void);
        fn cuCtxSetCurrent(context: *mut c_void);
        fn cuCtxEnablePeerAccess(peer: Handle, flags: c_uint);
        fn cuThreadExchangeStreamCaptureMode(mode: *mut c_uint);
        fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: Handle);
        fn cuMemcpyPeerAsync(
            target: u64, target_context: Handle, source: u64, source_context: Handle,
            len: usize, stream: Handle,
        );
        fn cuModuleLoadDataEx(
            module: *mut Handle, image: *const c_void,
            count: c_uint, options: *mut c_uint, values: *mut *mut c_void,
        );
        fn cuFuncSetAttribute(kernel: Handle, attribute: c_uint, value: c_int);
    }
    nodes {
        fn cuGraphAddKernelNode_v2(
            node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
            launch: *const CUDA_KERNEL_NODE_PARAMS,
        );
        fn cuGraphAddMemsetNode(
            node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
            fill: *const CUDA_MEMSET_NODE_PARAMS, context: Handle,
        );
        fn cuGraphAddMemcpyNode(
            node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
            copy: *const CUDA_MEMCPY3D, context: Handle,
        );
    }
}
