//! Checked access to every state space.

use super::{Fault, FaultKind, GlobalMemory};
use crate::segment::{Segment, Space};
use crate::{Entry, Module};

/// A space, an address in it, and a length that is a power of two.
type Access = (Space, u64, usize);

/// What the threads of a block share.
pub(super) struct Memories<'a, G> {
    pub(super) module: &'a Module,
    pub(super) entry: &'a Entry,
    pub(super) arguments: &'a [u8],
    pub(super) global: &'a mut G,
    pub(super) global_bytes: &'a mut [u8],
    pub(super) shared: Vec<u8>,
}

impl<G: GlobalMemory> Memories<'_, G> {
    #[inline(always)]
    pub(super) fn read<'a>(
        &'a mut self,
        at: Access,
        local: &'a mut [u8],
    ) -> Result<&'a [u8], Fault> {
        let at @ (space, address, len) = resolve(at, "reads")?;
        let (segment, bytes) = match space {
            Space::Param => (&self.entry.parameters, self.arguments),
            Space::Const => (&self.module.constants, &self.module.constant_bytes[..]),
            _ => return self.mutable(at, local).map(|it| &*it).ok_or_else(|| outside(at, "reads")),
        };
        let range = segment.locate(address, len, bytes.len());
        range.and_then(|range| bytes.get(range)).ok_or_else(|| outside(at, "reads"))
    }

    #[inline(always)]
    pub(super) fn write<'a>(
        &'a mut self,
        at: Access,
        local: &'a mut [u8],
    ) -> Result<&'a mut [u8], Fault> {
        let at = resolve(at, "writes")?;
        self.mutable(at, local).ok_or_else(|| outside(at, "writes"))
    }

    #[inline(always)]
    fn mutable<'a>(&'a mut self, at: Access, local: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let (space, address, len) = at;
        let within = |segment: &Segment, address, bytes: &'a mut [u8]| {
            let range = segment.locate(address, len, bytes.len())?;
            bytes.get_mut(range)
        };
        match (space, address.checked_sub(Space::MODULE_GLOBALS)) {
            (Space::Global, None) => self.global.bytes(address, len),
            (Space::Global, Some(address)) => {
                within(&self.module.globals, address, self.global_bytes)
            }
            (Space::Shared, _) => within(&self.entry.shared, address, &mut self.shared),
            (Space::Local, _) => within(&self.entry.local, address, local),
            _ => None,
        }
    }
}

#[inline(always)]
fn resolve((space, address, len): Access, verb: &str) -> Result<Access, Fault> {
    let (space, address) =
        if space == Space::Generic { Space::resolve(address) } else { (space, address) };
    if address & (len as u64 - 1) != 0 {
        return Err(fault(FaultKind::Misaligned, (space, address, len), verb, "misaligned"));
    }
    Ok((space, address, len))
}

fn outside(at: Access, verb: &str) -> Fault {
    fault(FaultKind::OutOfRange, at, verb, "out of range")
}

#[cold]
fn fault(kind: FaultKind, (space, address, len): Access, verb: &str, why: &str) -> Fault {
    let space = format!("{space:?}").to_lowercase();
    Fault::new(kind, format_args!("{verb} {len} bytes at {space} address {address:#x}, {why}"))
}
