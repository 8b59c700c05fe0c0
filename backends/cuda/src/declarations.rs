//! What this crate assumes of NVIDIA's interface, so that tests can compare it with `cuda.h`.

use anygpu_vendor::api::{self, Api, GraphApi, VersionApi};
use anygpu_vendor::ffi::Dialect::Cuda;

use crate::api::{CudaApi, NodeApi};
use crate::{status, types};

/// Each function of the driver, with the Rust type of its parameters.
pub fn functions() -> Vec<(&'static str, &'static str)> {
    let shared = [VersionApi::prototypes, Api::prototypes, GraphApi::prototypes];
    let own = [CudaApi::prototypes, NodeApi::prototypes];
    shared.into_iter().chain(own).flat_map(|table| table(Cuda)).collect()
}

/// Each status code and shared constant, by NVIDIA's name, and each struct's layout.
pub fn constants() -> Vec<(&'static str, i64)> {
    let codes = status::CODES.iter().map(|code| (code.1, code.0.into()));
    codes.chain(api::constants(Cuda)).chain(types::LAYOUTS.iter().copied()).collect()
}
