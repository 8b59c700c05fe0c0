//! [`Transfer`]: an asynchronous upload or download. It owns its host memory, so that nothing can
//! free or touch that while the copy runs.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use bytemuck::Pod;

use super::event::Event;
use crate::command::Sink;
use crate::device::{Doubts, Waited};
use crate::unwind::on_unwind;
use crate::{PinnedBuffer, Result};

/// Host memory that a [`Transfer`] can own: a `Vec` or a [`PinnedBuffer`].
///
/// On CUDA and HIP only pinned memory lets a copy overlap other work. The trait is sealed, for each
/// element type, so no one else's `AsMut` decides what a device reads or writes:
///
/// ```compile_fail,E0277
/// #[derive(Default)]
/// struct Own(Vec<u8>);
/// impl AsMut<[u8]> for Own {
///     fn as_mut(&mut self) -> &mut [u8] { &mut self.0 }
/// }
/// impl anygpu::HostMemory<u8> for Own {}
/// ```
pub trait HostMemory<T>: Sealed<T> + AsMut<[T]> + Default + Send + 'static {}

/// The sealed half of [`HostMemory`]. Moving an implementor must not move its elements.
pub trait Sealed<T> {}

impl<T: Pod + Send> Sealed<T> for Vec<T> {}
impl<T: Pod + Send> HostMemory<T> for Vec<T> {}
impl<T: Pod + Send> Sealed<T> for PinnedBuffer<T> {}
impl<T: Pod + Send> HostMemory<T> for PinnedBuffer<T> {}

/// A copy to or from the host that is under way. [`wait`](Self::wait), or `.await` under any
/// executor, gives its host memory back.
///
/// Dropping it does not block: the copy goes on, and the memory is freed once it is done.
/// Forgetting it leaks the memory. On HIP, whichever call frees pinned memory waits for the whole
/// device, so take that back and reuse it.
///
/// ```
/// let device = anygpu::Device::best()?;
/// let stream = device.create_stream()?;
/// let mut host = device.pinned::<u32>(4)?;
/// host.copy_from_slice(&[1, 2, 3, 4]);
/// let mut buffer = stream.zeros(4)?;
/// let upload = stream.upload_async(&mut buffer, host)?;
/// let download = stream.download_async(&buffer, vec![0; 4])?;
/// assert_eq!(download.wait()?, *upload.wait()?);
/// # Ok::<(), anygpu::Error>(())
/// ```
///
/// Until then the memory is out of reach:
///
/// ```compile_fail,E0382
/// # let stream = anygpu::Device::best()?.default_stream();
/// let (mut buffer, mut host) = (stream.zeros::<u8>(4)?, vec![1; 4]);
/// std::mem::forget(stream.upload_async(&mut buffer, host)?);
/// host[0] = 2;
/// # Ok::<(), anygpu::Error>(())
/// ```
///
/// And it cannot be borrowed, since a borrow would end with a forgotten transfer:
///
/// ```compile_fail,E0277
/// # let stream = anygpu::Device::best()?.default_stream();
/// let (buffer, mut host) = (stream.zeros::<u8>(4)?, [0u8; 4]);
/// stream.download_async(&buffer, &mut host[..])?;
/// # Ok::<(), anygpu::Error>(())
/// ```
#[must_use = "`wait` or `.await` gives the host memory back; `drop` lets the copy go on alone"]
pub struct Transfer<H: Default + Send + 'static> {
    /// Taken once the copy is done.
    host: H,
    bytes: u64,
    end: Event,
    /// Those of the bytes that a download copies.
    doubts: Doubts,
}

impl<H: Default + Send + 'static> Transfer<H> {
    /// Calls `enqueue` with the address of `host`. That memory stays alive and untouched for as
    /// long as the queued work may use it, even if this fails or panics.
    pub(super) fn start<T>(
        sink: Sink<'_>,
        mut host: H,
        enqueue: impl FnOnce(*mut u8) -> Result<Doubts>,
    ) -> Result<Self>
    where
        H: HostMemory<T>,
    {
        let queue = sink.queue;
        queue.limit_deferred_bytes()?;
        let elements = host.as_mut();
        let bytes = size_of_val(elements) as u64;
        let start = elements.as_mut_ptr().cast();
        let mut abandon =
            || queue.defer_drop(queue.submitted(), Box::new(mem::take(&mut host)), bytes);
        let begin = || enqueue(start).and_then(|doubts| Ok((doubts, Event::record(sink)?)));
        let (doubts, end) = on_unwind(begin, &mut abandon).inspect_err(|_| abandon())?;
        Ok(Self { host, bytes, end, doubts })
    }

    /// Fails if the copy, which is done, is of work that failed an assertion.
    fn check_result(&self) -> Result<()> {
        let device = self.end.device();
        device.state().logs.report(Waited::Nothing)?;
        self.doubts.resolve(device.id())
    }

    /// The end of the copy, for a stream to wait for.
    pub fn event(&self) -> &Event {
        &self.end
    }

    /// Whether the copy is done, without blocking.
    pub fn is_done(&self) -> Result<bool> {
        if self.end.queue.poll(self.end.ticket)? {
            self.check_result().map(|()| true)
        } else {
            Ok(false)
        }
    }

    /// Blocks until the copy is done, and gives the host memory back.
    pub fn wait(mut self) -> Result<H> {
        self.end.block()?;
        self.check_result()?;
        Ok(mem::take(&mut self.host))
    }
}

impl<H: Default + Send + 'static> Unpin for Transfer<H> {}

impl<H: Default + Send + 'static> Future for Transfer<H> {
    type Output = Result<H>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<H>> {
        ready!(self.end.poll_reached(context))?;
        self.check_result()?;
        Poll::Ready(Ok(mem::take(&mut self.host)))
    }
}

impl<H: Default + Send + 'static> Drop for Transfer<H> {
    fn drop(&mut self) {
        let Event { queue, ticket, .. } = &self.end;
        if queue.completed() < *ticket {
            queue.defer_drop(*ticket, Box::new(mem::take(&mut self.host)), self.bytes);
        }
    }
}

impl<H: Default + Send + 'static> fmt::Debug for Transfer<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Transfer({} bytes on {})", self.bytes, self.end.device().id())
    }
}
