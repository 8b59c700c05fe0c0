//! Copies of evenly spaced rows and planes.
//!
//! A backend copies rows only within its device. Rows that leave it are first packed there, so
//! that one transfer carries them all and none carries the gaps.

mod shape;

use std::sync::Arc;

use bytemuck::Pod;

use super::{Access, Allocation, Extent, View, or_poison, submit};
use crate::stream::Lane;
use crate::{Device, Error, Operation, Result, hal};
use shape::Placement;
pub use shape::Strided;

impl Strided {
    /// `target` is on `lane`'s device, and comes from an exclusive borrow.
    pub(crate) fn copy<T: Pod>(
        self,
        lane: &Arc<Lane>,
        target: View<'_, T>,
        source: View<'_, T>,
    ) -> Result<()> {
        let places = self.place::<T>(target.len(), source.len())?;
        target.device().driver().check(Operation::Copy)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (target, source) = (Boxed::new(target, to), Boxed::new(source, from));
        let (here, there) = (target.span.device(), source.span.device());
        let _span = super::transfer::copy_span(Operation::Copy, here, target.span.len());
        let usable = there.driver().check(Operation::Copy).and_then(|()| source.check_healthy());
        if here == there || usable.is_err() {
            return target.overwrite(|| usable.and_then(|()| target.copy_rows(lane, source)));
        }
        // A stream of its own spares waiting for unrelated work.
        let reader = there.create_stream()?;
        source.read_packed(reader.lane(), |packed| {
            target.write_packed(lane, |receiver| receiver.copy_from(lane, packed))
        })
    }

    /// `target` is on `lane`'s device, and comes from an exclusive borrow.
    pub(crate) fn upload<T: Pod>(
        self,
        lane: &Arc<Lane>,
        target: View<'_, T>,
        source: &[T],
    ) -> Result<()> {
        let places = self.place::<T>(target.len(), source.len())?;
        target.device().driver().check(Operation::Upload)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (target, mut bytes) = (Boxed::new(target, to), bytemuck::cast_slice(source));
        let (len, mut gathered) = (from.packed().span() as usize, Vec::new());
        if !from.is_packed() {
            gathered = target.span.host_zeros(len)?;
            copy_on_host((&mut gathered, from.packed()), (bytes, from));
        }
        bytes = if gathered.is_empty() { &bytes[..len] } else { &gathered };
        target.write_packed(lane, |receiver| receiver.upload(lane, bytes))
    }

    /// `source` is on `lane`'s device.
    pub(crate) fn download<T: Pod>(
        self,
        lane: &Arc<Lane>,
        target: &mut [T],
        source: View<'_, T>,
    ) -> Result<()> {
        let places = self.place::<T>(target.len(), source.len())?;
        source.device().driver().check(Operation::Download)?;
        let Some((to, from)) = places else { return Ok(()) };
        let (bytes, source) = (bytemuck::cast_slice_mut(target), Boxed::new(source, from));
        source.check_healthy()?;
        source.read_packed(lane, |packed| {
            let len = packed.len() as usize;
            if to.is_packed() {
                return packed.download(lane, &mut bytes[..len]);
            }
            let mut gathered = packed.host_zeros(len)?;
            packed.download(lane, &mut gathered)?;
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

/// A box in a device's memory.
#[derive(Clone, Copy)]
struct Boxed<'a> {
    /// From its first byte to its last, gaps included.
    span: Extent<'a>,
    place: Placement,
}

impl<'a> Boxed<'a> {
    fn new<T: Pod>(view: View<'a, T>, place: Placement) -> Self {
        Self { span: view.extent().part(0, place.span()), place }
    }

    fn rows(self) -> impl Iterator<Item = Extent<'a>> {
        self.place.row_starts().map(move |start| self.span.part(start, self.place.width))
    }

    /// Fails if one of its rows is poisoned.
    fn check_healthy(self) -> Result<()> {
        self.span.check_healthy().or_else(|_| self.rows().try_for_each(Extent::check_healthy))
    }

    /// Runs `write`, which overwrites its rows. They are cured or poisoned by its outcome.
    fn overwrite(self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.place.is_packed() {
            return self.span.overwrite(Operation::Copy, write);
        }
        let poison = |error: &Error| {
            let cause = error.root();
            self.rows().for_each(|row| row.taint(&cause));
        };
        or_poison((self.span.device(), Operation::Copy), write, poison)?;
        if self.span.check_healthy().is_err() {
            self.rows().for_each(Extent::cure);
        }
        Ok(())
    }

    /// Gives `read` its rows with no gaps.
    fn read_packed(
        self,
        lane: &Arc<Lane>,
        read: impl FnOnce(Extent<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.place.is_packed() {
            return read(self.span);
        }
        with_packed(self.span.device(), lane, self.place, |packed| {
            packed.overwrite(|| packed.copy_rows(lane, self))?;
            read(packed.span)
        })
    }

    /// Has `write` supply its rows with no gaps.
    fn write_packed(
        self,
        lane: &Arc<Lane>,
        write: impl FnOnce(Extent<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.place.is_packed() {
            return write(self.span);
        }
        with_packed(self.span.device(), lane, self.place, |packed| {
            self.overwrite(|| write(packed.span).and_then(|()| self.copy_rows(lane, packed)))
        })
    }

    /// Copies a box of the same size on the same device.
    fn copy_rows(self, lane: &Arc<Lane>, source: Boxed<'_>) -> Result<()> {
        let accesses = [(self.span, Access::Write), (source.span, Access::Read)];
        let [to, from] = Placement::simplify([self.place, source.place]);
        (0..to.depth).try_for_each(|plane| {
            let first_target = self.span.part(plane * to.plane, to.width).region();
            let first_source = source.span.part(plane * from.plane, from.width).region();
            let rows = hal::Rows::new((first_target, to.row), (first_source, from.row), to.height);
            // SAFETY: every row is within its span, on this device. The target's span comes from
            // an exclusive borrow, so it is apart from the source's. `submit` does the rest.
            submit((self.span.device(), lane), Operation::Copy, &accesses, |raw, queue| unsafe {
                if to.height == 1 || (to.row == to.width && from.row == from.width) {
                    let whole = |first| hal::Region { len: to.width * to.height, ..first };
                    raw.copy(queue, whole(first_target), whole(first_source))
                } else {
                    raw.copy_rows(queue, &rows)
                }
            })
        })
    }
}

/// Lends `body` a temporary box like `place`, with no gaps.
fn with_packed(
    device: &Device,
    lane: &Lane,
    place: Placement,
    body: impl FnOnce(Boxed<'_>) -> Result<()>,
) -> Result<()> {
    let place = place.packed();
    let allocation = Allocation::zeroed(device, lane, place.span())?;
    body(Boxed { span: allocation.whole(), place })
}
