//! Plans copies between a device and the host.
//!
//! In each, the extent is on the sink's device and as long as the host's bytes. One that is written
//! comes from an exclusive borrow.

use std::ptr::NonNull;

use super::sink::Sink;
use super::submit::{submit, submit_doubted};
use super::value::{Command, Steps};
use crate::device::{Access, Activity, Doubts, HostAddress, Step, Waited};
use crate::memory::{self, Extent, Use};
use crate::{Operation, Result, hal};

impl Sink<'_> {
    /// Overwrites `target` with `source`, and is done with `source` when it returns.
    pub(crate) fn upload(self, target: Extent<'_>, source: &[u8]) -> Result<()> {
        let _span = self.copy_span(Operation::Upload, target.len());
        self.with_upload(target, source, |command| self.send(command))
    }

    /// As [`upload`](Self::upload), even inside a capture.
    pub(crate) fn upload_now(self, target: Extent<'_>, source: &[u8]) -> Result<()> {
        self.with_upload(target, source, |command| submit(self.device, self.queue, command))
    }

    fn with_upload(
        self,
        target: Extent<'_>,
        source: &[u8],
        send: impl FnOnce(&Steps<'_>) -> Result<()>,
    ) -> Result<()> {
        self.device.driver().check(Operation::Upload)?;
        let (uses, steps) =
            ([Use::overwrite(target)], [Step::Upload { target: target.region(), source }]);
        // SAFETY: see the module's note.
        let command = unsafe { Steps::new(Operation::Upload, &uses, &steps) };
        if source.is_empty() { Ok(()) } else { send(&command) }
    }

    /// Waits for `source`, and copies it to `target`.
    pub(crate) fn download(self, target: &mut [u8], source: Extent<'_>) -> Result<()> {
        self.download_reporting(target, source, Waited::Stream(self.queue))
    }

    /// As [`download`](Self::download), with a choice of the failed assertions that it returns
    /// besides those of `source`.
    pub(crate) fn download_reporting(
        self,
        target: &mut [u8],
        source: Extent<'_>,
        waited: Waited<'_>,
    ) -> Result<()> {
        let (operation, queue) = (Operation::Download, self.queue);
        let _span = self.copy_span(operation, source.len());
        self.check_immediate(operation)?;
        let _locks = memory::lock(&[Use::read(source)]);
        source.check_unpoisoned()?;
        if target.is_empty() {
            return Ok(());
        }
        source.prepare(queue, Access::Read)?;
        let start = queue.start_timing();
        let download = || {
            queue.call_blocking(operation, |raw, handle| {
                // SAFETY: see the module's note. It is done on return, so no use is recorded.
                unsafe { raw.download(handle, target, source.region()) }
            })
        };
        queue.with_host_slice(|| self.device.retry_on_oom(download))?;
        if let Some(start) = start {
            queue.end_timing(start, Activity { operation, kernel: None, bytes: source.len() });
            // The program may end now, and the profiler learns of work only from a wait.
            queue.wait_for(queue.submitted())?;
        }
        source.report(waited)
    }

    /// Queues a copy of bytes that have `doubts` from the host. It is not for a capture.
    ///
    /// # Safety
    ///
    /// The bytes at `source` stay alive, and nothing writes them, from when the backend gets this
    /// copy until all that is on the queue when this returns is done, even if this fails.
    pub(crate) unsafe fn queue_upload(
        self,
        target: Extent<'_>,
        source: *mut u8,
        doubts: &Doubts,
    ) -> Result<()> {
        let step = Step::QueueUpload { target: target.region(), source: HostAddress(source) };
        // SAFETY: as the caller promises.
        unsafe { self.transfer(Use::overwrite(target), step, doubts) }.map(drop)
    }

    /// Queues a copy to the host, and returns the doubts of its bytes. It is not for a capture.
    ///
    /// # Safety
    ///
    /// As for [`queue_upload`](Self::queue_upload), and nothing reads the bytes either.
    pub(crate) unsafe fn queue_download(
        self,
        target: *mut u8,
        source: Extent<'_>,
    ) -> Result<Doubts> {
        let step = Step::QueueDownload { target: HostAddress(target), source: source.region() };
        // SAFETY: as the caller promises.
        unsafe { self.transfer(Use::read(source), step, &Doubts::default()) }
    }

    /// The used bytes gain `doubts` before any other thread can queue work on them.
    ///
    /// # Safety
    ///
    /// `step` makes just that use, and its host memory stays alive until it is done.
    unsafe fn transfer(self, used: Use<'_>, step: Step<'_>, doubts: &Doubts) -> Result<Doubts> {
        let operation = step.operation();
        let _span = self.copy_span(operation, used.extent.len());
        self.device.driver().check(operation)?;
        if used.extent.len() == 0 {
            return Ok(Doubts::default());
        }
        let (uses, steps) = ([used], [step]);
        let _locks = memory::lock(&uses);
        // SAFETY: see the module's note; the caller vouches for the rest.
        let command = unsafe { Steps::new(operation, &uses, &steps) };
        submit_doubted(self.device, self.queue, &command).inspect(|_| command.doubt_outputs(doubts))
    }

    /// Where the host finds `extent`, if it is not empty and the device shares its memory.
    pub(crate) fn host_address(self, extent: Extent<'_>) -> Result<Option<NonNull<u8>>> {
        self.device.driver().run_script(Operation::Map)?;
        // SAFETY: the region is this device's, and not empty.
        let ask = |raw: &dyn hal::Device| Ok(unsafe { raw.host_address(extent.region()) });
        if extent.len() == 0 { Ok(None) } else { self.device.driver().call(Operation::Map, ask) }
    }
}
