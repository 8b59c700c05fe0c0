//! Gathering commands into batches, since a submission costs as much as dozens of launches.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anygpu_hal::Result;
use smallvec::SmallVec;

use super::batch::{Batch, Size};
use super::marker::{MAX_MARKERS_AT_ONCE, Markers, SLOTS_BYTES};
use super::timeline::{Submission, Timeline};
use crate::adapter::WORD;
use crate::resource::{Buffer, Form, Pipeline, Slice, Usage};
use crate::rewrite::{Header, header_bytes};

/// The most plain data in one batch.
const MAX_DATA_BYTES: u64 = 1 << 20;
/// After this long without a submission the device may be idle, so even a small batch is submitted.
pub(super) const IDLE_AFTER: Duration = Duration::from_millis(2);

/// Where one binding of a dispatch is.
#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    Buffer(Slice<'a>),
    /// The bytes, and then padding up to `len`.
    Data {
        bytes: &'a [u8],
        len: u64,
    },
}

/// The device's only queue.
pub(crate) struct Queue {
    pub(crate) timeline: Arc<Timeline>,
    /// Every batch reads its plain data from this one buffer. That is safe because wgpu orders each
    /// write to it after the earlier submissions.
    data_buffer: Buffer,
    /// What `data_buffer` will hold when the open batch runs.
    data: Vec<u8>,
    /// What `data_buffer` starts with once the submitted batches have run.
    written: Vec<u8>,
    /// Where in `data` the last dispatch put each plain binding, for the next to reuse if it is
    /// equal.
    last_offsets: SmallVec<[u64; 8]>,
    batch: Option<Batch>,
    /// Present only on adapters that need them.
    markers: Option<Markers>,
    latest: Submission,
    submitted_at: Instant,
    /// The bytes of scratch memory taken since the latest submission.
    new_scratch: u64,
    /// The bytes of scratch memory that each submission may still hold, oldest first.
    held_scratch: VecDeque<(Submission, u64)>,
}

impl Queue {
    pub(crate) fn new(timeline: Arc<Timeline>, needs_markers: bool) -> Result<Self> {
        let context = &timeline.context;
        // Markers are added without checking `MAX_DATA_BYTES`, and each takes up to two bindings.
        let headroom = 2 * u64::from(MAX_MARKERS_AT_ONCE) * context.binding_alignment().max(64);
        Ok(Self {
            data_buffer: Buffer::new(context, MAX_DATA_BYTES + headroom, Usage::Storage)?,
            markers: needs_markers.then(|| Markers::new(context)).transpose()?,
            timeline,
            data: Vec::new(),
            written: Vec::new(),
            last_offsets: SmallVec::new(),
            batch: None,
            latest: Submission::default(),
            submitted_at: Instant::now(),
            new_scratch: 0,
            held_scratch: VecDeque::new(),
        })
    }

    /// Zeroes whole words.
    pub(crate) fn clear(&mut self, target: Slice<'_>) {
        self.outside_pass().encoder_for(target).clear_buffer(
            &target.buffer.raw,
            target.offset,
            Some(target.len),
        );
    }

    /// Copies whole words from one buffer to another.
    pub(crate) fn copy(&mut self, target: Slice<'_>, source: Slice<'_>) {
        self.outside_pass().copy(target, source);
    }

    /// Overwrites a few whole words with `bytes`, which travel as plain data.
    pub(crate) fn write(&mut self, target: Slice<'_>, bytes: &[u8]) -> Result<()> {
        self.make_room(target.len)?;
        self.encode_write(target, bytes);
        Ok(())
    }

    fn encode_write(&mut self, target: Slice<'_>, bytes: &[u8]) {
        let offset =
            append(&mut self.data, bytes, target.len, self.timeline.context.binding_alignment());
        let data_buffer = self.data_buffer.clone();
        self.copy(target, data_buffer.slice(offset, target.len));
    }

    /// Writes the device's time, once earlier work is done, to `target` by way of `query`.
    pub(crate) fn write_timestamp(&mut self, target: Slice<'_>, query: &wgpu::QuerySet) {
        let encoder = self.outside_pass().encoder_for(target);
        encoder.write_timestamp(query, 0);
        encoder.resolve_query_set(query, 0..1, &target.buffer.raw, target.offset);
    }

