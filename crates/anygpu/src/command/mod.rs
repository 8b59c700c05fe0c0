//! The third layer: work as a value.
//!
//! A call is planned into a [`Command`](value::Command), which is checked, and has its staging and
//! splitting decided. A [`Sink`] then either submits it to a queue, or keeps it for a [`Graph`].

mod capture;
mod copy;
mod debug;
mod fill;
mod graph;
mod host;
mod launch;
mod peers;
mod recording;
mod sink;
mod strided;
mod submit;
mod value;
mod via_host;

pub(crate) use capture::{Capture, forbid_in_capture};
pub use graph::Graph;
pub use launch::{Args, Argument, Arguments, Grid};
pub(crate) use launch::{Bind, BindAll, Bound, Size};
pub(crate) use peers::is_direct;
pub(crate) use sink::Sink;
