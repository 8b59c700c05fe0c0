//! Plans copies of evenly spaced rows and planes. The side in a device's memory is on the sink's
//! device, unless it is said otherwise, and a target comes from an exclusive borrow.
//!
//! A backend copies rows only within its device. Rows that leave it are first packed there, so
//! that one transfer carries them all and none carries the gaps.

use std::sync::Arc;

use bytemuck::Pod;

use super::sink::Sink;
use super::value::Command;
use crate::device::{Doubts, Step};
use crate::memory::{Effect, Extent, Placement, Use};
use crate::{Error, Operation, Result, Strided, View};

impl Sink<'_> {
    /// `source` may be on any device.
    pub(crate) fn copy_strided<T: Pod>(
        self,
        target: View<'_, T>,
        source: View<'_, T>,
        shape: Strided,
    ) -> Result<()> {
        let places = shape.place::<T>(target.len(), source.len())?;
        self.device.driver().check(Operation::Copy)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (target, source, there) =
            (Pitched::new(target, to), Pitched::new(source, from), source.device());
        let _span = self.copy_span(Operation::Copy, target.span.len());
        if there == self.device {
            return self.send(&Rows::new(target, source));
        }
        self.check_between_devices(there)?;
        (there.driver().check(Operation::Copy).and_then(|()| source.check_unpoisoned()))
            .inspect_err(|error| target.poison(&error.root()))?;
        // A new queue avoids waiting for unrelated work on the source's device.
        let (queue, _in_use) = there.acquire_queue()?;
        source.read_packed(Sink::new(there, &queue, None), |packed| {
            target.write_packed(self, |receiver| self.copy(receiver, packed))
        })
    }

    pub(crate) fn upload_strided<T: Pod>(
        self,
        target: View<'_, T>,
        source: &[T],
        shape: Strided,
    ) -> Result<()> {
        let places = shape.place::<T>(target.len(), source.len())?;
        self.device.driver().check(Operation::Upload)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (target, bytes) = (Pitched::new(target, to), bytemuck::cast_slice(source));
        let upload =
            |bytes: &[u8]| target.write_packed(self, |receiver| self.upload(receiver, bytes));
        let len = from.packed().span() as usize;
        if from.is_packed() {
            return upload(&bytes[..len]);
        }
        let mut gathered = target.span.host_zeros(len)?;
        copy_on_host((&mut gathered, from.packed()), (bytes, from));
        upload(&gathered)
    }

    pub(crate) fn download_strided<T: Pod>(
        self,
        target: &mut [T],
        source: View<'_, T>,
        shape: Strided,
    ) -> Result<()> {
        let places = shape.place::<T>(target.len(), source.len())?;
        self.check_immediate(Operation::Download)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (bytes, source) = (bytemuck::cast_slice_mut(target), Pitched::new(source, from));
        source.check_unpoisoned()?;
        source.read_packed(self, |packed| {
            let len = packed.len() as usize;
            if to.is_packed() {
                return self.download(&mut bytes[..len], packed);
            }
            let mut gathered = packed.host_zeros(len)?;
            self.download(&mut gathered, packed)?;
            copy_on_host((bytes, to), (&gathered, to.packed()));
            Ok(())
        })
    }
}

fn copy_on_host((target, to): (&mut [u8], Placement), (source, from): (&[u8], Placement)) {
    let width = to.width as usize;
    for (to, from) in to.row_starts().zip(from.row_starts()) {
        target[to as usize..][..width].copy_from_slice(&source[from as usize..][..width]);
    }
}

/// The rows and planes of one side of a copy, in a device's memory.
#[derive(Clone, Copy)]
struct Pitched<'a> {
    /// From its first byte to its last, gaps included.
    span: Extent<'a>,
    place: Placement,
}

impl<'a> Pitched<'a> {
    fn new<T: Pod>(view: View<'a, T>, place: Placement) -> Self {
        Self { span: view.extent().part(0, place.span()), place }
    }

