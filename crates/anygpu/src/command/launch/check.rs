//! The validation of a launch. It finds all that can be wrong with the arguments and the grid
//! before anything is queued, and explains it.

use anygpu_compiler::types::Type;
use smallvec::SmallVec;

use super::argument::{Borrow, Bound, Payload};
use crate::device::{binding_fits, max_binding, max_grid_groups, within};
use crate::kernel::Slot;
use crate::layout::{HostType, Role};
use crate::memory::{Effect, Extent, Use};
use crate::{ArgumentProblem, Device, Error, Kernel, Limit, Limits, ParameterKind, Result, hal};

/// A list with an entry for each argument, which stays off the heap for up to eight.
pub(super) type Few<T> = SmallVec<[T; 8]>;

/// Checks a launch's arguments, one by one. Most of each check is settled by the argument's type, so
/// this is inlined where that is known.
pub(super) struct Checker<'a> {
    device: &'a Device,
    limits: &'a Limits,
    kernel: &'a Kernel,
    data_bytes: u64,
    is_memory_usual: bool,
}

impl<'a> Checker<'a> {
    /// Starts on `count` arguments.
    #[inline(always)]
    pub(super) fn new(device: &'a Device, kernel: &'a Kernel, count: usize) -> Result<Self> {
        if count != kernel.slots().len() {
            return Err(count_error(kernel, count));
        }
        Ok(Self {
            device,
            limits: &device.info().limits,
            kernel,
            data_bytes: 0,
            is_memory_usual: true,
        })
    }

    /// Whether a backend can take the arguments as they are. Otherwise they must be adapted.
    #[inline(always)]
    pub(super) fn are_usual(&self) -> bool {
        self.is_memory_usual && self.data_bytes <= hal::MAX_DATA_BYTES
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn check(&mut self, slot: &Slot, given: Bound<'_>) -> Result<()> {
        match given.payload {
            Payload::Data(bytes) => self.data(slot, given, bytes),
            Payload::Memory(extent) => self.memory(slot, given, extent),
        }
    }

    #[inline(always)]
    fn data(&mut self, slot: &Slot, given: Bound<'_>, bytes: &[u8]) -> Result<()> {
        let (kernel, len) = (self.kernel, bytes.len() as u64);
        if !slot.takes_data {
            return Err(wrong_access(kernel, slot, "plain data"));
        }
        match given.host_type {
            // A Rust type may lack the padding at the end of WGSL's.
            Some(host) => check_type(kernel, slot, host, Role::Value)?,
            None if len < slot.size => return Err(too_short(kernel, slot, len)),
            None => {}
        }
        self.data_bytes += slot.size.next_multiple_of(16);
        Ok(())
    }

    #[inline(always)]
    fn memory(&mut self, slot: &Slot, given: Bound<'_>, extent: Extent<'_>) -> Result<()> {
        let (device, kernel, len) = (self.device, self.kernel, extent.len());
        match given.borrow {
            Borrow::Shared if !slot.takes_shared => {
                return Err(wrong_access(kernel, slot, "a shared buffer or view"));
            }
            Borrow::Exclusive | Borrow::InPlace if !slot.takes_exclusive => {
                return Err(wrong_access(kernel, slot, "a mutable buffer or view"));
            }
            _ => {}
        }
        if extent.device() != device {
            return Err(wrong_device(kernel, slot, device, extent.device()));
        }
        if let Some(host) = given.host_type {
            check_type(kernel, slot, host, Role::Element)?;
        }
        let is_whole = len.checked_sub(slot.size).is_some_and(|rest| rest & slot.inexact_bits == 0);
        if !is_whole || len > max_binding(self.limits, slot) {
            self.is_memory_usual &=
                check_len(device, kernel, slot, given.host_type.is_some(), len)? == len;
        }
        if !extent.is_aligned_to(slot.alignment) || given.borrow == Borrow::InPlace {
            self.is_memory_usual = false;
        }
        Ok(())
    }
}

/// Checks the length of an argument in memory, and returns its [reach].
fn check_len(
    device: &Device,
    kernel: &Kernel,
    slot: &Slot,
    is_typed: bool,
    len: u64,
) -> Result<u64> {
    let reach = reach(slot, is_typed, len).ok_or_else(|| too_short(kernel, slot, len))?;
    binding_fits(device, kernel, slot, reach).map(|()| reach)
}

#[inline(always)]
pub(super) fn use_of(is_written: bool, extent: Extent<'_>) -> Use<'_> {
    Use { extent, effect: if is_written { Effect::Update } else { Effect::Read } }
}

/// The part of plain data that the kernel can reach.
#[inline(always)]
pub(super) fn trimmed<'a>(slot: &Slot, bytes: &'a [u8]) -> &'a [u8] {
    bytes.get(..slot.size as usize).unwrap_or(bytes)
}

