//! Submitting batches, and finding out whether they have run.
//!
//! Both go through wgpu-core. wgpu's own `poll` panics when the device is lost, and wgpu-core's takes
//! only the indices that its own `submit` returns.

use std::collections::VecDeque;
use std::time::Duration;

use anygpu_hal::Result;
use parking_lot::Mutex;

use super::marker::{MarkerReadback, SLOTS_BYTES};
use crate::adapter::Context;
use crate::resource::{Buffer, Usage};

const MAX_SPARE_BUFFERS: usize = 16;

/// The index of a submitted batch. Later batches have greater indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Submission(u64);

/// The submitted work of a device. Any thread may wait on it without locking the queue.
pub(crate) struct Timeline {
    pub(crate) context: Context,
    markers: Mutex<PendingMarkers>,
}

#[derive(Default)]
struct PendingMarkers {
    /// Oldest first.
    unchecked: VecDeque<(Submission, MarkerReadback)>,
    spare_buffers: Vec<Buffer>,
}

impl Timeline {
    pub(crate) fn new(context: Context) -> Self {
        Self { context, markers: Mutex::default() }
    }

    pub(super) fn submit(&self, commands: wgpu::CommandBuffer) -> Result<Submission> {
        let context = &self.context;
        context.check()?;
        let core = context.queue.as_core().zip(commands.as_core());
        // An error beside an index is from a callback of the application's, or is a loss.
        let (index, error) =
            context.scoped(|| core.and_then(|(queue, commands)| queue.submit(&[commands])));
        context.check()?;
        index.map(Submission).ok_or_else(|| match error {
            Some(cause) => context.lose(cause),
            None => context.lose("wgpu refused a batch of work"),
        })
    }

    pub(crate) fn wait(&self, submission: Submission) -> Result<()> {
        while !self.poll(submission, None)? {}
        Ok(())
    }

    pub(crate) fn is_done(&self, submission: Submission) -> Result<bool> {
        self.poll(submission, Some(Duration::ZERO))
    }

    fn poll(&self, submission: Submission, timeout: Option<Duration>) -> Result<bool> {
        let context = &self.context;
        context.check()?;
        let wait = wgpu::wgt::PollType::Wait { submission_index: Some(submission.0), timeout };
        let done = match context.core.poll(wait) {
            Ok(_) => true,
            Err(cause) if matches!(cause.to_poll_error(), Some(wgpu::PollError::Timeout)) => false,
            Err(cause) => return Err(context.lose(cause)),
        };
        context.check()?;
        if done {
            self.check_markers(submission)?;
        }
        // Another thread may have found a marker missing.
        context.check().map(|()| done)
    }

    /// A buffer to copy a batch's markers to.
    pub(super) fn marker_buffer(&self) -> Result<Buffer> {
        let spare = self.markers.lock().spare_buffers.pop();
        spare.map_or_else(|| Buffer::new(&self.context, SLOTS_BYTES, Usage::Download), Ok)
    }

    /// Has the first poll that finds `submission` done check its markers.
    pub(super) fn expect_markers(&self, submission: Submission, readback: MarkerReadback) {
        self.markers.lock().unchecked.push_back((submission, readback));
    }

    /// Checks every batch up to `done`. The device is lost under the lock, so that no other thread
    /// gets past an aborted batch.
    fn check_markers(&self, done: Submission) -> Result<()> {
        let mut markers = self.markers.lock();
        while let Some((_, readback)) = markers.unchecked.pop_front_if(|it| it.0 <= done) {
            if !readback.is_complete().map_err(|cause| self.context.lose(cause))? {
                let cause = "the driver aborted a batch of work, as after a timeout";
                return Err(self.context.lose(cause));
            }
            if markers.spare_buffers.len() < MAX_SPARE_BUFFERS {
                readback.copy.raw.unmap();
                markers.spare_buffers.push(readback.copy);
            }
        }
        Ok(())
    }
}
