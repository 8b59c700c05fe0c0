//! [`Mapped`] and [`MappedMut`]: a buffer lent to the host as a slice.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{fmt, mem};

use bytemuck::Pod;

use super::launcher::Sealed;
use crate::device::{Access, Waited};
use crate::memory::{Extent, Hold};
use crate::{Operation, Result, View, ViewMut};

/// A buffer's elements as a slice, from [`Buffer::map`](crate::Buffer::map).
///
/// Where the device shares the host's memory, this is the buffer itself, and getting it takes the
/// same time for any length. Elsewhere it is a copy. While it lives, work may read the buffer, but
/// a graph that writes it cannot be replayed.
///
/// ```
/// let mut buffer = anygpu::Device::best()?.upload(&[3u32, 1, 2])?;
/// buffer.map_mut()?.sort();
/// assert_eq!(*buffer.map()?, [1, 2, 3]);
/// # Ok::<(), anygpu::Error>(())
/// ```
pub struct Mapped<'a, T: Pod> {
    elements: Cow<'a, [T]>,
    _hold: Hold<'a>,
}

/// A buffer's elements as a mutable slice, from [`Buffer::map_mut`](crate::Buffer::map_mut).
///
/// Where the device shares the host's memory, this is the buffer itself. Elsewhere it is a copy,
/// which is written back when this is dropped. If that fails, the buffer is
/// [poisoned](crate::Error::Poisoned). While it lives, no graph that uses the buffer can be replayed.
///
/// ```compile_fail,E0502
/// let mut buffer = anygpu::Device::best()?.zeros::<u32>(4)?;
/// let mut elements = buffer.map_mut()?;
/// buffer.to_vec()?;
/// elements[0] = 1;
/// # Ok::<(), anygpu::Error>(())
/// ```
pub struct MappedMut<'a, T: Pod> {
    elements: Elements<'a, T>,
    _hold: Hold<'a>,
}

enum Elements<'a, T> {
    Shared(&'a mut [T]),
    /// A copy, and where it goes back to.
    Copied(Vec<T>, Extent<'a>),
}

/// Lends `view` to the host for `access`, and gives its own elements if the host can reach them.
fn lend<'a, T: Pod>(view: View<'a, T>, access: Access) -> Result<(Hold<'a>, Option<NonNull<[T]>>)> {
    let (sink, extent) = (view.device().sink(), view.extent());
    sink.check_immediate(Operation::Map)?;
    let hold = extent.hold(access);
    extent.check_unpoisoned()?;
    let start = sink.host_address(extent)?.map(NonNull::cast::<T>).filter(|it| it.is_aligned());
    if start.is_some() {
        extent.wait_for_access(access)?;
        extent.report(Waited::Stream(extent.device().queue()))?;
    }
    Ok((hold, start.map(|start| NonNull::slice_from_raw_parts(start, view.len()))))
}

fn copy_of<T: Pod>(view: View<'_, T>) -> Result<Vec<T>> {
    let mut copy = view.extent().host_zeros(view.len())?;
    view.device().sink().download(bytemuck::cast_slice_mut(&mut copy), view.extent())?;
    Ok(copy)
}

impl<'a, T: Pod> Mapped<'a, T> {
    pub(super) fn new(view: View<'a, T>) -> Result<Self> {
        let (_hold, shared) = lend(view, Access::Read)?;
        let elements = match shared {
            // SAFETY: the elements are aligned and have been written, and any bytes are a `T`. No
            // work that writes them is pending, and the borrow and the hold keep any more away.
            Some(shared) => Cow::Borrowed(unsafe { shared.as_ref() }),
            None => Cow::Owned(copy_of(view)?),
        };
        Ok(Self { elements, _hold })
    }
}

impl<'a, T: Pod> MappedMut<'a, T> {
    pub(super) fn new(view: ViewMut<'a, T>) -> Result<Self> {
        let view = View::from(view);
        let (_hold, shared) = lend(view, Access::Write)?;
        let elements = match shared {
            // SAFETY: as for `Mapped`, and the same goes for work that reads them.
            Some(mut shared) => Elements::Shared(unsafe { shared.as_mut() }),
            None => Elements::Copied(copy_of(view)?, view.extent()),
        };
        Ok(Self { elements, _hold })
    }

    /// Ends the loan as dropping does, and reports a failure to write the elements back.
    pub fn unmap(mut self) -> Result<()> {
        self.write_back()
    }

    fn write_back(&mut self) -> Result<()> {
        match mem::replace(&mut self.elements, Elements::Shared(&mut [])) {
            Elements::Shared(_) => Ok(()),
            Elements::Copied(copy, home) => {
                home.device().sink().upload_now(home, bytemuck::cast_slice(&copy))
            }
        }
    }
}

impl<T: Pod> Drop for MappedMut<'_, T> {
    fn drop(&mut self) {
        // A failure poisons the buffer or has lost the device, so the buffer's next use reports it.
        _ = self.write_back();
    }
}

impl<T: Pod> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements
    }
}

impl<T: Pod> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.elements {
            Elements::Shared(elements) => elements,
            Elements::Copied(copy, _) => copy,
        }
    }
}

impl<T: Pod> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.elements {
            Elements::Shared(elements) => elements,
            Elements::Copied(copy, _) => copy,
        }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for MappedMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
