//! [`View`], [`ViewMut`] and [`InPlace`]: borrowed ranges of a buffer.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::{any, fmt};

use bytemuck::Pod;

use super::extent::Extent;
use crate::{Device, Error, Result};

/// A shared view of a range of a [`Buffer`](crate::Buffer). It works wherever `&Buffer` does.
///
/// Any reference to a buffer or a view converts to one, and so does a [`ViewMut`].
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    extent: Extent<'a>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> View<'a, T> {
    pub(super) fn new(extent: Extent<'a>, len: usize) -> Self {
        Self { extent, len, element: PhantomData }
    }

    /// The device that holds it.
    pub fn device(&self) -> &'a Device {
        self.extent.device()
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A view of some of its elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfRange { start, end, len: self.len });
        }
        let bytes = |count: usize| count as u64 * size_of::<T>() as u64;
        Ok(Self::new(self.extent.part(bytes(start), bytes(end - start)), end - start))
    }

    /// The same bytes as elements of another type, of which they must make a whole number.
    pub fn cast<U: Pod>(&self) -> Result<View<'a, U>> {
        let (bytes, element_bytes) = (self.extent.len(), size_of::<U>());
        let len = match bytes.checked_rem(element_bytes as u64) {
            Some(0) => usize::try_from(bytes / element_bytes as u64).ok(),
            _ => None,
        };
        let len =
            len.ok_or(Error::Cast { bytes, element: any::type_name::<U>(), element_bytes })?;
        Ok(View::new(self.extent, len))
    }

    #[inline]
    pub(crate) fn extent(&self) -> Extent<'a> {
        self.extent
    }

    /// Its bytes, as the target of a copy of `source_len` elements.
    pub(crate) fn extent_for_copy(&self, source_len: usize) -> Result<Extent<'a>> {
        same_len(source_len, self.len).map(|()| self.extent)
    }

    /// Its bytes, as the source of a copy into `target_len` elements.
    pub(crate) fn extent_for_read(&self, target_len: usize) -> Result<Extent<'a>> {
        same_len(self.len, target_len).map(|()| self.extent)
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = any::type_name::<T>();
        write!(f, "{name}([{element}; {}] on {})", self.len, self.device().id())
    }
}

fn same_len(source_len: usize, target_len: usize) -> Result<()> {
    if source_len == target_len {
        Ok(())
    } else {
        Err(Error::LengthMismatch { source_len, target_len })
    }
}

/// A mutable view of a range of a [`Buffer`](crate::Buffer). It works wherever `&mut Buffer` does.
///
/// Nothing else can reach that range while it lives:
///
/// ```compile_fail,E0502
/// # let device = anygpu::Device::best()?;
/// let mut buffer = device.zeros::<f32>(8)?;
/// let mut target = buffer.slice_mut(..4)?;
/// target.copy_from(buffer.slice(2..6)?)?;
/// # Ok::<(), anygpu::Error>(())
/// ```
pub struct ViewMut<'a, T>(View<'a, T>);

/// A buffer or view that one launch can take for several parameters, to work in place.
///
/// ```
/// # use anygpu::{Device, Grid, Kernel};
/// let square = Kernel::wgsl(
///     "@group(0) @binding(0) var<storage> x: array<f32>;
///      @group(0) @binding(1) var<storage, read_write> y: array<f32>;
///      @compute @workgroup_size(64)
///      fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = x[id.x] * x[id.x]; }",
/// )?;
/// let device = Device::best()?;
/// let mut data = device.upload(&[1.0f32, 2.0, 3.0])?;
/// let both = data.in_place();
/// device.launch(&square, Grid::threads(3), (both, both))?;
/// assert_eq!(data.to_vec()?, [1.0, 4.0, 9.0]);
/// # Ok::<(), anygpu::Error>(())
/// ```
///
/// That suits a kernel which reads each element before it writes it. An element that the launch has
/// written already reads, through an input, as either its old or its new value.
///
/// Parameters of one type become one variable, and nothing is copied. Any other input gets a copy.
///
/// Like a `&Cell`, it can be copied but cannot leave its thread:
///
/// ```compile_fail,E0277
/// let mut buffer = anygpu::Device::best().unwrap().zeros::<f32>(8).unwrap();
/// let both = buffer.in_place();
/// std::thread::scope(|scope| drop(scope.spawn(move || drop(both))));
/// ```
#[derive(Clone, Copy)]
pub struct InPlace<'a, T>(pub(crate) View<'a, T>, PhantomData<&'a Cell<()>>);

/// The methods of a buffer and of a mutable view that only look at it, or take views of it.
///
/// `Deref` cannot share them: it would hand out a `&mut ViewMut`, and swapping two of those would
/// let one outlive its buffer's borrow. They need `view` and `view_mut`.
macro_rules! slicing_methods {
    () => {
        /// The device that holds it.
        pub fn device(&self) -> &Device {
            self.view().device()
        }

        /// How many elements it has.
        pub fn len(&self) -> usize {
            self.view().len()
        }

        /// Whether it has no elements.
        pub fn is_empty(&self) -> bool {
            self.view().is_empty()
        }

        /// A view of some of its elements.
        pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
            self.view().slice(range)
        }

        /// A mutable view of some of its elements.
        pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
            self.view_mut().into_slice(range)
        }

        /// Mutable views of the elements before `mid`, and of the rest.
        pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
            self.view_mut().into_split(mid)
        }

        /// It as an argument that a launch can take as both an input and an output.
        pub fn in_place(&mut self) -> InPlace<'_, T> {
            self.view_mut().into_in_place()
        }
    };
}

pub(super) use slicing_methods;

impl<'a, T: Pod> ViewMut<'a, T> {
    /// `view` must come from an exclusive borrow.
    pub(super) fn new(view: View<'a, T>) -> Self {
        Self(view)
    }

    /// A shared view of all of it.
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    /// A shorter-lived mutable view of all of it.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }

    slicing_methods!();

    /// As [`slice_mut`](Self::slice_mut), for as long as this view could have lived.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// As [`split_at_mut`](Self::split_at_mut), for as long as this view could have lived.
    pub fn into_split(self, mid: usize) -> Result<(Self, Self)> {
        Ok((Self(self.0.slice(..mid)?), Self(self.0.slice(mid..)?)))
    }

    /// As [`in_place`](Self::in_place), for as long as this view could have lived.
    pub fn into_in_place(self) -> InPlace<'a, T> {
        InPlace(self.0, PhantomData)
    }

    /// The same bytes as elements of another type, of which they must make a whole number.
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        self.0.cast().map(ViewMut)
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ident, |$it:ident| $view:expr;)*) => {$(
        impl<'a, T: Pod> From<$from> for $to<'a, T> {
            fn from($it: $from) -> Self {
                $view
            }
        }
    )*};
}

pub(super) use conversions;

conversions! {
    &View<'a, T> => View, |view| *view;
    &mut View<'a, T> => View, |view| *view;
    ViewMut<'a, T> => View, |view| view.0;
    &'a ViewMut<'_, T> => View, |view| view.view();
    &'a mut ViewMut<'_, T> => View, |view| view.view();
    &'a mut ViewMut<'_, T> => ViewMut, |view| view.view_mut();
}

impl<T: Pod> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", f)
    }
}

impl<T: Pod> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("ViewMut", f)
    }
}

impl<T: Pod> fmt::Debug for InPlace<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("InPlace", f)
    }
}
