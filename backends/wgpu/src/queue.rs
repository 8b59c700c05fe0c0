//! Gathering commands into batches, since a submission costs as much as dozens of launches.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anygpu_hal::Result;

use crate::Few;
use crate::batch::Batch;
use crate::code::Pipeline;
use crate::context::{Context, Submission};
use crate::memory::{Memory, Purpose, Span, WORD};
use crate::receipt::{SIGNATURES_AT_ONCE, Signer};
use crate::rewrite::{Header, Reads, header_bytes};

/// Plain data in one batch.
const DATA_BYTES: u64 = 1 << 20;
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
    /// Only where batches need receipts.
    signer: Option<Signer>,
    latest: Submission,
    submitted_at: Instant,
    /// Scratch memory taken since the latest submission.
    new_scratch: u64,
    /// Scratch memory that each submission may still hold, oldest first.
    held_scratch: VecDeque<(Submission, u64)>,
}

impl Queue {
    pub(crate) fn new(context: Arc<Context>, needs_receipts: bool) -> Result<Self> {
        // Signatures are added without a look at the limit. Each takes two bindings at most.
        let headroom = 2 * u64::from(SIGNATURES_AT_ONCE) * context.binding_alignment().max(64);
        Ok(Self {
            data_buffer: Memory::new(&context, DATA_BYTES + headroom, Purpose::Kernels)?,
            signer: needs_receipts.then(|| Signer::new(&context)).transpose()?,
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
        self.outside_pass().encoder_for(target).clear_buffer(
            &target.memory.buffer,
            target.offset,
            Some(target.len),
        );
    }

    /// Copies whole words from one buffer to another.
    pub(crate) fn copy(&mut self, target: Span<'_>, source: Span<'_>) {
        self.outside_pass().copy(target, source);
    }

    /// Overwrites a few whole words with `bytes`, which travel as plain data.
    pub(crate) fn write(&mut self, target: Span<'_>, bytes: &[u8]) -> Result<()> {
        self.make_room(target.len)?;
        self.encode_write(target, bytes);
        Ok(())
    }

    fn encode_write(&mut self, target: Span<'_>, bytes: &[u8]) {
        let offset = append(&mut self.data, bytes, target.len, self.context.binding_alignment());
        let data_buffer = self.data_buffer.clone();
        self.copy(target, data_buffer.span(offset, target.len));
    }

    /// Writes the device's time, once earlier work is done, to `target` by way of `query`.
    pub(crate) fn stamp(&mut self, target: Span<'_>, query: &wgpu::QuerySet) {
        let encoder = self.outside_pass().encoder_for(target);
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
        self.make_room(data_bytes.sum())?;
        if self.batch.as_ref().is_some_and(|batch| !batch.is_in_pass()) {
            self.sign_copies();
        }
        self.encode_dispatch(pipeline, bindings, groups)
    }

    fn encode_dispatch(
        &mut self,
        pipeline: &Pipeline,
        bindings: &[Binding<'_>],
        groups: [u32; 3],
    ) -> Result<()> {
        let alignment = self.context.binding_alignment();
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
        batch.dispatch(&self.context, pipeline, (&spans, dynamic_offsets), groups)
    }

    /// Memory for the commands that follow. wgpu frees it once they are done and it is dropped.
    pub(crate) fn scratch(&mut self, bytes: u64, purpose: Purpose) -> Result<Memory> {
        let most = self.context.sizes.scratch_bytes();
        if self.new_scratch + bytes > most / 2 {
            self.submit()?;
        }
        let mut held: u64 = self.held_scratch.iter().map(|(_, bytes)| bytes).sum();
        while let Some(&(submission, freed)) = self.held_scratch.front() {
            if held + self.new_scratch + bytes > most {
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
        let enough = self.context.sizes.worthwhile_work;
        let is_worthwhile = self.batch.as_ref().is_some_and(|batch| batch.work() >= enough);
        if is_worthwhile || self.submitted_at.elapsed() >= IDLE_AFTER {
            self.submit()?;
        }
        Ok(())
    }

    /// Starts the open batch. All work so far is done when the result is.
    pub(crate) fn submit(&mut self) -> Result<Submission> {
        let receipt = self.add_receipt();
        let Some(batch) = self.batch.take() else { return Ok(self.latest) };
        let receipt = receipt.map_err(|cause| self.context.lose(cause))?;
        // A write costs about as much as a submission, and a loop often has nothing new to write.
        if !self.written.starts_with(&self.data) {
            self.context.queue.write_buffer(&self.data_buffer.buffer, 0, &self.data);
            mem::swap(&mut self.written, &mut self.data);
        }
        self.data.clear();
        self.latest = self.context.submit(batch.finish())?;
        if let Some((signer, receipt)) = self.signer.as_mut().zip(receipt) {
            signer.expect(&self.context.receipts, self.latest, receipt);
        }
        self.submitted_at = Instant::now();
        if self.new_scratch > 0 {
            self.held_scratch.push_back((self.latest, mem::take(&mut self.new_scratch)));
        }
        Ok(self.latest)
    }

    /// Submits the open batch, unless it can take a command with `bytes` of plain data.
    fn make_room(&mut self, bytes: u64) -> Result<()> {
        let has_no_slots = self.signer.as_ref().is_some_and(Signer::is_full);
        if has_no_slots || self.data.len() as u64 + bytes > DATA_BYTES {
            self.submit()?;
        }
        Ok(())
    }

    /// The open batch, for a command that ends any pass.
    fn outside_pass(&mut self) -> &mut Batch {
        if self.batch.as_ref().is_some_and(Batch::is_in_pass)
            && let Err(cause) = self.sign_pass()
        {
            self.context.lose(cause);
        }
        self.batch.get_or_insert_with(|| Batch::new(&self.context))
    }

    fn sign_pass(&mut self) -> Result<()> {
        let Some(mut signer) = self.signer.take() else { return Ok(()) };
        let (signature, header) = (signer.next(), Header::new([0; 3], [1; 3]));
        let bindings = [
            Binding::Data { bytes: header.bytes(), len: header_bytes(&signer.code.slots) },
            Binding::Memory(signer.slots()),
            Binding::Data { bytes: bytemuck::bytes_of(&signature), len: 2 * WORD },
        ];
        let pipeline = signer.code.pipeline(&self.context, Reads::AsDeclared);
        let signed = pipeline.and_then(|it| self.encode_dispatch(it, &bindings, [1; 3]));
        self.signer = Some(signer);
        signed
    }

    /// Signs the copies since the last pass, which it ends if need be.
    fn sign_copies(&mut self) {
        let Some(signer) = &mut self.signer else { return };
        let ([serial, slot], slots) = (signer.next(), signer.slots().memory.clone());
        self.encode_write(slots.span(u64::from(slot) * WORD, WORD), &serial.to_le_bytes());
    }

    /// Ends the open batch with a copy of its signatures, if it needs one, and gives that.
    fn add_receipt(&mut self) -> Result<Option<Memory>> {
        let Some((signer, _)) = self.signer.as_ref().zip(self.batch.as_ref()) else {
            return Ok(None);
        };
        let (slots, len) = (signer.slots().memory.clone(), signer.slots().len);
        let receipt = self.context.receipts.blank(&self.context)?;
        // Its own segment is signed too, so that no receipt is empty.
        self.sign_copies();
        self.copy(receipt.span(0, len), slots.span(0, len));
        Ok(Some(receipt))
    }

    /// Loses the commands so far, as a driver that aborts them does.
    #[cfg(test)]
    pub(crate) fn abort_encoded(&mut self) {
        self.batch = Some(Batch::new(&self.context));
    }
}

/// Adds `bytes` to `data`, padded to `len` and then to `alignment`, and returns their offset.
fn append(data: &mut Vec<u8>, bytes: &[u8], len: u64, alignment: u64) -> u64 {
    let offset = data.len() as u64;
    data.extend_from_slice(bytes);
    data.resize((offset + len.next_multiple_of(alignment)) as usize, 0);
    offset
}
