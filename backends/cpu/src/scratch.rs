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

/// A block of at least `bytes`, to be [kept](keep) afterwards.
pub(crate) fn take(bytes: u64) -> hal::Result<Block> {
    // A thread that waits from a destructor may have lost its locals already.
    let kept = OWN.try_with(|own| own.lock().take()).ok().flatten();
    kept.filter(|it| it.len() as u64 >= bytes).map_or_else(|| Block::zeroed(bytes), Ok)
}

pub(crate) fn keep(block: Block) {
    _ = OWN.try_with(|own| *own.lock() = Some(block));
}

/// Frees what every thread keeps.
pub(crate) fn free_all() {
    SLOTS.lock().iter().filter_map(Weak::upgrade).for_each(|slot| *slot.lock() = None);
}
