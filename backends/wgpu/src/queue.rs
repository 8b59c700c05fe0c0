//! Gathering commands into batches, since a submission costs as much as dozens of launches.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anygpu_hal::Result;
use rustc_hash::FxHashMap;

use crate::Few;
use crate::code::Pipeline;
use crate::context::{Context, Submission};
use crate::memory::{Memory, Purpose, Span, WORD};

/// Plain data in one batch.
const DATA_BYTES: u64 = 1 << 20;
/// More scratch memory than this is not taken until earlier work has let go of some.
const SCRATCH_BYTES: u64 = 64 << 20;
/// A batch with this many invocations, or words to move, is worth a submission of its own.
const WORTHWHILE_WORK: u64 = 1 << 20;
/// After this long without a submission the device may be idle, so any batch is worth one.
pub(crate) const IDLE_AFTER: Duration = Duration::from_millis(2);

/// Where one binding of a dispatch is.
#[derive(Clone, Copy)]
pub(crate) enum Binding<'a> {
    Memory(Span<'a>),
    /// The bytes, and then padding up to `len`.
    Data {
        bytes: &'a [u8],
        len: u64,
    },
}

/// The device's one line of work.
pub(crate) struct Queue {
    context: Arc<Context>,
    /// Every batch finds its plain data here: wgpu orders each write after earlier submissions.
    data_buffer: Memory,
    /// What `data_buffer` will hold when the open batch runs.
    data: Vec<u8>,
    /// What it starts with once the submitted batches have run.
    written: Vec<u8>,
    /// Where in `data` the last dispatch had each of its plain bindings. The next may have the same.
    last_offsets: Few<u64>,
    batch: Option<Batch>,
    latest: Submission,
    submitted_at: Instant,
    /// Scratch memory taken since the latest submission.
    new_scratch: u64,
    /// Scratch memory that each submission may still hold, oldest first.
    held_scratch: VecDeque<(Submission, u64)>,
}

/// Commands that are not yet submitted.
struct Batch {
    /// Consecutive dispatches share a pass. It is dropped before its encoder.
    pass: Option<Pass>,
    encoder: wgpu::CommandEncoder,
    /// Kept no longer than the batch, since a bind group keeps its buffers alive.
    bind_groups: FxHashMap<BindGroupKey, wgpu::BindGroup>,
    work: u64,
}

struct Pass {
    raw: wgpu::ComputePass<'static>,
    /// What is set now, with its dynamic offsets.
    bound: Option<(BindGroupKey, Few<u32>)>,
}

/// A pipeline's id, and each binding's memory id, offset and length.
type BindGroupKey = (u64, Few<[u64; 3]>);

impl Queue {
    pub(crate) fn new(context: Arc<Context>) -> Result<Self> {
        Ok(Self {
            data_buffer: Memory::new(&context, DATA_BYTES, Purpose::Kernels)?,
            context,
            data: Vec::new(),
            written: Vec::new(),
            last_offsets: Few::new(),
            batch: None,
            latest: Submission::default(),
            submitted_at: Instant::now(),
            new_scratch: 0,
            held_scratch: VecDeque::new(),
        })
    }

    /// Zeroes whole words.
    pub(crate) fn clear(&mut self, target: Span<'_>) {
        self.encoder_for(target).clear_buffer(
            &target.memory.buffer,
            target.offset,
            Some(target.len),
        );
    }