    /// Runs `pipeline` with `bindings`, which are in the order of its layout.
    pub(super) fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        bindings: &[Binding<'_>],
        size: Size<'_>,
    ) -> Result<()> {
        let alignment = self.timeline.context.binding_alignment();
        let data_bytes = bindings.iter().map(|binding| match binding {
            Binding::Buffer(_) => 0,
            Binding::Data { len, .. } => len.next_multiple_of(alignment),
        });
        self.make_room(data_bytes.sum())?;
        if self.batch.as_ref().is_some_and(|batch| !batch.is_in_pass()) {
            self.mark_copies();
        }
        self.encode_dispatch(pipeline, bindings, size)
    }

    fn encode_dispatch(
        &mut self,
        pipeline: &Pipeline,
        bindings: &[Binding<'_>],
        size: Size<'_>,
    ) -> Result<()> {
        let alignment = self.timeline.context.binding_alignment();
        // With a dynamic offset, launches that differ only in plain data share a bind group.
        let (mut slices, mut dynamic_offsets) = (SmallVec::<[_; 8]>::new(), SmallVec::new());
        self.last_offsets.resize(bindings.len(), 0);
        let offsets = pipeline.dynamic.iter().zip(&mut self.last_offsets);
        for (binding, (&is_dynamic, offset)) in bindings.iter().zip(offsets) {
            let (slice, dynamic_offset) = match *binding {
                Binding::Buffer(slice) => (slice, 0),
                Binding::Data { bytes, len } => {
                    let previous = self.data.get(*offset as usize..(*offset + len) as usize);
                    if !previous.is_some_and(|previous| previous.starts_with(bytes)) {
                        *offset = append(&mut self.data, bytes, len, alignment);
                    }
                    let dynamic_offset = if is_dynamic { *offset } else { 0 };
                    (self.data_buffer.slice(*offset - dynamic_offset, len), dynamic_offset)
                }
            };
            slices.push(slice);
            dynamic_offsets.extend(is_dynamic.then_some(dynamic_offset as u32));
        }

        let batch = self.batch.get_or_insert_with(|| Batch::new(&self.timeline.context));
        batch.dispatch(&self.timeline.context, pipeline, &slices, dynamic_offsets, size)
    }

    /// A temporary buffer for the commands that follow. wgpu frees it once it is dropped and they
    /// are done. This waits for earlier work if too much such memory is in use.
    pub(crate) fn scratch(&mut self, bytes: u64, usage: Usage) -> Result<Buffer> {
        let max = self.timeline.context.tuning.max_scratch_bytes();
        if self.new_scratch + bytes > max / 2 {
            self.submit()?;
        }
        let mut held: u64 = self.held_scratch.iter().map(|(_, bytes)| bytes).sum();
        while let Some(&(submission, freed)) = self.held_scratch.front() {
            if held + self.new_scratch + bytes > max {
                self.timeline.wait(submission)?;
            } else if !self.timeline.is_done(submission)? {
                break;
            }
            self.held_scratch.pop_front();
            held -= freed;
        }
        let buffer = Buffer::new(&self.timeline.context, bytes, usage)?;
        self.new_scratch += bytes;
        Ok(buffer)
    }

    pub(crate) fn has_open_batch(&self) -> bool {
        self.batch.is_some()
    }

    /// Submits the open batch, unless it is small and more work is likely to join it.
    pub(super) fn submit_if_due(&mut self) -> Result<()> {
        let enough = self.timeline.context.tuning.batch_work;
        let is_worthwhile = self.batch.as_ref().is_some_and(|batch| batch.work() >= enough);
        if is_worthwhile || self.submitted_at.elapsed() >= IDLE_AFTER {
            self.submit()?;
        }
        Ok(())
    }

    /// Submits the open batch, if there is one. The submission that it returns covers all work so
    /// far.
    pub(crate) fn submit(&mut self) -> Result<Submission> {
        let copy = self.read_back_markers();
        let Some(batch) = self.batch.take() else { return Ok(self.latest) };
        let copy = copy.map_err(|cause| self.timeline.context.lose(cause))?;
        let context = &self.timeline.context;
        let commands = context.losing_on_error(|| {
            // A write costs about as much as a submission, and a loop often has nothing new to write.
            if !self.written.starts_with(&self.data) {
                context.queue.write_buffer(&self.data_buffer.raw, 0, &self.data);
                mem::swap(&mut self.written, &mut self.data);
            }
            self.data.clear();
            batch.finish()
        })?;
        self.latest = self.timeline.submit(commands)?;
        if let Some((markers, copy)) = self.markers.as_mut().zip(copy) {
            self.timeline.expect_markers(self.latest, markers.finish_batch(copy));
        }
        self.submitted_at = Instant::now();
        if self.new_scratch > 0 {
            self.held_scratch.push_back((self.latest, mem::take(&mut self.new_scratch)));
        }
        Ok(self.latest)
    }

    /// As [`submit`](Self::submit), and it also covers what an application has queued on its device.
    pub(crate) fn fence(&mut self) -> Result<Submission> {
        if self.timeline.context.is_adopted() {
            self.batch.get_or_insert_with(|| Batch::new(&self.timeline.context));
        }
        self.submit()
    }

    /// Submits the open batch, unless it can take a command with `bytes` of plain data.
    fn make_room(&mut self, bytes: u64) -> Result<()> {
        let has_no_slots = self.markers.as_ref().is_some_and(Markers::is_full);
        if has_no_slots || self.data.len() as u64 + bytes > MAX_DATA_BYTES {
            self.submit()?;
        }
        Ok(())
    }

    /// The open batch, for a command that ends any pass.
    fn outside_pass(&mut self) -> &mut Batch {
        if self.batch.as_ref().is_some_and(Batch::is_in_pass)
            && let Err(cause) = self.mark_pass()
        {
            self.timeline.context.lose(cause);
        }
        self.batch.get_or_insert_with(|| Batch::new(&self.timeline.context))
    }

    fn mark_pass(&mut self) -> Result<()> {
        let Some(mut markers) = self.markers.take() else { return Ok(()) };
        let (marker, header) = (markers.next(), Header::new([0; 3], [1; 3]));
        let bindings = [
            Binding::Data { bytes: header.bytes(), len: header_bytes(&markers.kernel.slots) },
            Binding::Buffer(markers.slots()),
            Binding::Data { bytes: bytemuck::bytes_of(&marker), len: 2 * WORD },
        ];
        let pipeline = markers.kernel.pipeline(&self.timeline.context, &Form::default());
        let marked =
            pipeline.and_then(|it| self.encode_dispatch(&it, &bindings, Size::Known([1; 3])));
        self.markers = Some(markers);
        marked
    }

    /// Writes the marker for the copies since the last pass. If a pass is open, this ends it.
    fn mark_copies(&mut self) {
        let Some(markers) = &mut self.markers else { return };
        let ([serial, slot], slots) = (markers.next(), markers.slots().buffer.clone());
        self.encode_write(slots.slice(u64::from(slot) * WORD, WORD), &serial.to_le_bytes());
    }

    /// Ends the open batch with a copy of its markers, if it has any, and returns the copy's
    /// buffer.
    fn read_back_markers(&mut self) -> Result<Option<Buffer>> {
        let Some((markers, _)) = self.markers.as_ref().zip(self.batch.as_ref()) else {
            return Ok(None);
        };
        let (slots, copy) = (markers.slots().buffer.clone(), self.timeline.marker_buffer()?);
        // This last segment gets a marker too, so that every batch has at least one.
        self.mark_copies();
        self.copy(copy.slice(0, SLOTS_BYTES), slots.slice(0, SLOTS_BYTES));
        Ok(Some(copy))
    }

    /// Discards the commands so far, as a driver that aborts them does.
    #[cfg(test)]
    pub(crate) fn abort_encoded(&mut self) {
        self.batch = Some(Batch::new(&self.timeline.context));
    }
}

/// Adds `bytes` to `data`, padded to `len` and then to `alignment`, and returns their offset.
fn append(data: &mut Vec<u8>, bytes: &[u8], len: u64, alignment: u64) -> u64 {
    let offset = data.len() as u64;
    data.extend_from_slice(bytes);
    data.resize((offset + len.next_multiple_of(alignment)) as usize, 0);
    offset
}
