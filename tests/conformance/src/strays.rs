//! The cases whose kernels go out of bounds on purpose, which the checker must not report.

use anygpu::{Device, DeviceKind, Hazard};

use crate::check::Checked;

/// Starts of names. The runtime's cases rely on the end of a buffer in place of a guard.
const STRAYING: &[&str] = &[
    "bad_input::",
    "between::",
    "features::",
    "language::composites::explicit_alignment_and_size",
    "language::composites::indices_are_clamped",
    "language::composites::matrices_in_buffers",
    "language::elision::loops_that_leave_their_view",
    "language::elision::vectors_at_the_end_of_a_view",
    "language::large_values::copies_keep_to_their_view",
    "language::variables::stores_are_seen_by_later_loads",
    "launch::",
    "memory::",
    "spellings::a_let_is_not_a_constant",
    "spellings::pointers_keep_to_their_view",
    "streams::",
    "transfers::",
];

/// `device`, or in place of a checker one that reports only races, if the case needs that.
pub(crate) fn tolerant(device: &Device, case: &str) -> Checked<Device> {
    let strays = STRAYING.iter().any(|start| case.starts_with(start));
    if strays && device.id().kind() == DeviceKind::CHECK {
        return Ok(Device::checker(&[Hazard::Race, Hazard::UnorderedAtomics])?);
    }
    Ok(device.clone())
}
