//! One run of a launch, shared out through the pool.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::abi::Binding;
use crate::arguments::Arguments;
use crate::code::Code;
use crate::copies::Copies;
use crate::partition::Partition;
use crate::pool;
use crate::scratch::Scratch;

struct Run {
    code: Arc<Code>,
    arguments: Arc<Arguments>,
    partition: Partition,
    /// Where each thread needs its own copy of the reductions, the first gets the originals.
    are_originals_taken: AtomicBool,
    finished_copies: Mutex<Vec<Copies>>,
}

/// Runs every item of `partition`, and returns when no thread is running any.
///
/// # Safety
///
/// As for [`Code::run`].
pub(crate) unsafe fn run(code: &Arc<Code>, arguments: &Arc<Arguments>, partition: Partition) {
    let (count, last_cost, started) =
        (partition.items(), &code.nanoseconds_per_item, Instant::now());
    let run = Arc::new(Run {
        code: Arc::clone(code),
        arguments: Arc::clone(arguments),
        partition,
        are_originals_taken: AtomicBool::new(false),
        finished_copies: Mutex::default(),
    });
    let expected = Duration::from_nanos(last_cost.load(Relaxed).saturating_mul(count));
    pool::share(Arc::clone(&run) as Arc<dyn pool::Work>, count, expected);
    for copies in std::mem::take(&mut *run.finished_copies.lock()) {
        // SAFETY: the memory is alive and ours, as the caller promises, and every thread is done.
        unsafe { copies.merge() };
    }
    last_cost.store((started.elapsed().as_nanos() as u64).div_ceil(count), Relaxed);
}

impl Run {
    fn run_with(&self, bindings: &[Binding], next: &mut dyn FnMut() -> Option<Range<u64>>) {
        let (code, mut items) = (&*self.code, 0..0);
        let ranges = iter::from_fn(|| {
            // After an abort the chunks are still taken, so that no helper comes back for them.
            while items.is_empty() || code.status.is_stopping() {
                items = next()?;
            }
            Some(self.partition.take_range(&mut items, code.max_items_per_call))
        });
        // SAFETY: `run`, the only way here, was promised all that this needs, and the pool picks
        // threads that have the stack.
        unsafe { code.run(bindings, &mut Scratch::default(), ranges) };
    }
}

impl pool::Work for Run {
    fn stack_bytes(&self) -> usize {
        self.code.stack_bytes()
    }

    fn run(&self, next: &mut dyn FnMut() -> Option<Range<u64>>) {
        let Arguments { bindings, reductions, .. } = &*self.arguments;
        if !self.code.variant.privatises || !self.are_originals_taken.swap(true, Relaxed) {
            return self.run_with(bindings, next);
        }
        // A thread that cannot get copies leaves the work to the one that has the originals.
        if let Ok(copies) = Copies::new(bindings, reductions) {
            self.run_with(&copies.bindings, next);
            self.finished_copies.lock().push(copies);
        }
    }
}
