//! The runtime's promises, checked through the public API and mostly over a mock backend.
#![allow(clippy::unwrap_used, reason = "a helper fails its test by panicking")]

mod abort;
mod allocator;
mod checker;
mod child;
mod cpu_code;
mod cpu_launches;
mod cpu_records;
mod cpu_threads;
mod cpu_variants;
mod debugging;
mod declarations;
mod discovery;
mod dlpack;
mod failure;
#[cfg(unix)]
mod fork;
mod graphs;
mod guards;
mod held;
mod independence;
mod interop;
mod interpreter;
mod kernel_cache;
mod kernels;
mod launch;
mod layout;
mod lazy;
mod lifetime;
mod manual;
mod mock;
mod modules;
mod panics;
mod profile;
mod selection;
mod spans;
mod streams;
mod test_devices;
mod typed;
mod waking;
mod wgpu_interop;

/// Asserts that `$outcome` is an error that matches `$pattern`.
macro_rules! assert_fails {
    ($outcome:expr, $pattern:pat $(if $guard:expr)?) => {
        match $outcome {
            Err($pattern) $(if $guard)? => {}
            other => panic!("expected {}, and got {other:?}", stringify!($pattern $(if $guard)?)),
        }
    };
}
use assert_fails;
