//! Each thread's scratch memory, which it keeps so that a warm launch allocates none.

use std::sync::{Arc, Weak};

use anygpu_hal as hal;
use parking_lot::Mutex;

use crate::memory::Block;

type Slot = Mutex<Option<Block>>;

static SLOTS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: Arc<Slot> = {
        let (own, mut slots) = (Arc::default(), SLOTS.lock());
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&own));
        own
    };
}

/// The thread's block, taken on first need and put back when this is dropped. The launches of a
/// graph share one.
#[derive(Default)]
pub(crate) struct Scratch(Option<Block>);

impl Scratch {
    /// A block of at least `bytes`.
    pub(crate) fn get(&mut self, bytes: u64) -> hal::Result<&Block> {
        // A thread that waits from a destructor may have lost its locals already.
        let kept = self.0.take().or_else(|| OWN.try_with(|own| own.lock().take()).ok()?);
        let block = kept.filter(|it| it.len() as u64 >= bytes);
        Ok(self.0.insert(block.map_or_else(|| Block::zeroed(bytes), Ok)?))
    }

    /// Puts the block back, for another of these on the same thread.
    pub(crate) fn release(&mut self) {
        if let Some(block) = self.0.take() {
            _ = OWN.try_with(|own| *own.lock() = Some(block));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.release();
    }
}

/// Frees what every thread keeps.
pub(crate) fn free_all() {
    SLOTS.lock().iter().filter_map(Weak::upgrade).for_each(|slot| *slot.lock() = None);
}
