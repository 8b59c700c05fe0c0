//! [`Event`]: waiting for, polling, awaiting and timing a stream's work.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread;
use std::time::{Duration, Instant};

use crate::command::{Sink, forbid_in_capture};
use crate::device::{Queue, Ticket, Timestamp, Waited};
use crate::{Device, Error, Operation, Result};

/// A wait with a timeout polls, and its pauses grow from the first of these to the second.
const MIN_PAUSE: Duration = Duration::from_micros(10);
const MAX_PAUSE: Duration = Duration::from_millis(1);

/// A marker in a [`Stream`](crate::Stream), which is reached once the work before it is done.
///
/// Poll it with [`is_done`](Self::is_done), block with [`wait`](Self::wait) or
/// [`wait_timeout`](Self::wait_timeout), or `.await` it under
/// any executor. Cloning is cheap.
///
/// ```
/// let device = anygpu::Device::best()?;
/// let stream = device.create_stream()?;
/// let mut buffer = stream.zeros::<f32>(1 << 20)?;
/// let start = stream.record_timed()?;
/// stream.fill(&mut buffer, 1.0)?;
/// println!("the fill took {:?}", stream.record_timed()?.elapsed_since(&start)?);
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an event does nothing until something waits for it"]
pub struct Event {
    pub(super) queue: Arc<Queue>,
    pub(super) ticket: Ticket,
    time: Option<Timestamp>,
    device: Device,
}

impl Event {
    pub(super) fn record(sink: Sink<'_>) -> Result<Self> {
        sink.check_immediate(Operation::Record)?;
        Ok(Self::new(sink, sink.queue.record_fence()?, None))
    }

    pub(super) fn record_timed(sink: Sink<'_>) -> Result<Self> {
        sink.check_immediate(Operation::Record)?;
        let (ticket, time) = sink.queue.timestamp()?;
        sink.queue.throttle(ticket)?;
        Ok(Self::new(sink, ticket, Some(time)))
    }

    fn new(sink: Sink<'_>, ticket: Ticket, time: Option<Timestamp>) -> Self {
        Self { queue: Arc::clone(sink.queue), ticket, time, device: sink.device.clone() }
    }

    /// The device of its stream.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether it is reached, without blocking.
    pub fn is_done(&self) -> Result<bool> {
        if self.queue.poll(self.ticket)? { self.report().map(|()| true) } else { Ok(false) }
    }

    /// Blocks until it is reached.
    pub fn wait(&self) -> Result<()> {
        self.block()?;
        self.report()
    }

    /// Waits, and reports no assertion.
    pub(super) fn block(&self) -> Result<()> {
        forbid_in_capture(&self.device, Operation::Wait)?;
        self.queue.wait_for(self.ticket)
    }

    fn report(&self) -> Result<()> {
        self.device.state().logs.report(Waited::Event(&self.queue, self.ticket))
    }

    /// Blocks until it is reached, or gives `false` once `timeout` has passed. The work goes on
    /// either way, unless the device is [aborted](Device::abort).
    ///
    /// CUDA and HIP have no such a wait, so this polls. It may notice the event a millisecond late.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        forbid_in_capture(&self.device, Operation::Wait)?;
        let start = Instant::now();
        while !self.is_done()? {
            let waited = start.elapsed();
            let Some(left) = timeout.checked_sub(waited) else { return Ok(false) };
            thread::sleep((waited / 16).clamp(MIN_PAUSE, MAX_PAUSE).min(left));
        }
        Ok(true)
    }

    /// Waits for both events, and gives the time from `start` to this one: zero if this came first.
    ///
    /// Both must come from [`Stream::record_timed`](crate::Stream::record_timed) on one device.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if self.device != start.device {
            return Err(Error::Untimed { reason: "they are on different devices" });
        }
        let (Some(from), Some(to)) = (&start.time, &self.time) else {
            return Err(Error::Untimed { reason: "both must come from `record_timed`" });
        };
        start.wait()?;
        self.wait()?;
        // SAFETY: both are of this device, and reached.
        unsafe { to.since(from) }
    }

    /// Polls, and reports no assertion.
    pub(super) fn poll_reached(&self, context: &Context<'_>) -> Poll<Result<()>> {
        if self.queue.poll(self.ticket)? {
            return Poll::Ready(Ok(()));
        }
        self.queue.wake_at(self.ticket, context.waker());
        Poll::Pending
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.poll_reached(context).map(|reached| reached.and_then(|()| self.report()))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.device.id()).finish()
    }
}
