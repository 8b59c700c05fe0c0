//! What generated code is called with.

use cranelift_codegen::isa::{CallConv, TargetIsa};

// An `Entry` runs a row of workgroups. `bindings` has an entry for each parameter, and `scratch` is
// aligned to 64 bytes and as large as the kernel's plan says.
cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        /// On Windows too, so that `avx2` need know only one convention.
        pub(crate) type Entry =
            unsafe extern "sysv64" fn(bindings: *const Binding, scratch: *mut u8, row: *const Row);

        pub(crate) fn convention(_: &dyn TargetIsa) -> CallConv {
            CallConv::SystemV
        }
    } else {
        pub(crate) type Entry =
            unsafe extern "C" fn(bindings: *const Binding, scratch: *mut u8, row: *const Row);

        pub(crate) fn convention(isa: &dyn TargetIsa) -> CallConv {
            isa.default_call_conv()
        }
    }
}

/// One argument.
#[repr(C)]
pub(crate) struct Binding {
    pub(crate) start: *mut u8,
    /// Its runtime-sized array. The first element can be read even if the array is empty.
    pub(crate) elements: *mut u8,
    pub(crate) len: u32,
}

/// Workgroups that are consecutive in x.
#[repr(C)]
pub(crate) struct Row {
    pub(crate) first: [u32; 3],
    /// The x just after the last, which is above the first's.
    pub(crate) end: u32,
    pub(crate) grid: [u32; 3],
}
