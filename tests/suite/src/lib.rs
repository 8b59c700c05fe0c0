//! What the test binaries in `tests/` share.

use std::env;

/// Whether the comma-separated `ANYGPU_REQUIRE` has `name`, which makes its absence a failure.
pub fn is_required(name: &str) -> bool {
    let required = env::var("ANYGPU_REQUIRE").unwrap_or_default();
    required.split(',').any(|item| item.trim().eq_ignore_ascii_case(name))
}
