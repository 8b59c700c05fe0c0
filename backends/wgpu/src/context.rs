//! A wgpu device whose failures are values, never panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use anygpu_hal::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use wgpu::ErrorFilter;

use crate::adapter;
use crate::rewrite::SubgroupBarrier;

/// Names a batch of work that has been submitted. Later ones have greater numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Submission(u64);

pub(crate) struct Context {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) limits: wgpu::Limits,
    pub(crate) subgroup_barrier: SubgroupBarrier,
    loss: Arc<Loss>,
    /// Held while a queued download writes the host's memory, which a reported loss lets go of.
    host_write: Mutex<()>,
}

/// The first failure that nobody could be told of when it happened.
#[derive(Default)]
struct Loss(OnceLock<Error>);

impl Loss {
    fn note(&self, cause: impl ToString) -> &Error {
        self.0.get_or_init(|| Error::new(ErrorKind::Lost, one_line(&cause.to_string())))
    }
}

impl Context {
    pub(crate) fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let limits = adapter.limits();
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            label: Some("anygpu"),
            required_features: adapter::wanted_features(adapter),
            required_limits: limits.clone(),
            // The default takes memory in blocks of 128 MiB and more, and keeps one.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = ready(request)
            .ok_or_else(|| Error::new(ErrorKind::Other, "wgpu did not answer"))?
            .map_err(|cause| Error::new(ErrorKind::Other, one_line(&cause.to_string())))?;

        // An error outside `catch` comes from work that was reported as queued, and a whole batch
        // goes with it. Only losing the device keeps that from reading back as success.
        let loss = Arc::new(Loss::default());
        let (on_error, on_loss) = (Arc::clone(&loss), Arc::clone(&loss));
        device.on_uncaptured_error(Arc::new(move |cause| _ = on_error.note(cause)));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.note(format!("the driver gave up the device ({reason:?}) {message}"));
        });
        let subgroup_barrier = adapter::subgroup_barrier(adapter);
        Ok(Self { device, queue, limits, subgroup_barrier, loss, host_write: Mutex::new(()) })
    }

    /// Any binding may start at a multiple of this many bytes.
    pub(crate) fn binding_alignment(&self) -> u64 {
        let uniform = self.limits.min_uniform_buffer_offset_alignment;
        uniform.max(self.limits.min_storage_buffer_offset_alignment).into()
    }

    /// Fails if the device is lost.
    pub(crate) fn check(&self) -> Result<()> {
        self.loss.0.get().map_or(Ok(()), |first| Err(self.report(first)))
    }

    /// Gives up the device, and returns the first reason for that.
    pub(crate) fn lose(&self, cause: impl ToString) -> Error {
        self.report(self.loss.note(cause))
    }

    /// Runs `write` if the device is not lost, and reports no loss on any thread until it ends.
    pub(crate) fn unless_lost(&self, write: impl FnOnce()) -> Result<()> {
        let _writing = self.host_write.lock();
        self.loss.0.get().cloned().map_or(Ok(()), Err).map(|()| write())
    }

    fn report(&self, loss: &Error) -> Error {
        drop(self.host_write.lock());
        loss.clone()
    }

    /// Creates something, and turns what wgpu says about that into an error that is not fatal.
    pub(crate) fn catch<T>(&self, create: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        let internal = self.device.push_error_scope(ErrorFilter::Internal);
        let validation = self.device.push_error_scope(ErrorFilter::Validation);
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        // naga's writers panic on some valid modules, and wgpu's locks do not poison.
        let created = catch_unwind(AssertUnwindSafe(|| create(&self.device)));
        let caught = [memory, validation, internal].map(|scope| ready(scope.pop()).flatten());
        self.check()?;
        match caught.into_iter().flatten().next() {
            None => {
                created.map_err(|_| Error::new(ErrorKind::Unsupported, "wgpu or naga panicked"))
            }
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(Error::new(ErrorKind::OutOfMemory, "the driver has no room"))
            }
            Some(refusal) => {
                Err(Error::new(ErrorKind::Unsupported, one_line(&refusal.to_string())))
            }
        }
    }

    /// Starts `commands`. It goes through wgpu-core, whose `poll` takes only its own indices.
    pub(crate) fn submit(&self, commands: wgpu::CommandBuffer) -> Result<Submission> {
        self.check()?;
        let core = self.queue.as_core().zip(commands.as_core());
        let index = core.and_then(|(queue, commands)| queue.submit(&[commands]));
        self.check()?;
        index.map(Submission).ok_or_else(|| self.lose("wgpu refused a batch of work"))
    }

    pub(crate) fn wait(&self, submission: Submission) -> Result<()> {
        while !self.poll(submission, None)? {}
        Ok(())
    }

    pub(crate) fn is_done(&self, submission: Submission) -> Result<bool> {
        self.poll(submission, Some(Duration::ZERO))
    }

    /// wgpu's own `poll` panics when the device is lost, even in an error scope.
    fn poll(&self, Submission(index): Submission, timeout: Option<Duration>) -> Result<bool> {
        self.check()?;
        let core = self.device.as_core().ok_or_else(|| self.lose("wgpu is not native"))?;
        let done = match core
            .poll(wgpu::wgt::PollType::Wait { submission_index: Some(index), timeout })
        {
            Ok(_) => true,
            Err(cause) if matches!(cause.to_poll_error(), Some(wgpu::PollError::Timeout)) => false,
            Err(cause) => return Err(self.lose(cause)),
        };
        self.check().map(|()| done)
    }
}

/// The value of one of wgpu's futures. Outside a browser they are complete from the start.
pub(crate) fn ready<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// wgpu prints a chain of causes as an indented tree, under a heading that says nothing.
fn one_line(report: &str) -> String {
    let causes = report.split_once("Caused by:").map_or(report, |(_, causes)| causes);
    let lines = causes.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(": ")
}
