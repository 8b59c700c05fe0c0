//! The device's time, from timestamp queries.

use std::time::Duration;

use anygpu_hal::Result;
use wgpu::Features;

use crate::code::get_or_try_init;
use crate::device::{Device, unsupported};
use crate::download::Readback;
use crate::memory::{Memory, Purpose};

/// A timestamp between passes. One at the edge of an empty pass need not follow earlier work.
pub(crate) const FEATURES: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

const STAMP_BYTES: u64 = wgpu::QUERY_SIZE as u64;

/// One query serves every timestamp, since each is copied out before the next is taken.
pub(crate) struct Clock {
    query: wgpu::QuerySet,
    resolved: Memory,
}

impl Device {
    /// Submits all work, followed by a reading of the clock.
    pub(crate) fn stamp(&self) -> Result<Readback> {
        if !self.context.device.features().contains(FEATURES) {
            return Err(unsupported("timestamps on this adapter"));
        }
        let clock = get_or_try_init(&self.clock, || {
            let one =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 1 };
            Ok(Clock {
                query: self.context.catch(|device| device.create_query_set(&one))?,
                resolved: Memory::new(&self.context, STAMP_BYTES, Purpose::Timestamp)?,
            })
        })?;
        let staging = Memory::new(&self.context, STAMP_BYTES, Purpose::Download)?;
        let (mut queue, resolved) = (self.queue.lock(), clock.resolved.span(0, STAMP_BYTES));
        queue.stamp(resolved, &clock.query);
        Readback::start(&mut queue, staging, resolved)
    }

    pub(crate) fn time_between(&self, start: &Readback, end: &Readback) -> Result<Duration> {
        // Returns at once. A later fence may be all that showed these to be reached.
        self.context.wait(start.submission.max(end.submission))?;
        let ticks = |stamp: &Readback| stamp.read(bytemuck::pod_read_unaligned::<u64>);
        let nanoseconds_per_tick = f64::from(self.context.queue.get_timestamp_period());
        let nanoseconds = ticks(end)?.saturating_sub(ticks(start)?) as f64 * nanoseconds_per_tick;
        Ok(Duration::from_nanos(nanoseconds as u64))
    }
}
