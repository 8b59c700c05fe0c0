//! Another thread's graph capture, in global mode. Only its effect on other threads is modelled.

use std::cell::Cell;

use crate::code::INVALID_VALUE;
use crate::{Code, Outcome};

const RELAXED: u32 = 2;
const CAPTURE_UNSUPPORTED: Code = 900;
/// A call whose name contains one of these may wait for the device, which would invalidate a
/// capture.
const UNSAFE_CALLS: [&str; 9] = [
    "Synchronize",
    "Query",
    "Alloc",
    "Malloc",
    "Free",
    "ModuleLoad",
    "ModuleUnload",
    "Elapsed",
    "Instantiate",
];

thread_local!(static MODE: Cell<u32> = const { Cell::new(0) });

/// Sets this thread's mode, and gives the one before.
pub fn exchange_capture_mode(mode: u32) -> Outcome<u32> {
    if mode <= RELAXED { Ok(MODE.replace(mode)) } else { Err(INVALID_VALUE) }
}

/// Whether this thread may call `function` during the capture.
pub(crate) fn permit(function: &str) -> Outcome {
    let is_unsafe = UNSAFE_CALLS.iter().any(|part| function.contains(part));
    if is_unsafe && MODE.get() == 0 { Err(CAPTURE_UNSUPPORTED) } else { Ok(()) }
}
