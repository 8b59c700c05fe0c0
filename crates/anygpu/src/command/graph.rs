//! [`Graph`]: commands that are kept, and replayed as one.

use std::sync::Arc;
use std::{fmt, mem};

use smallvec::SmallVec;

use super::capture::Capture;
use super::debug::{DebugLog, submit_logged};
use super::sink::Sink;
use super::submit::submit_locked;
use super::value::Command;
use crate::device::{OwnedStep, Step, StepOf};
use crate::memory::{self, Claim, Effect, OwnedExtent, Use};
use crate::{Device, Error, Operation, Result, hal};

/// Work that was [captured](Device::capture), and can be [replayed](Device::replay) any number of
/// times, on any stream of its device and from any thread.
///
/// It keeps its buffers and its kernels' code alive, and a replay is ordered like any other use of
/// those buffers. Plain data is fixed at the capture, so what changes between replays belongs in a
/// buffer. Dropping a graph does not wait for its replays, unless it is the last to hold adopted
/// memory.
pub struct Graph {
    /// These are dropped before `uses`, since they share the allocations' handles.
    steps: Vec<OwnedStep>,
    /// The backend's own form of the steps, if it has one.
    built: Option<hal::Graph>,
    uses: Vec<(OwnedExtent, Effect)>,
    logs: Vec<DebugLog>,
    device: Device,
}

impl Graph {
    /// The commands that `body` gives to `device`.
    pub(crate) fn capture(
        device: &Device,
        body: impl FnOnce(&Arc<Capture>) -> Result<()>,
    ) -> Result<Self> {
        let mut recording = Capture::record(device, body)?;
        let (logs, (steps, uses)) = (mem::take(&mut recording.logs), recording.finish());
        let mut graph = Self { steps, built: None, uses, logs, device: device.clone() };
        graph.built = graph.build()?;
        Ok(graph)
    }

    /// The device that replays it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    fn build(&self) -> Result<Option<hal::Graph>> {
        let arguments: Vec<_> = self.steps.iter().map(OwnedStep::arguments).collect();
        let commands = self.steps.iter().zip(&arguments).map(|(it, all)| it.borrow(all).command());
        let Some(commands) = commands.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
        else {
            return Ok(None);
        };
        // SAFETY: each came from a command that was planned for this device, and `self` keeps
        // their memory and code alive.
        let build = |raw: &dyn hal::Device| unsafe { raw.build_graph(&commands) };
        self.device.retry_on_oom(|| self.device.driver().try_call(Operation::Capture, build))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let code = mem::take(&mut self.steps).into_iter().filter_map(|step| match step {
            StepOf::Launch(launch) => Some(launch.code),
            _ => None,
        });
        // A replay may still be queued. The blocks of its memory wait for that by themselves.
        let in_use = self.device.driver().own((self.built.take(), code.collect::<Vec<_>>()));
        if !self.device.driver().is_inherited() {
            self.device.state().queues.retire(Arc::new(in_use));
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} step(s) on {})", self.steps.len(), self.device.id())
    }
}

struct Replay<'a> {
    steps: &'a [OwnedStep],
    /// What to queue in place of the steps.
    built: Option<&'a hal::Graph>,
    uses: &'a [Use<'a>],
}

// SAFETY: the steps and uses are those of commands that were planned for the graph's device, and
// every allocation is marked as captured. Dropping the graph retires its handle and its code.
unsafe impl Command for Replay<'_> {
    fn operation(&self) -> Operation {
        Operation::Replay
    }

    fn uses(&self) -> &[Use<'_>] {
        self.uses
    }

    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        match self.built {
            Some(built) => each(&Step::Replay(built)),
            None => self.steps.iter().try_for_each(|step| each(&step.borrow(&step.arguments()))),
        }
    }

    fn is_refused(&self, steps_done: usize, error: &Error) -> bool {
        let is_whole = self.built.is_some() || matches!(self.steps, [StepOf::Launch(_), ..]);
        steps_done == 0 && is_whole && error.is_out_of_memory()
    }
}

impl Sink<'_> {
    pub(crate) fn replay(self, graph: &Graph) -> Result<()> {
        let (operation, device) = (Operation::Replay, self.device.id());
        let _span = tracing::trace_span!("replay", %device, steps = graph.steps.len()).entered();
        if graph.device != *self.device {
            return Err(Error::WrongDevice {
                operation,
                expected: device,
                given: graph.device.id(),
            });
        }
        self.device.driver().check(operation)?;
        let uses =
            graph.uses.iter().map(|(it, effect)| Use { extent: it.borrow(), effect: *effect });
        let uses: SmallVec<[_; 16]> = uses.collect();
        let mut replay = Replay { steps: &graph.steps, built: None, uses: &uses };
        if let Some(capture) = self.capture() {
            return capture.add(&replay, &graph.logs);
        }
        // The profiler times each step, so it needs them one by one.
        replay.built = graph.built.as_ref().filter(|_| !self.queue.timer().is_on());

        let _locks = memory::lock(&uses);
        let reason = match uses.iter().find_map(|it| it.extent.claim_against(it.access())) {
            None if graph.logs.is_empty() => {
                return submit_locked(self.device, self.queue, &replay);
            }
            // SAFETY: each log came with the command that writes it, whose uses the graph has.
            None => return unsafe { submit_logged(self.device, self.queue, &replay, &graph.logs) },
            Some(Claim::Lent(_)) => "is lent, as a slice or to foreign code",
            Some(Claim::Resized) => "has been resized; capture it again",
        };
        Err(Error::Unavailable { device, reason })
    }
}
