//! What generated code is called with.

/// Runs a row of workgroups. `bindings` has an entry for each parameter, and `scratch` is aligned
/// to 64 bytes and as large as the kernel's plan says.
pub(crate) type Entry =
    unsafe extern "C" fn(bindings: *const Binding, scratch: *mut u8, row: *const Row);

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
