//! Copies between devices through host memory. Two staging buffers take turns, so that one device
//! fills one while the other device drains the other.
//!
//! Each queue is held back until the other is done with a buffer, so the caller does not wait.

use std::sync::Arc;

use super::sink::Sink;
use crate::Result;
use crate::device::{Need, Position, Queue, Slot};
use crate::memory::Extent;
use crate::unwind::on_unwind;

/// Overwrites `target`, which is on `writer`'s device and comes from an exclusive borrow, with
/// `source` of the same length.
pub(super) fn copy(writer: Sink<'_>, target: Extent<'_>, source: Extent<'_>) -> Result<()> {
    let (here, there) = (writer.device, source.device());
    writer.queue.limit_deferred_bytes()?;
    // A new queue avoids waiting for unrelated work on the source's device.
    let (queue, _in_use) = there.acquire_queue()?;
    let reader = Sink::new(there, &queue, None);
    // A backend's download may block, so it is not even asked before the source is ready.
    source.writers().try_for_each(|it| hold(reader.queue, &Some(it), Need::Results))?;

    let host = if there.info().pins_memory { there } else { here };
    let (pool, count) = (&host.state().staging, source.len().div_ceil(Slot::BYTES));
    let slots = (0..count.min(2)).map(|_| pool.take(host.driver(), writer.queue));
    let mut slots = slots.collect::<Result<Vec<_>>>()?;
    for index in 0..count {
        let (slot, offset) = (&mut slots[index as usize % 2], index * Slot::BYTES);
        let [to, from] = [target, source].map(|it| it.part(offset, Slot::BYTES));
        let start = slot.start();
        hold(reader.queue, &slot.filled_at, Need::Order)?;
        hold(reader.queue, &slot.drained_at, Need::Order)?;
        // SAFETY: the piece fits the slot, whose earlier uses are over when the backend gets this.
        // The slot outlives the position that it is given.
        let doubts = note_end(reader.queue, &mut slot.filled_at, || unsafe {
            reader.queue_download(start, from)
        })?;
        hold(writer.queue, &slot.filled_at, Need::Results)?;
        // SAFETY: as above.
        note_end(writer.queue, &mut slot.drained_at, || unsafe {
            writer.queue_upload(to, start, &doubts)
        })?;
    }
    slots.into_iter().for_each(|slot| pool.put(slot, writer.queue));
    Ok(())
}

/// Holds `queue` back until `position`, unless its own order sees to that.
fn hold(queue: &Arc<Queue>, position: &Option<Position>, need: Need) -> Result<()> {
    let pending = |it: &Position| Some((it.pending()?, it.ticket));
    match position.as_ref().filter(|it| !it.is_on(queue)).and_then(pending) {
        Some((other, ticket)) => queue.hold_until(&other, ticket, need),
        None => Ok(()),
    }
}

/// Runs `work`, and sets `end` to where that is done on `queue`, even if it fails or panics.
fn note_end<T>(
    queue: &Arc<Queue>,
    end: &mut Option<Position>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut abandon = || *end = Some(queue.position());
    let attempt = || work().and_then(|value| Ok((value, queue.record_fence()?)));
    let (value, ticket) = on_unwind(attempt, &mut abandon).inspect_err(|_| abandon())?;
    *end = Some(queue.position_at(ticket));
    Ok(value)
}
