//! Commands that are not yet submitted.

use std::collections::hash_map::Entry;

use anygpu_hal::Result;
use rustc_hash::FxHashMap;

use crate::Few;
use crate::code::Pipeline;
use crate::context::Context;
use crate::memory::{Span, WORD};

pub(crate) struct Batch {
    /// Consecutive dispatches share a pass. It is dropped before its encoder.
    pass: Option<Pass>,
    encoder: wgpu::CommandEncoder,
    /// Kept no longer than the batch, since a bind group keeps its buffers alive.
    bind_groups: FxHashMap<BindGroupKey, wgpu::BindGroup>,
    /// Invocations, and words to move.
    work: u64,
}

struct Pass {
    raw: wgpu::ComputePass<'static>,
    /// What is set now, with its dynamic offsets.
    bound: Option<(BindGroupKey, Few<u32>)>,
}

/// A pipeline's id, and each binding's memory id, offset and length.
type BindGroupKey = (u64, Few<[u64; 3]>);

impl Batch {
    pub(crate) fn new(context: &Context) -> Self {
        let encoder = context.device.create_command_encoder(&Default::default());
        Self { pass: None, encoder, bind_groups: FxHashMap::default(), work: 0 }
    }

    pub(crate) fn work(&self) -> u64 {
        self.work
    }

    pub(crate) fn is_in_pass(&self) -> bool {
        self.pass.is_some()
    }

    /// The encoder, outside any pass, for a command that writes `target`.
    pub(crate) fn encoder_for(&mut self, target: Span<'_>) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.work = self.work.saturating_add(target.len / WORD);
        &mut self.encoder
    }

    /// Copies whole words from one buffer to another.
    pub(crate) fn copy(&mut self, target: Span<'_>, source: Span<'_>) {
        let (from, to) = (&source.memory.buffer, &target.memory.buffer);
        let encoder = self.encoder_for(target);
        encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, target.len);
    }

    pub(crate) fn dispatch(
        &mut self,
        context: &Context,
        pipeline: &Pipeline,
        (spans, dynamic_offsets): (&[Span<'_>], Few<u32>),
        groups: [u32; 3],
    ) -> Result<()> {
        let [x, y, z] = groups;
        self.bind(context, pipeline, spans, dynamic_offsets)?.dispatch_workgroups(x, y, z);
        let invocations =
            groups.map(u64::from).into_iter().fold(pipeline.invocations, u64::saturating_mul);
        self.work = self.work.saturating_add(invocations);
        Ok(())
    }

    pub(crate) fn finish(self) -> wgpu::CommandBuffer {
        drop(self.pass);
        self.encoder.finish()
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
