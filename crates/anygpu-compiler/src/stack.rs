//! Room for recursion that a caller's thread may not have.

use std::{io, panic, thread};

/// Enough for source at every limit in an unoptimised build. Only touched pages cost memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a thread with a large stack, and waits for it.
///
/// naga and the passes here recurse over the shape of the source.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("anygpu-compile".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot start the compiler's thread: {cause}"))
        })?;
        Ok(thread.join().unwrap_or_else(|bug| panic::resume_unwind(bug)))
    })
}
