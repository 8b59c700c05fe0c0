//! Allocations in the host's memory.

use std::sync::{Mutex, PoisonError};

use anygpu::hal::{Error, ErrorKind, Memory, Region, Result};

/// Queues on different threads may use different parts of one allocation.
struct Bytes(Mutex<Vec<u8>>);

pub(crate) fn allocate(len: u64) -> Result<Memory> {
    let no_room = || Error::new(ErrorKind::OutOfMemory, format!("no room for {len} bytes"));
    let len = usize::try_from(len).map_err(|_| no_room())?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len).map_err(|_| no_room())?;
    bytes.resize(len, 0);
    Ok(Memory::new(Bytes(Mutex::new(bytes))))
}

/// Lends the bytes of `region`, with its allocation locked.
pub(crate) fn with<T>(region: Region<'_>, body: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
    let Bytes(all) = region.memory.get()?;
    let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(body(&mut all[region.offset as usize..][..region.len as usize]))
}

pub(crate) fn read(source: Region<'_>) -> Result<Vec<u8>> {
    with(source, |bytes| bytes.to_vec())
}

pub(crate) fn write(target: Region<'_>, source: &[u8]) -> Result<()> {
    with(target, |bytes| bytes.copy_from_slice(source))
}
