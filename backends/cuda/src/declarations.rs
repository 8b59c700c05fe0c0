//! What this crate assumes of NVIDIA's interface, so that tests can compare it with `cuda.h`.

use crate::{api, status};

/// Each function of the driver, with the Rust type of its parameters.
pub fn functions() -> Vec<(&'static str, &'static str)> {
    [api::VersionApi::prototypes(), api::Api::prototypes()].concat()
}

/// Each status code, by NVIDIA's name.
pub fn constants() -> Vec<(&'static str, i64)> {
    status::CODES.iter().map(|code| (code.1, code.0.into())).collect()
}
