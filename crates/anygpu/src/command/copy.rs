//! Plans copies between extents. The two sides have equal lengths, and the target is on the sink's
//! device and comes from an exclusive borrow.

use super::capture::forbid_in_capture;
use super::sink::Sink;
use super::value::Steps;
use super::{peers, via_host};
use crate::device::Step;
use crate::memory::{Extent, Use};
use crate::ranges::overlap;
use crate::{Device, Operation, Result};

impl Sink<'_> {
    /// Overwrites `target` with `source`, which may be on any device, and may overlap it.
    pub(crate) fn copy(self, target: Extent<'_>, source: Extent<'_>) -> Result<()> {
        let _span = self.copy_span(Operation::Copy, target.len());
        if source.device() == self.device {
            self.device.driver().check(Operation::Copy)?;
            return self.copy_within_device(target, source);
        }
        self.check_between_devices(source.device())?;
        self.overwrite(Operation::Copy, target, || {
            source.check_readable(Operation::Copy)?;
            if peers::is_direct(self.device, source.device())? {
                peers::copy(self, target, source)
            } else {
                via_host::copy(self, target, source)
            }
        })
    }

    /// Fails if a copy from `other` would have to be part of a graph, which has only one device.
    pub(crate) fn check_between_devices(self, other: &Device) -> Result<()> {
        self.check_immediate(Operation::Copy)?;
        forbid_in_capture(other, Operation::Copy)
    }

    fn copy_within_device(self, target: Extent<'_>, source: Extent<'_>) -> Result<()> {
        if target.len() == 0 || target.is_same_as(source) {
            return Ok(());
        }
        let (read, write) = (Use::read(source), Use::overwrite(target));
        let send = |uses: &[Use<'_>], steps: &[Step<'_>]| {
            // SAFETY: see the module's note. The sides of each step are apart, and not empty.
            self.send(&unsafe { Steps::new(Operation::Copy, uses, steps) })
        };
        if target.allocation_id() != source.allocation_id()
            || !overlap(&target.range(), &source.range())
        {
            return send(&[read, write], &[step(target, source)]);
        }
        let temporary = self.allocate(target.len())?;
        let between = temporary.borrow();
        send(
            &[read, write, Use::overwrite(between)],
            &[step(between, source), step(target, between)],
        )
    }
}

fn step<'a>(target: Extent<'a>, source: Extent<'a>) -> Step<'a> {
    Step::Copy { target: target.region(), source: source.region() }
}
