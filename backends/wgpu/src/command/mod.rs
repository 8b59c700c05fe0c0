//! Encoding commands, submitting them, and waiting for them.
//!
//! `queue` gathers wgpu's own commands into a `batch`, and submits that to the `timeline`. On top of
//! the queue, `bind` dispatches a kernel on views where they lie, as `placement` finds them. `blit`
//! uses that to fill and copy at any alignment, `indirect` to plan a dispatch on the device, and
//! `launch` to run a kernel on any views at all.

mod batch;
mod bind;
mod blit;
mod indirect;
mod launch;
mod marker;
mod placement;
mod queue;
mod shared;
mod timeline;

pub(crate) use bind::{Argument, Groups, dispatch};
pub(crate) use blit::Blitter;
pub(crate) use indirect::Planner;
pub(crate) use launch::launch;
pub(crate) use queue::Queue;
pub(crate) use shared::SharedQueue;
pub(crate) use timeline::{Submission, Timeline};
