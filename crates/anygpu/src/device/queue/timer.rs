//! The profiler's side of a device: it turns pairs of timestamps into records, once they are
//! reached.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::clock::Timestamp;
use crate::profile::Record;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::{DeviceId, Operation, Result};

/// CUDA and HIP give a time as an `f32`, which is exact to a tenth of a microsecond up to here.
const MAX_ANCHOR_AGE: Duration = Duration::from_secs(1);

/// What is given the records.
pub(crate) type Listener = Arc<dyn Fn(&Record) + Send + Sync>;

/// What a record is about.
pub(crate) struct Activity {
    pub(crate) operation: Operation,
    pub(crate) kernel: Option<Arc<str>>,
    pub(crate) bytes: u64,
}

struct Pending {
    activity: Activity,
    start: Timestamp,
    end: Timestamp,
    listeners: Vec<Listener>,
}

#[derive(Default)]
struct State {
    listeners: Vec<Listener>,
    /// By queue, oldest first.
    pending: BTreeMap<u32, VecDeque<Pending>>,
    /// A timestamp whose time on the host's clock is known.
    anchor: Option<(Timestamp, SystemTime)>,
}

/// Every timestamp that it is given is of its own device.
pub(crate) struct Timer {
    device: DeviceId,
    is_on: AtomicBool,
    state: Mutex<State>,
}

impl Timer {
    pub(super) fn new(device: DeviceId) -> Self {
        Self { device, is_on: AtomicBool::new(false), state: Mutex::default() }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Gives `listener` the records of the work that is queued from now on. `now` has just been
    /// reached.
    pub(super) fn add_listener(&self, listener: Listener, now: Timestamp) {
        let mut state = self.state.lock();
        state.anchor.get_or_insert_with(|| (now, SystemTime::now()));
        state.listeners.push(listener);
        self.is_on.store(true, Ordering::Relaxed);
    }

    pub(crate) fn remove_listener(&self, listener: &Listener) {
        let mut state = self.state.lock();
        state.listeners.retain(|it| !Arc::ptr_eq(it, listener));
        if state.listeners.is_empty() {
            *state = State::default();
            self.is_on.store(false, Ordering::Relaxed);
        }
    }

    /// Notes work on the queue of this number, between two timestamps.
    pub(super) fn add(&self, queue: u32, activity: Activity, start: Timestamp, end: Timestamp) {
        let mut state = self.state.lock();
        if !state.listeners.is_empty() {
            let pending = Pending { activity, start, end, listeners: state.listeners.clone() };
            state.pending.entry(queue).or_default().push_back(pending);
        }
    }

    /// Notes work on the host, which began at `start` and has just ended.
    pub(crate) fn add_on_host(&self, activity: Activity, start: SystemTime) {
        if self.is_on() {
            let record = self.record(activity, None, start, start.elapsed().unwrap_or_default());
            self.state.lock().listeners.iter().for_each(|listener| listener(&record));
        }
    }

    /// Passes on the records of all the work that is done.
    #[cold]
    pub(super) fn collect(&self) {
        let State { pending, anchor: Some(anchor), .. } = &mut *self.state.lock() else { return };
        for (&queue, list) in pending {
            while let Some(done) = list.pop_front_if(|it| it.end.is_reached().unwrap_or(false)) {
                // Work whose time the device will not give is left out.
                if let Ok((start, duration)) = measure(anchor, &done) {
                    let record = self.record(done.activity, Some(queue), start, duration);
                    done.listeners.iter().for_each(|listener| listener(&record));
                }
            }
        }
    }

    fn record(
        &self,
        Activity { operation, kernel, bytes }: Activity,
        stream: Option<u32>,
        start: SystemTime,
        duration: Duration,
    ) -> Record {
        let (kernel, device) = (kernel.as_deref().map(String::from), self.device.to_string());
        let process = std::process::id();
        Record { operation, kernel, bytes, process, device, stream, start, duration }
    }
}

/// When finished work began, by the host's clock, and how long it took.
fn measure(
    (anchor, anchor_time): &mut (Timestamp, SystemTime),
    Pending { start, end, .. }: &Pending,
) -> Result<(SystemTime, Duration)> {
    // SAFETY: all three are of one device. The anchor and the end are reached, and so is the
    // start, which comes before the end on its queue.
    let (after, before, duration) =
        unsafe { (start.since(anchor)?, anchor.since(start)?, end.since(start)?) };
    let began = *anchor_time + after - before;
    if after > MAX_ANCHOR_AGE {
        (*anchor, *anchor_time) = (start.clone(), began);
    }
    Ok((began, duration))
}
