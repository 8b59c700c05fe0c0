//! The shape of a strided copy, and where its rows lie on each side.

use crate::{Error, Result};

/// The shape of a 2D or 3D copy, in elements: a box, and how its rows and planes are spaced in the
/// source and in the target. A side whose strides are not set is packed.
///
/// The box starts at each side's first element, so slice a side to start elsewhere. What lies
/// between the target's rows does not change.
///
/// ```
/// use anygpu::{Device, Strided};
///
/// let image = Device::best()?.upload(&[
///     0u8, 1, 2, 3,
///     4, 5, 6, 7,
///     8, 9, 10, 11,
/// ])?;
/// let mut tile = [0; 4];
/// let shape = Strided::rows(2, 2).source_row_stride(4);
/// image.slice(5..)?.copy_strided_to_slice(&mut tile, shape)?;
/// assert_eq!(tile, [5, 6, 9, 10]);
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Strided {
    size: [usize; 3],
    source: Strides,
    target: Strides,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Strides {
    row: Option<usize>,
    plane: Option<usize>,
}

impl Strided {
    /// `height` rows of `width` elements.
    pub const fn rows(width: usize, height: usize) -> Self {
        Self::planes(width, height, 1)
    }

    /// `depth` planes, each of `height` rows of `width` elements.
    pub const fn planes(width: usize, height: usize, depth: usize) -> Self {
        let packed = Strides { row: None, plane: None };
        Self { size: [width, height, depth], source: packed, target: packed }
    }

    /// Sets the distance from one row of the source to the next. By default it is the width.
    pub const fn source_row_stride(mut self, elements: usize) -> Self {
        self.source.row = Some(elements);
        self
    }

    /// Sets the distance from one plane of the source to the next. By default it is `height` rows.
    pub const fn source_plane_stride(mut self, elements: usize) -> Self {
        self.source.plane = Some(elements);
        self
    }

    /// Sets the distance from one row of the target to the next. By default it is the width.
    pub const fn target_row_stride(mut self, elements: usize) -> Self {
        self.target.row = Some(elements);
        self
    }

    /// Sets the distance from one plane of the target to the next. By default it is `height` rows.
    pub const fn target_plane_stride(mut self, elements: usize) -> Self {
        self.target.plane = Some(elements);
        self
    }

    /// Where the bytes lie in a target and a source of so many `T`s, or `None` if there are none.
    pub(crate) fn place<T>(
        self,
        target_len: usize,
        source_len: usize,
    ) -> Result<Option<(Placement, Placement)>> {
        if self.size.contains(&0) {
            return Ok(None);
        }
        let target = self.place_side(self.target, target_len, size_of::<T>(), "target")?;
        let source = self.place_side(self.source, source_len, size_of::<T>(), "source")?;
        Ok((size_of::<T>() > 0).then_some((target, source)))
    }

    fn place_side(
        self,
        strides: Strides,
        len: usize,
        element_bytes: usize,
        side: &'static str,
    ) -> Result<Placement> {
        let refuse = |problem| Err(Error::Strides { side, problem });
        // In 128 bits, and saturating, no product below can wrap.
        let [width, height, depth] = self.size.map(|it| it as u128);
        let row = strides.row.map_or(width, |it| it as u128);
        let plane = strides.plane.map_or(row * height, |it| it as u128);
        let plane_span = row * (height - 1) + width;
        let span = plane.saturating_mul(depth - 1).saturating_add(plane_span);
        if height > 1 && row < width {
            return refuse(format!("has rows of {width} elements that are only {row} apart"));
        }
        if depth > 1 && plane < plane_span {
            return refuse(format!("has planes of {plane_span} elements, only {plane} apart"));
        }
        if span > len as u128 {
            return refuse(format!("needs {span} element(s), and has {len}"));
        }
        // With one row or one plane, the user's stride may be anything, so it is replaced.
        let row = if height > 1 { row } else { width };
        let plane = if depth > 1 { plane } else { row * height };
        let bytes = |elements| (elements * element_bytes as u128) as u64;
        let (height, depth) = (height as u64, depth as u64);
        Ok(Placement { width: bytes(width), height, depth, row: bytes(row), plane: bytes(plane) })
    }
}

/// Where a box that is not empty lies on one side of a copy. Lengths and strides are in bytes, and
/// no two rows overlap.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) width: u64,
    pub(crate) height: u64,
    pub(crate) depth: u64,
    pub(crate) row: u64,
    pub(crate) plane: u64,
}

impl Placement {
    /// The same box with no gaps.
    pub(crate) fn packed(self) -> Self {
        Self { row: self.width, plane: self.width * self.height, ..self }
    }

    pub(crate) fn is_packed(self) -> bool {
        self.span() == self.packed().span()
    }

    /// From its first byte to its last.
    pub(crate) fn span(self) -> u64 {
        self.plane * (self.depth - 1) + self.row * (self.height - 1) + self.width
    }

    /// Where each row starts.
    pub(crate) fn row_starts(self) -> impl Iterator<Item = u64> {
        let rows_of = move |z| (0..self.height).map(move |y| z * self.plane + y * self.row);
        (0..self.depth).flat_map(rows_of)
    }

    /// The same two sides in as few planes as can be, since each plane is a call to the backend.
    pub(crate) fn simplify(mut sides: [Self; 2]) -> [Self; 2] {
        if sides.iter().all(|it| it.row == it.width) {
            sides = sides.map(|it| Self {
                width: it.width * it.height,
                height: it.depth,
                depth: 1,
                row: it.plane,
                plane: 0,
            });
        } else if sides.iter().all(|it| it.plane == it.row * it.height) {
            sides = sides.map(|it| Self { height: it.height * it.depth, depth: 1, ..it });
        }
        sides
    }
}