#[inline(always)]
fn check_type(kernel: &Kernel, slot: &Slot, host: &'static HostType, role: Role) -> Result<()> {
    #[cold]
    fn compare(kernel: &Kernel, slot: &Slot, host: &'static HostType, role: Role) -> Result<()> {
        let outcome = slot.types.check(host, role, slot.parameter.ty());
        outcome.map_err(|problem| argument_error(kernel, slot.parameter.name(), problem))
    }
    if !slot.types.is_known(host, role) {
        compare(kernel, slot, host, role)?;
    }
    Ok(())
}

#[cold]
fn wrong_access(kernel: &Kernel, slot: &Slot, given: &'static str) -> Error {
    let expected = match slot.parameter.kind() {
        ParameterKind::ReadWrite => "a mutable buffer or view, for `read_write`",
        ParameterKind::Immediate => "plain data, for `immediate`",
        _ => "a buffer or view, for `storage`",
    };
    argument_error(kernel, slot.parameter.name(), ArgumentProblem::Access { expected, given })
}

#[cold]
fn wrong_device(kernel: &Kernel, slot: &Slot, expected: &Device, given: &Device) -> Error {
    let problem = ArgumentProblem::Device { expected: expected.id(), given: given.id() };
    argument_error(kernel, slot.parameter.name(), problem)
}

#[cold]
fn too_short(kernel: &Kernel, slot: &Slot, given: u64) -> Error {
    argument_error(
        kernel,
        slot.parameter.name(),
        ArgumentProblem::Size { expected: slot.size, given },
    )
}

/// How much of an argument of `len` bytes the kernel sees, or `None` if that is too short. It is more
/// than `len` where packed elements leave a last word partly filled.
pub(super) fn reach(slot: &Slot, is_typed: bool, len: u64) -> Option<u64> {
    let parameter = &slot.parameter;
    let is_ragged = !len.is_multiple_of(4) && is_typed && has_only_words(parameter.ty());
    let len = if is_ragged { len.next_multiple_of(4) } else { len };
    let rest = len.checked_sub(slot.size)?;
    Some(len - parameter.array_stride().and_then(|stride| rest.checked_rem(stride)).unwrap_or(rest))
}

/// Whether `ty` has no scalar smaller than a word, so that smaller elements must be packed into it.
fn has_only_words(ty: &Type) -> bool {
    match ty {
        Type::Scalar(scalar) => scalar.size() >= 4,
        Type::Sequence(all) => has_only_words(&all.element),
        Type::Struct(record) => {
            !record.members.is_empty() && record.members.iter().all(|it| has_only_words(&it.ty))
        }
    }
}

/// Checks a grid of so many workgroups.
pub(super) fn grid(device: &Device, kernel: &Kernel, groups: [u64; 3]) -> Result<[u32; 3]> {
    for (axis, size) in kernel.workgroup_size().into_iter().enumerate() {
        within(device, kernel, || Limit::GridGroups(axis), groups[axis], max_grid_groups(size))?;
    }
    Ok(groups.map(|count| count as u32))
}

/// Checks the memory that holds an indirect launch's grid, and returns its three words.
pub(super) fn counts<'a>(
    device: &Device,
    kernel: &Kernel,
    counts: Extent<'a>,
) -> Result<Extent<'a>> {
    const BYTES: u64 = size_of::<[u32; 3]>() as u64;
    if counts.device() != device {
        let (expected, given) = (device.id(), counts.device().id());
        return Err(Error::WrongDevice { operation: crate::Operation::Launch, expected, given });
    }
    if counts.len() < BYTES {
        return Err(Error::Counts {
            kernel: kernel.name().into(),
            given: counts.len() as usize / 4,
        });
    }
    Ok(counts.part(0, BYTES))
}

#[cold]
fn count_error(kernel: &Kernel, given: usize) -> Error {
    let (expected, names) = (kernel.parameters().len(), parameter_names(kernel));
    Error::ArgumentCount { kernel: kernel.name().into(), expected, given, names }
}

#[cold]
pub(super) fn argument_error(kernel: &Kernel, argument: &str, problem: ArgumentProblem) -> Error {
    Error::Argument { kernel: kernel.name().to_owned(), argument: argument.to_owned(), problem }
}

pub(super) fn parameter_names(kernel: &Kernel) -> String {
    let names: Vec<_> = kernel.parameters().iter().map(|it| format!("`{}`", it.name())).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
