//! Which threads may run a kernel. Each has *room* on its stack for frames of up to some size.

use std::io;
use std::thread::{self, JoinHandle};

/// The room of a caller that waits. Its stack is unknown, so a kernel takes no more of it than any
/// call to a library might.
pub(crate) const CALLERS_ROOM: usize = 4 << 10;
/// The least room of the backend's own threads. Few kernels need more.
pub(crate) const USUAL_ROOM: usize = 64 << 10;
/// For the Rust code beneath a kernel, thread-local data and signal handlers.
const MARGIN: usize = 512 << 10;

/// The room to give threads that must run a frame of `bytes`. It doubles, so they are seldom replaced.
pub(crate) fn room_for(bytes: usize) -> usize {
    bytes.next_power_of_two().max(USUAL_ROOM)
}

pub(crate) fn spawn(
    name: &str,
    room: usize,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.into()).stack_size(room + MARGIN).spawn(work)
}
