//! [`Untyped`], which both a launch and the declaration of a native kernel take.

/// Passes a buffer, a view or a `&[u8]` as raw bytes, without comparing types.
///
/// Its size and access are still checked, and any offset works.
#[derive(Clone, Copy, Debug)]
pub struct Untyped<A>(pub A);