    fn rows(self) -> impl Iterator<Item = Extent<'a>> {
        self.place.row_starts().map(move |start| self.span.part(start, self.place.width))
    }

    /// Its bytes without the gaps, in as few extents as is simple.
    fn runs(self) -> impl Iterator<Item = Extent<'a>> {
        let is_packed = self.place.is_packed();
        let rows = (!is_packed).then(|| self.rows());
        is_packed.then_some(self.span).into_iter().chain(rows.into_iter().flatten())
    }

    /// Fails if one of its rows is poisoned.
    fn check_unpoisoned(self) -> Result<()> {
        self.span.check_unpoisoned().or_else(|_| self.rows().try_for_each(Extent::check_unpoisoned))
    }

    fn poison(self, cause: &Arc<Error>) {
        self.runs().for_each(|run| run.poison(cause));
    }

    /// Calls `read` with the rows packed end to end, in a temporary copy if they have gaps.
    fn read_packed(
        self,
        sink: Sink<'_>,
        read: impl FnOnce(Extent<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.place.is_packed() {
            return read(self.span);
        }
        self.with_packed(sink, |packed| {
            sink.send(&Rows::new(packed, self)).and_then(|()| read(packed.span))
        })
    }

    /// Has `write` fill a packed extent, which is then spread over the rows if they have gaps.
    fn write_packed(
        self,
        sink: Sink<'_>,
        write: impl FnOnce(Extent<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.place.is_packed() {
            return write(self.span);
        }
        self.with_packed(sink, |packed| {
            sink.or_poison(Operation::Copy, || write(packed.span), |cause| self.poison(cause))?;
            sink.send(&Rows::new(self, packed))
        })
    }

    /// Calls `body` with a temporary box of this one's size that has no gaps.
    fn with_packed(
        self,
        sink: Sink<'_>,
        body: impl FnOnce(Pitched<'_>) -> Result<()>,
    ) -> Result<()> {
        let place = self.place.packed();
        body(Pitched { span: sink.allocate(place.span())?.borrow(), place })
    }
}

/// A copy between two boxes of one size, within a device. The gaps between their rows are ordered
/// like the rows, but their poison and doubts neither matter nor change.
struct Rows<'a> {
    target: Pitched<'a>,
    source: Pitched<'a>,
    uses: [Use<'a>; 2],
}

impl<'a> Rows<'a> {
    fn new(target: Pitched<'a>, source: Pitched<'a>) -> Self {
        let effect = if target.place.is_packed() { Effect::Overwrite } else { Effect::Update };
        Self { target, source, uses: [Use::read(source.span), Use { extent: target.span, effect }] }
    }
}

// SAFETY: every row is within its span. The target's span comes from an exclusive borrow, so it is
// apart from the source's.
unsafe impl Command for Rows<'_> {
    fn operation(&self) -> Operation {
        Operation::Copy
    }

    fn uses(&self) -> &[Use<'_>] {
        &self.uses
    }

    fn steps(&self, mut each: impl FnMut(&Step<'_>) -> Result<()>) -> Result<()> {
        let [to, from] = Placement::simplify([self.target.place, self.source.place]);
        let is_one_run = to.height == 1 || (to.row == to.width && from.row == from.width);
        let len = if is_one_run { to.width * to.height } else { to.width };
        (0..to.depth).try_for_each(|plane| {
            let target = self.target.span.part(plane * to.plane, len).region();
            let source = self.source.span.part(plane * from.plane, len).region();
            each(&if is_one_run {
                Step::Copy { target, source }
            } else {
                Step::CopyRows {
                    target: (target, to.row),
                    source: (source, from.row),
                    count: to.height,
                }
            })
        })
    }

    fn check_inputs(&self) -> Result<()> {
        self.source.check_unpoisoned()
    }

    fn input_doubts(&self) -> Doubts {
        self.source.runs().map(Extent::doubts).collect()
    }

    fn doubt_outputs(&self, doubts: &Doubts) {
        self.target.runs().for_each(|run| run.add_doubts(doubts));
    }

    fn poison_outputs(&self, cause: &Arc<Error>) {
        self.target.poison(cause);
    }

    fn mark_outputs(&self) {
        if self.target.place.is_packed() {
            self.target.span.mark_overwritten();
        } else if !self.target.span.is_clean() {
            self.target.rows().for_each(Extent::clear_poison);
        }
    }
}
