//! Finding a range that wgpu can bind around a view.

use crate::adapter::WORD;
use crate::resource::Slice;
use crate::rewrite::{Slot, SlotKind};

/// A binding, and where a view is in it.
pub(super) struct Placement<'a> {
    pub(super) range: Slice<'a>,
    /// What comes before the view: elements of its array, or bytes of a flat binding.
    pub(super) skipped: u32,
}

impl<'a> Placement<'a> {
    pub(super) fn find(limits: &wgpu::Limits, slot: &Slot, view: Slice<'a>) -> Option<Self> {
        let (alignment, mut max_len) = if slot.kind == SlotKind::Uniform {
            (limits.min_uniform_buffer_offset_alignment, limits.max_uniform_buffer_binding_size)
        } else {
            (limits.min_storage_buffer_offset_alignment, limits.max_storage_buffer_binding_size)
        };
        let (offset, skipped) = if slot.flat.is_some() {
            // An address has 32 bits.
            max_len = max_len.min(u32::MAX.into());
            let skipped = view.offset % u64::from(alignment);
            (view.offset - skipped, skipped)
        } else {
            // Only a bare array can start early: anything else would have its members moved.
            let stride = slot.array.filter(|array| array.offset == 0).map(|array| array.stride);
            aligned_start(view.offset, stride, alignment.into())?
        };
        let len = binding_len(slot, view.offset + view.len - offset);
        let fits = len <= max_len && offset + len <= view.buffer.raw.size();
        fits.then_some(Self { range: view.buffer.slice(offset, len), skipped: skipped as u32 })
    }
}

/// The length to bind for `bytes`: wgpu binds whole words, and at least one element of an array.
pub(super) fn binding_len(slot: &Slot, bytes: u64) -> u64 {
    bytes.max(slot.min_bytes).next_multiple_of(WORD)
}

/// The nearest multiple of `alignment` that is a whole number of strides before `offset`, and
/// that number.
fn aligned_start(offset: u64, stride: Option<u64>, alignment: u64) -> Option<(u64, u64)> {
    // Remainders repeat after this many steps, since the alignment is a power of two.
    let steps = stride.map_or(1, |stride| (alignment >> stride.trailing_zeros()).max(1));
    (0..steps)
        .map_while(|count| Some((offset.checked_sub(count * stride.unwrap_or(0))?, count)))
        .find(|(start, _)| start.is_multiple_of(alignment))
}

#[cfg(test)]
mod tests {
    use super::aligned_start;

    #[test]
    fn an_array_starts_a_whole_number_of_elements_early() {
        assert_eq!(aligned_start(512, Some(4), 256), Some((512, 0)));
        assert_eq!(aligned_start(520, Some(4), 256), Some((512, 2)));
        assert_eq!(aligned_start(1200, Some(12), 256), Some((768, 36)));
    }

    #[test]
    fn some_offsets_cannot_be_bound() {
        assert_eq!(aligned_start(520, None, 256), None);
        assert_eq!(aligned_start(4100, Some(8), 256), None);
        assert_eq!(aligned_start(4, Some(12), 256), None);
    }
}
