//! What commands work on: buffers and pipelines.

mod buffer;
pub(crate) mod heap;
mod kernel;
mod pipeline;
mod unified;

pub(crate) use buffer::{Buffer, Mapping, Slice, Usage, map_error};
pub(crate) use kernel::{Form, Kernel};
pub(crate) use pipeline::{Pipeline, get_or_try_init};
