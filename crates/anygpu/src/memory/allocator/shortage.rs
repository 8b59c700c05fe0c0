//! Making room for a call that ran out of memory.

use std::ptr;

use crate::{Device, Error, Result, discovery};

/// Runs `attempt` until it has room, or no cache on `device`'s memory holds anything.
///
/// Meanwhile no other thread gets a block from the driver. So none takes the room that is made,
/// and since each round frees a block that cannot be replaced, the rounds end.
pub(crate) fn retry_with_room<T>(
    device: &Device,
    attempt: &mut dyn FnMut() -> Result<T>,
) -> Result<T> {
    device.trim()?;
    let neighbours = discovery::sharing_memory_with(device);
    let own = &device.engine().allocator;
    let mut all: Vec<_> = neighbours.iter().map(|it| &it.engine().allocator).chain([own]).collect();
    // A neighbour that is short too takes the turns in the same order.
    all.sort_by_key(|&it| ptr::from_ref(it));
    let _turns: Vec<_> = all.iter().map(|it| it.turn.write()).collect();

    own.evict(|_| 0);
    loop {
        let mut outcome = attempt();
        let Err(Error::OutOfMemory { memory, .. }) = &mut outcome else { return outcome };
        let stats = own.stats();
        if stats.cached == 0 && all.iter().all(|it| it.stats().cached == 0) {
            *memory = Some(Box::new(stats));
            return outcome;
        }
        all.iter().for_each(|it| it.evict(|_| 0));
    }
}
