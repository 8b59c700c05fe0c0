//! The runtime's functions as `hip-sys` links them.
//!
//! Only their addresses are taken: its error type is an enum that lacks the newer codes.

use std::any::type_name_of_val;
use std::ffi::c_void;

use anygpu_hal::{Absence, AbsenceKind};
use anygpu_vendor::Library;
use hip_sys::hiprt;

macro_rules! inferred {
    ($argument:ident) => {
        _
    };
}

macro_rules! link {
    ($(fn $name:ident($($argument:ident: $ty:ty),* $(,)?);)*) => {
        fn linked(name: &str) -> Option<*const c_void> {
            match name {
                $(stringify!($name) => Some(hiprt::$name as *const c_void),)*
                "hipRuntimeGetVersion" => Some(hiprt::hipRuntimeGetVersion as *const c_void),
                _ => None,
            }
        }

        /// Each function's name, and its type in `hip-sys`.
        pub(crate) fn prototypes() -> Vec<(&'static str, &'static str)> {
            vec![$({
                let function: unsafe extern "C" fn($(inferred!($argument)),*) -> _ = hiprt::$name;
                (stringify!($name), type_name_of_val(&function))
            }),*]
        }
    };
}
crate::api::with_runtime_functions!(link);

/// The library that the program was linked with.
pub(crate) fn load() -> Result<Library, Absence> {
    Library::containing(hiprt::hipInit as *const c_void, "hipInit").map_err(|cause| {
        Absence::new(AbsenceKind::BrokenLibrary, format!("the HIP runtime is linked, but {cause}"))
            .with_remedy("build without the `hip-linked` feature")
    })
}

/// `hip-sys` lacks the newest functions, so those are looked up.
pub(crate) fn find(library: &Library, name: &str) -> Option<*const c_void> {
    linked(name).or_else(|| library.find(name))
}
