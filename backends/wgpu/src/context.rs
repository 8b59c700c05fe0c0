//! A wgpu device whose failures are values, never panics.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use anygpu_compiler::catch_quietly;
use anygpu_hal::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::profile::{Profile, Sizes};
use crate::receipt::Receipts;
use crate::rewrite::SubgroupBarrier;

/// Names a batch of work that has been submitted. Later ones have greater numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Submission(u64);

pub(crate) struct Context {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) limits: wgpu::Limits,
    pub(crate) subgroup_barrier: SubgroupBarrier,
    pub(crate) sizes: Sizes,
    pub(crate) receipts: Receipts,
    loss: Arc<Loss>,
    catches: Arc<Catches>,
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

/// The threads that are in [`Context::catch`], each with its first error. wgpu reports an error on
/// the thread that caused it. Its own error scopes keep an entry for every thread that ever had one.
type Catches = Mutex<FxHashMap<ThreadId, Option<Error>>>;

impl Context {
    pub(crate) fn open(adapter: &wgpu::Adapter, profile: &Profile) -> Result<Self> {
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            label: Some("anygpu"),
            required_features: profile.features,
            required_limits: profile.limits.clone(),
            // The default takes memory in blocks of 128 MiB and more, and keeps one.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = ready(request)
            .ok_or_else(|| Error::new(ErrorKind::Other, "wgpu did not answer"))?
            .map_err(|cause| Error::new(ErrorKind::Other, one_line(&cause.to_string())))?;

        // An error outside `catch` comes from work that was reported as queued, and a whole batch
        // goes with it. Only losing the device keeps that from reading back as success.
        let (loss, catches) = (Arc::<Loss>::default(), Arc::<Catches>::default());
        let (on_error, on_loss, catching) =
            (Arc::clone(&loss), Arc::clone(&loss), Arc::clone(&catches));
        device.on_uncaptured_error(Arc::new(move |cause| {
            match catching.lock().get_mut(&thread::current().id()) {
                Some(first) => _ = first.get_or_insert_with(|| refusal(&cause)),
                None => _ = on_error.note(cause),
            }
        }));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.note(format!("the driver gave up the device ({reason:?}) {message}"));
        });
        Ok(Self {
            device,
            queue,
            limits: profile.limits.clone(),
            subgroup_barrier: profile.subgroup_barrier(),
            sizes: profile.sizes,
            receipts: Receipts::default(),
            loss,
            catches,
            host_write: Mutex::new(()),
        })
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
        let thread = thread::current().id();
        self.catches.lock().insert(thread, None);
        // naga's writers panic on some valid modules, and wgpu's locks do not poison.
        let created = catch_quietly(|| create(&self.device));
        let caught = self.catches.lock().remove(&thread).flatten();
        self.check()?;
        caught.map_or(Ok(()), Err)?;
        created.map_err(|text| {
            Error::new(ErrorKind::Unsupported, format!("wgpu or naga panicked: {text}"))
        })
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
        self.check()?;
        if done {
            self.receipts.verify(Submission(index), |cause| self.lose(cause))?;
        }
        // Another thread may have found a receipt to be wrong.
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

fn refusal(cause: &wgpu::Error) -> Error {
    match cause {
        wgpu::Error::OutOfMemory { .. } => {
            Error::new(ErrorKind::OutOfMemory, "the driver has no room")
        }
        other => Error::new(ErrorKind::Unsupported, one_line(&other.to_string())),
    }
}

/// wgpu prints a chain of causes as an indented tree, under a heading that says nothing.
fn one_line(report: &str) -> String {
    let causes = report.split_once("Caused by:").map_or(report, |(_, causes)| causes);
    let lines = causes.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(": ")
}
