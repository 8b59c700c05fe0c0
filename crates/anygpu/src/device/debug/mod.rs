//! What kernels print and assert, from the submission of their work to the wait that reports it.

mod doubts;
mod logs;
mod readout;
mod verdict;

pub(crate) use doubts::Doubts;
pub(crate) use logs::{DebugLogs, Waited};
pub(crate) use readout::Readout;
