//! A batch: the commands that are encoded but not yet submitted.

use std::collections::hash_map::Entry;

use anygpu_hal::Result;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::adapter::{Context, WORD};
use crate::resource::{Pipeline, Slice};

pub(super) struct Batch {
    /// Consecutive dispatches share a pass. It is declared first so that it drops before the
    /// encoder.
    pass: Option<Pass>,
    encoder: wgpu::CommandEncoder,
    /// Kept no longer than the batch, since a bind group keeps its buffers alive.
    bind_groups: FxHashMap<BindGroupKey, wgpu::BindGroup>,
    /// An estimate of its cost: the number of invocations, plus the number of words to move.
    work: u64,
}

struct Pass {
    raw: wgpu::ComputePass<'static>,
    /// The pipeline and bind group that are set now, and their dynamic offsets.
    bound: Option<(BindGroupKey, SmallVec<[u32; 8]>)>,
}

/// The number of workgroups on each axis of a dispatch.
#[derive(Clone, Copy)]
pub(super) enum Size<'a> {
    Known([u32; 3]),
    InMemory(Slice<'a>),
}

/// A pipeline's id, and each binding's buffer id, offset and length.
type BindGroupKey = (u64, SmallVec<[[u64; 3]; 8]>);

impl Batch {
    pub(super) fn new(context: &Context) -> Self {
        let encoder = context.device.create_command_encoder(&Default::default());
        Self { pass: None, encoder, bind_groups: FxHashMap::default(), work: 0 }
    }

    pub(super) fn work(&self) -> u64 {
        self.work
    }

    pub(super) fn is_in_pass(&self) -> bool {
        self.pass.is_some()
    }

    /// The encoder, outside any pass, for a command that writes `target`.
    pub(super) fn encoder_for(&mut self, target: Slice<'_>) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.work = self.work.saturating_add(target.len / WORD);
        &mut self.encoder
    }

    /// Copies whole words from one buffer to another.
    pub(super) fn copy(&mut self, target: Slice<'_>, source: Slice<'_>) {
        let (from, to) = (&source.buffer.raw, &target.buffer.raw);
        let encoder = self.encoder_for(target);
        encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, target.len);
    }

    pub(super) fn dispatch(
        &mut self,
        context: &Context,
        pipeline: &Pipeline,
        slices: &[Slice<'_>],
        dynamic_offsets: SmallVec<[u32; 8]>,
        size: Size<'_>,
    ) -> Result<()> {
        let pass = self.bind(context, pipeline, slices, dynamic_offsets)?;
        let invocations = match size {
            Size::Known(groups @ [x, y, z]) => {
                pass.dispatch_workgroups(x, y, z);
                groups.map(u64::from).into_iter().fold(pipeline.invocations, u64::saturating_mul)
            }
            Size::InMemory(counts) => {
                pass.dispatch_workgroups_indirect(&counts.buffer.raw, counts.offset);
                // Its cost is not known. If it is high, the batch is only a little late.
                pipeline.invocations
            }
        };
        self.work = self.work.saturating_add(invocations);
        Ok(())
    }

    pub(super) fn finish(self) -> wgpu::CommandBuffer {
        drop(self.pass);
        self.encoder.finish()
    }

    /// Returns a pass with this pipeline and these bindings. Only what has changed is set again.
    fn bind(
        &mut self,
        context: &Context,
        pipeline: &Pipeline,
        slices: &[Slice<'_>],
        dynamic_offsets: SmallVec<[u32; 8]>,
    ) -> Result<&mut wgpu::ComputePass<'static>> {
        let pass = self.pass.get_or_insert_with(|| Pass {
            raw: self.encoder.begin_compute_pass(&Default::default()).forget_lifetime(),
            bound: None,
        });
        let ranges =
            slices.iter().map(|slice| [slice.buffer.id, slice.offset, slice.len]).collect();
        let wanted = ((pipeline.id, ranges), dynamic_offsets);
        if pass.bound.as_ref() != Some(&wanted) {
            let (key, dynamic_offsets) = &wanted;
            let bind_group = match self.bind_groups.entry(key.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(pipeline.bind(context, slices)?),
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
