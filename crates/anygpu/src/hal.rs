//! What a backend in another crate needs: the [`Backend`] and [`Device`] traits, and the types that
//! they use.
//!
//! A backend is thin and unchecked. The runtime above it validates, orders, stages, splits and caches.
//! To add one, implement both traits and pass it to [`register`](crate::register). It gets each kernel
//! as a [`Program`], whose [module](Program::module) naga's writers take. With the `check` feature,
//! `Interpreter` runs one on the host.
//!
//! Methods added later will have defaults, and descriptors may gain fields. So only anygpu makes
//! descriptors: a backend reads them.

#[cfg(feature = "check")]
pub use anygpu_check::Interpreter;
pub use anygpu_hal::*;
