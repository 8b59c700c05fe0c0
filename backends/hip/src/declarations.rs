//! All that this crate assumes of AMD's interface, so that tests can compare it with the real one.

use anygpu_vendor::Rtc;
use anygpu_vendor::api::{Api, GraphApi, VersionApi};
use anygpu_vendor::ffi::Dialect::Hip;

use crate::{api, compiler, status, types};

/// The size of `hipDeviceProp_tR0600`, and the offset of its `gcnArchName`.
pub const PROPERTIES_LAYOUT: (usize, usize) =
    (api::Properties::BYTES, api::Properties::ARCHITECTURE_OFFSET);

/// Each function of the runtime and of hipRTC, with the Rust type of its parameters.
pub fn functions() -> Vec<(&'static str, &'static str)> {
    let shared = [VersionApi::prototypes, Api::prototypes, GraphApi::prototypes, Rtc::prototypes];
    let own = [api::HipApi::prototypes, api::NodeApi::prototypes];
    shared.into_iter().chain(own).flat_map(|table| table(Hip)).collect()
}

/// Each constant and status code, by AMD's name, and each struct's layout.
pub fn constants() -> Vec<(&'static str, i64)> {
    let codes = status::CODES.iter().chain(compiler::CODES).map(|code| (code.1, code.0.into()));
    let own = api::CONSTANTS.iter().chain(types::LAYOUTS).copied();
    own.chain(anygpu_vendor::api::constants(Hip)).chain(codes).collect()
}

/// The functions that are taken from `hip-sys`, with the types that it gives them.
#[cfg(feature = "linked")]
pub fn linked_functions() -> Vec<(&'static str, &'static str)> {
    crate::linked::functions().into_iter().map(|(name, ty, _)| (name, ty)).collect()
}
