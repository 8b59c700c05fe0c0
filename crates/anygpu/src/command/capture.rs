//! [`Capture`]: a graph that is being recorded, and the thread's list of those.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;

use super::debug::DebugLog;
use super::recording::Recording;
use super::submit::submit;
use super::value::{Command, Steps};
use crate::device::{OwnedStep, Step};
use crate::memory::{OwnedExtent, Use};
use crate::{Device, Error, Operation, Result};

pub(crate) struct Capture {
    /// `None` once the capture has ended.
    recording: Mutex<Option<Recording>>,
    device: Device,
}

thread_local! {
    /// The captures that this thread is inside, outermost first.
    static ACTIVE: RefCell<Vec<Arc<Capture>>> = const { RefCell::new(Vec::new()) };
    /// How many those are. Every command asks, and this has no destructor to check for.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Ends this thread's innermost capture when dropped.
struct Scope(Arc<Capture>);

impl Drop for Scope {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        _ = ACTIVE.try_with(|active| active.borrow_mut().pop());
        let abandoned = self.0.recording.lock().take();
        drop(abandoned);
    }
}

impl Capture {
    /// Runs `body`, and keeps the commands that it gives to `device` on this thread, or on any
    /// through the capture itself.
    pub(super) fn record(
        device: &Device,
        body: impl FnOnce(&Arc<Self>) -> Result<()>,
    ) -> Result<Recording> {
        let driver = device.driver();
        driver.check(Operation::Capture)?;
        let recording = Mutex::new(Some(Recording::default()));
        let capture = Arc::new(Self { recording, device: device.clone() });
        ACTIVE.try_with(|active| active.borrow_mut().push(Arc::clone(&capture))).map_err(|_| {
            driver.error(
                Operation::Capture,
                crate::hal::ErrorKind::Unsupported,
                "the thread is exiting",
            )
        })?;
        DEPTH.set(DEPTH.get() + 1);
        let scope = Scope(capture);
        body(&scope.0)?;
        Ok(scope.0.recording.lock().take().unwrap_or_default())
    }

    /// Whether this thread is inside any capture.
    #[inline]
    pub(super) fn is_any_active() -> bool {
        DEPTH.get() > 0
    }

    /// The innermost capture of `device` that this thread is inside.
    pub(super) fn active(device: &Device) -> Option<Arc<Self>> {
        let find = |active: &RefCell<Vec<Arc<Self>>>| {
            active.borrow().iter().rfind(|it| it.device == *device).cloned()
        };
        Self::is_any_active().then(|| ACTIVE.try_with(find).ok()?)?
    }

    pub(super) fn is_open(&self) -> bool {
        self.recording.lock().is_some()
    }

    /// Keeps `command`, whole or not at all. Its steps are ones that a graph can have, and its
    /// kernels write `logs`.
    pub(super) fn add(&self, command: &impl Command, logs: &[DebugLog]) -> Result<()> {
        let (mut constants, mut steps) = (Vec::new(), Vec::<OwnedStep>::new());
        command.steps(|step| {
            steps.push(match *step {
                Step::Upload { target, source } => {
                    let constant = constants.push_mut(self.constant(source)?);
                    Step::Copy { target, source: constant.borrow().region() }.to_owned()
                }
                other => other.to_owned(),
            });
            Ok(())
        })?;
        let mut recording = self.recording.lock();
        let ended =
            || Error::Capturing { device: self.device.id(), operation: command.operation() };
        let recording = recording.as_mut().ok_or_else(ended)?;
        let constants = constants.iter().map(|it| Use::read(it.borrow()));
        constants.chain(command.uses().iter().copied()).for_each(|it| recording.add_use(it));
        recording.steps.append(&mut steps);
        logs.iter().for_each(|it| recording.add_log(it));
        Ok(())
    }

    /// Uploads `bytes` now, so that each replay only copies them within the device.
    fn constant(&self, bytes: &[u8]) -> Result<OwnedExtent> {
        let queue = self.device.queue();
        let constant = OwnedExtent::zeroed(&self.device, queue, bytes.len() as u64)?;
        let target = constant.borrow();
        let (uses, steps) =
            ([Use::overwrite(target)], [Step::Upload { target: target.region(), source: bytes }]);
        // SAFETY: the memory is new, and as long as the bytes, of which an upload has some.
        submit(&self.device, queue, &unsafe { Steps::new(Operation::Upload, &uses, &steps) })?;
        Ok(constant)
    }
}

/// Fails if this thread is inside a capture of `device`.
pub(crate) fn forbid_in_capture(device: &Device, operation: Operation) -> Result<()> {
    Capture::active(device)
        .map_or(Ok(()), |_| Err(Error::Capturing { device: device.id(), operation }))
}
