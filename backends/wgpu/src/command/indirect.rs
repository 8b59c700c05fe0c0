//! Indirect launches. A kernel checks the counts, and writes the plan that the dispatch then follows.

use anygpu_hal::Result;
use bytemuck::bytes_of;

use super::bind::{Argument, Groups, dispatch};
use super::queue::Queue;
use crate::adapter::Context;
use crate::error::unsupported;
use crate::resource::{Buffer, Kernel, Slice, Usage};
use crate::rewrite::PLAN_BYTES;

pub(crate) struct Planner {
    kernel: Kernel,
    /// One serves every launch, since each has run before the next is planned.
    plan: Buffer,
}

impl Planner {
    pub(crate) fn new(context: &Context) -> Result<Self> {
        let longest = u128::from(context.limits.max_compute_workgroups_per_dimension);
        if longest.pow(3) < u32::MAX.into() {
            return Err(unsupported("indirect launches on a device with such small dispatches"));
        }
        let kernel = Kernel::from_wgsl(context, include_str!("../kernels/plan.wgsl"))?;
        Ok(Self { kernel, plan: Buffer::new(context, PLAN_BYTES, Usage::Plan)? })
    }

    /// Queues the planning of the grid that [`anygpu_hal::indirect_grid`] gives for `counts`. The
    /// result serves the next launch.
    pub(crate) fn plan(
        &self,
        queue: &mut Queue,
        counts: Slice<'_>,
        workgroup_size: [u32; 3],
    ) -> Result<Groups<'_>> {
        let [x, y, z] = workgroup_size
            .map(|size| u32::try_from((1 << 32) / u64::from(size)).unwrap_or(u32::MAX));
        let limits = [x, y, z, queue.timeline.context.limits.max_compute_workgroups_per_dimension];
        let plan = self.plan.slice(0, PLAN_BYTES);
        let arguments =
            [Argument::Buffer(plan), Argument::Buffer(counts), Argument::Data(bytes_of(&limits))];
        dispatch(queue, &self.kernel, &arguments, Groups::linear(1))?;
        Ok(Groups::Planned(plan))
    }
}