    /// Copies whole words from one buffer to another.
    pub(crate) fn copy(&mut self, target: Span<'_>, source: Span<'_>) {
        let (from, to) = (&source.memory.buffer, &target.memory.buffer);
        let encoder = self.encoder_for(target);
        encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, target.len);
    }

    /// Overwrites a few whole words with `bytes`, which travel as plain data.
    pub(crate) fn write(&mut self, target: Span<'_>, bytes: &[u8]) -> Result<()> {
        self.reserve_data(target.len)?;
        let offset = append(&mut self.data, bytes, target.len, self.context.binding_alignment());
        let data_buffer = self.data_buffer.clone();
        self.copy(target, data_buffer.span(offset, target.len));
        Ok(())
    }

    /// Writes the device's time, once earlier work is done, to `target` by way of `query`.
    pub(crate) fn stamp(&mut self, target: Span<'_>, query: &wgpu::QuerySet) {
        let encoder = self.encoder_for(target);
        encoder.write_timestamp(query, 0);
        encoder.resolve_query_set(query, 0..1, &target.memory.buffer, target.offset);
    }

    /// Runs `pipeline` over `groups`. `bindings` are in the order of its layout.
    pub(crate) fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        bindings: &[Binding<'_>],
        groups: [u32; 3],
    ) -> Result<()> {
        let alignment = self.context.binding_alignment();
        let data_bytes = bindings.iter().map(|binding| match binding {
            Binding::Memory(_) => 0,
            Binding::Data { len, .. } => len.next_multiple_of(alignment),
        });
        self.reserve_data(data_bytes.sum())?;

        // With a dynamic offset, launches that differ only in plain data share a bind group.
        let (mut spans, mut dynamic_offsets) = (Few::new(), Few::new());
        self.last_offsets.resize(bindings.len(), 0);
        let places = pipeline.dynamic.iter().zip(&mut self.last_offsets);
        for (binding, (&is_dynamic, offset)) in bindings.iter().zip(places) {
            let (span, dynamic_offset) = match *binding {
                Binding::Memory(span) => (span, 0),
                Binding::Data { bytes, len } => {
                    let there = self.data.get(*offset as usize..(*offset + len) as usize);
                    if !there.is_some_and(|there| there.starts_with(bytes)) {
                        *offset = append(&mut self.data, bytes, len, alignment);
                    }
                    let dynamic_offset = if is_dynamic { *offset } else { 0 };
                    (self.data_buffer.span(*offset - dynamic_offset, len), dynamic_offset)
                }
            };
            spans.push(span);
            dynamic_offsets.extend(is_dynamic.then_some(dynamic_offset as u32));
        }

        let batch = self.batch.get_or_insert_with(|| Batch::new(&self.context));
        let [x, y, z] = groups;
        batch.bind(&self.context, pipeline, &spans, dynamic_offsets)?.dispatch_workgroups(x, y, z);
        let invocations =
            groups.map(u64::from).into_iter().fold(pipeline.invocations, u64::saturating_mul);
        batch.work = batch.work.saturating_add(invocations);
        Ok(())
    }

    /// Memory for the commands that follow. wgpu frees it once they are done and it is dropped.
    pub(crate) fn scratch(&mut self, bytes: u64, purpose: Purpose) -> Result<Memory> {
        if self.new_scratch + bytes > SCRATCH_BYTES / 2 {
            self.submit()?;
        }
        let mut held: u64 = self.held_scratch.iter().map(|(_, bytes)| bytes).sum();
        while let Some(&(submission, freed)) = self.held_scratch.front() {
            if held + self.new_scratch + bytes > SCRATCH_BYTES {
                self.context.wait(submission)?;
            } else if !self.context.is_done(submission)? {
                break;
            }
            self.held_scratch.pop_front();
            held -= freed;
        }
        let memory = Memory::new(&self.context, bytes, purpose)?;
        self.new_scratch += bytes;
        Ok(memory)
    }

    pub(crate) fn has_open_batch(&self) -> bool {
        self.batch.is_some()
    }

    /// Starts the open batch, unless it is small and more work is likely to join it.
    pub(crate) fn submit_if_due(&mut self) -> Result<()> {
        let is_worthwhile = self.batch.as_ref().is_some_and(|batch| batch.work >= WORTHWHILE_WORK);
        if is_worthwhile || self.submitted_at.elapsed() >= IDLE_AFTER {
            self.submit()?;
        }
        Ok(())
    }

    /// Starts the open batch. All work so far is done when the result is.
    pub(crate) fn submit(&mut self) -> Result<Submission> {
        let Some(Batch { pass, encoder, .. }) = self.batch.take() else { return Ok(self.latest) };
        drop(pass);
        // A write costs about as much as a submission, and a loop often has nothing new to write.
        if !self.written.starts_with(&self.data) {
            self.context.queue.write_buffer(&self.data_buffer.buffer, 0, &self.data);
            mem::swap(&mut self.written, &mut self.data);
        }
        self.data.clear();
        self.latest = self.context.submit(encoder.finish())?;
        self.submitted_at = Instant::now();
        if self.new_scratch > 0 {
            self.held_scratch.push_back((self.latest, mem::take(&mut self.new_scratch)));
        }
        Ok(self.latest)
    }

    fn reserve_data(&mut self, bytes: u64) -> Result<()> {
        if self.data.len() as u64 + bytes > DATA_BYTES {
            self.submit()?;
        }
        Ok(())
    }

    /// The encoder, outside any pass, for a command that writes `target`.
    fn encoder_for(&mut self, target: Span<'_>) -> &mut wgpu::CommandEncoder {
        let batch = self.batch.get_or_insert_with(|| Batch::new(&self.context));
        batch.pass = None;
        batch.work = batch.work.saturating_add(target.len / WORD);
        &mut batch.encoder
    }
}

impl Batch {
    fn new(context: &Context) -> Self {
        let encoder = context.device.create_command_encoder(&Default::default());
        Self { pass: None, encoder, bind_groups: FxHashMap::default(), work: 0 }
    }

    /// A pass in which these are set. Only what has changed is set again.
    fn bind(
        &mut self,
        context: &Context,
        pipeline: &Pipeline,
        spans: &[Span<'_>],
        dynamic_offsets: Few<u32>,
    ) -> Result<&mut wgpu::ComputePass<'static>> {
        let pass = self.pass.get_or_insert_with(|| Pass {
            raw: self.encoder.begin_compute_pass(&Default::default()).forget_lifetime(),
            bound: None,
        });
        let places = spans.iter().map(|span| [span.memory.id, span.offset, span.len]).collect();
        let wanted = ((pipeline.id, places), dynamic_offsets);
        if pass.bound.as_ref() != Some(&wanted) {
            let (key, dynamic_offsets) = &wanted;
            let bind_group = match self.bind_groups.entry(key.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(pipeline.bind(context, spans)?),
            };
            if pass.bound.as_ref().is_none_or(|((id, _), _)| *id != pipeline.id) {
                pass.raw.set_pipeline(&pipeline.raw);
            }
            pass.raw.set_bind_group(0, &*bind_group, dynamic_offsets);
            pass.bound = Some(wanted);
        }
        Ok(&mut pass.raw)
    }
}

/// Adds `bytes` to `data`, padded to `len` and then to `alignment`, and returns their offset.
fn append(data: &mut Vec<u8>, bytes: &[u8], len: u64, alignment: u64) -> u64 {
    let offset = data.len() as u64;
    data.extend_from_slice(bytes);
    data.resize((offset + len.next_multiple_of(alignment)) as usize, 0);
    offset
}
