//! A checker's memory, which is the host's.

use std::ptr::NonNull;

use anygpu_hal::{Region, Result};

use crate::error::zeros;

/// Enough for any WGSL type, and for a slice that the host borrows.
const ALIGNMENT: usize = 64;

/// What a memory handle holds. It is reached only through its pointer, since the host may be using
/// any part that no work is.
pub(crate) struct Memory {
    start: NonNull<u8>,
    /// Empty if the memory is adopted.
    _owned: Vec<u8>,
}

// SAFETY: it is plain memory that no thread owns. Whoever uses the pointer orders the accesses.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    pub(crate) fn allocate(bytes: u64) -> Result<Self> {
        // An allocator asked for the alignment would write the zeros, and so touch every page.
        let mut owned = zeros::<u8>(bytes.saturating_add(ALIGNMENT as u64))?;
        let skipped = owned.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Ok(Self { start: NonNull::from(&mut owned[skipped..]).cast(), _owned: owned })
    }

    pub(crate) fn adopt(start: NonNull<u8>) -> Self {
        Self { start, _owned: Vec::new() }
    }
}

/// Where the bytes of `region` are.
///
/// # Safety
///
/// The region must lie within its memory.
pub(crate) unsafe fn locate(region: Region<'_>) -> Result<NonNull<[u8]>> {
    // SAFETY: as the caller promises.
    let start = unsafe { region.memory.get::<Memory>()?.start.add(region.offset as usize) };
    Ok(NonNull::slice_from_raw_parts(start, region.len as usize))
}

/// The bytes of `region`.
///
/// # Safety
///
/// As for [`locate`], and nothing may write them while they are borrowed.
pub(crate) unsafe fn bytes(region: Region<'_>) -> Result<&[u8]> {
    // SAFETY: as the caller promises.
    unsafe { Ok(locate(region)?.as_ref()) }
}

/// The bytes of `region`, to change them.
///
/// # Safety
///
/// As for [`locate`], and nothing else may access them while they are borrowed.
pub(crate) unsafe fn bytes_mut(region: Region<'_>) -> Result<&mut [u8]> {
    // SAFETY: as the caller promises.
    unsafe { Ok(locate(region)?.as_mut()) }
}
