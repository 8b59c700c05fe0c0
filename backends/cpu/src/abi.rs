//! What generated code is called with.

use crate::host;

// An `Entry` runs a range of the grid. `bindings` has an entry for each parameter, and `scratch` is
// aligned to 64 bytes and as large as the kernel's code says.
cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        /// System V on Windows too, so that the x86 back end need know only one convention.
        pub(crate) type Entry =
            unsafe extern "sysv64" fn(bindings: *const Binding, scratch: *mut u8, range: *const Range);
    } else {
        pub(crate) type Entry =
            unsafe extern "C" fn(bindings: *const Binding, scratch: *mut u8, range: *const Range);
    }
}

/// One argument.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Binding {
    pub(crate) start: *mut u8,
    /// Its runtime-sized array. The first element can be read even if the array is empty.
    pub(crate) elements: *mut u8,
    pub(crate) len: u32,
    pub(crate) footprint: Footprint,
}

/// How likely an argument is to be out of the cache by the time that it is next used.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Footprint {
    Small,
    Large,
    /// It is large, and the launch's arguments together take over half of the last-level cache.
    BeyondCache,
}

impl Footprint {
    const MIN_LARGE_BYTES: u64 = 8 << 20;

    /// That of `bytes`, among arguments of `total_bytes`.
    pub(crate) fn of(bytes: u64, total_bytes: u64) -> Self {
        match bytes {
            ..Self::MIN_LARGE_BYTES => Self::Small,
            _ if total_bytes <= host::cache_bytes() / 2 => Self::Large,
            _ => Self::BeyondCache,
        }
    }
}

/// A part of the grid that is not empty, and is one deep on the last of the gang's
/// [axes](crate::plan::Gang::axes). It counts invocations if the kernel is packed, and otherwise
/// workgroups.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Range {
    pub(crate) first: [u32; 3],
    pub(crate) end: [u32; 3],
    /// The whole grid, in workgroups.
    pub(crate) grid: [u32; 3],
}
