//! The validation of a launch. It finds all that can be wrong with the arguments and the grid
//! before anything is queued, and explains it.

use anygpu_compiler::types::Type;
use smallvec::SmallVec;

use super::argument::{Borrow, Bound, Payload};
use super::grid::Grid;
use crate::device::{binding_fits, within};
use crate::layout::{Role, TypeCache};
use crate::memory::{Effect, Extent, Use};
use crate::{ArgumentProblem, Device, Error, Kernel, Limit, Parameter, ParameterKind, Result, hal};

/// A list with an entry for each argument, which stays off the heap for up to eight.
pub(super) type Few<T> = SmallVec<[T; 8]>;

/// A launch's arguments, checked and trimmed to the bytes that the kernel can reach.
#[derive(Default)]
pub(super) struct Checked<'a> {
    pub(super) arguments: Few<hal::Argument<'a>>,
    /// One for each argument in memory.
    pub(super) uses: Few<Use<'a>>,
    /// Whether a backend may be unable to take some of them as they are.
    pub(super) needs_adapting: bool,
}

impl<'a> Checked<'a> {
    /// Checks and adds all the arguments.
    #[inline(always)]
    pub(super) fn extend(
        &mut self,
        device: &Device,
        kernel: &Kernel,
        given: &[Bound<'a>],
    ) -> Result<()> {
        let parameters = kernel.parameters();
        if given.len() != parameters.len() {
            return Err(count_error(kernel, given.len()));
        }
        let mut data_bytes = 0;
        for ((parameter, types), given) in parameters.iter().zip(kernel.type_caches()).zip(given) {
            let refuse = |problem| argument_error(kernel, parameter.name(), problem);
            access(parameter.kind(), given).map_err(refuse)?;
            match given.payload {
                Payload::Data(bytes) => {
                    let bytes = data(parameter, types, given, bytes).map_err(refuse)?;
                    data_bytes += parameter.size().next_multiple_of(16);
                    self.arguments.push(hal::Argument::Data(bytes));
                }
                Payload::Memory(extent) => {
                    let len = memory(device, parameter, types, given, extent).map_err(refuse)?;
                    binding_fits(device, kernel, parameter, len)?;
                    let alignment = parameter.alignment();
                    self.needs_adapting |= len > extent.len()
                        || extent.alignment(alignment) < alignment
                        || given.borrow == Borrow::InPlace;
                    let extent = extent.part(0, len);
                    self.arguments.push(hal::Argument::Memory(extent.region()));
                    self.uses.push(use_of(parameter.kind(), extent));
                }
            }
        }
        self.needs_adapting |= data_bytes > hal::MAX_DATA_BYTES;
        Ok(())
    }
}

#[inline(always)]
pub(super) fn use_of(kind: ParameterKind, extent: Extent<'_>) -> Use<'_> {
    Use {
        extent,
        effect: if kind == ParameterKind::ReadWrite { Effect::Update } else { Effect::Read },
    }
}

#[inline(always)]
fn access(kind: ParameterKind, given: &Bound<'_>) -> Result<(), ArgumentProblem> {
    let (is_data, is_shared) =
        (matches!(given.payload, Payload::Data(_)), given.borrow == Borrow::Shared);
    let expected = match kind {
        ParameterKind::Read if is_data => "a buffer or view, for `storage`",
        ParameterKind::ReadWrite if is_shared => "a mutable buffer or view, for `read_write`",
        ParameterKind::Immediate if !is_data => "plain data, for `immediate`",
        _ => return Ok(()),
    };
    let given = match (is_data, is_shared) {
        (true, _) => "plain data",
        (false, false) => "a mutable buffer or view",
        (false, true) => "a shared buffer or view",
    };
    Err(ArgumentProblem::Access { expected, given })
}

/// Checks plain data, and returns the bytes that the kernel can reach.
#[inline(always)]
fn data<'a>(
    parameter: &Parameter,
    types: &TypeCache,
    given: &Bound<'_>,
    bytes: &'a [u8],
) -> Result<&'a [u8], ArgumentProblem> {
    let (expected, len) = (parameter.size(), bytes.len() as u64);
    match given.host_type {
        // A Rust type may lack the padding at the end of WGSL's.
        Some(host) => types.check(host, Role::Value, parameter.ty())?,
        None if len < expected => return Err(ArgumentProblem::Size { expected, given: len }),
        None => {}
    }
    Ok(bytes.get(..expected as usize).unwrap_or(bytes))
}

/// Checks memory, and returns how many bytes the kernel can reach.
#[inline(always)]
fn memory(
    device: &Device,
    parameter: &Parameter,
    types: &TypeCache,
    given: &Bound<'_>,
    extent: Extent<'_>,
) -> Result<u64, ArgumentProblem> {
    if extent.device() != device {
        return Err(ArgumentProblem::Device { expected: device.id(), given: extent.device().id() });
    }
    if let Some(host) = given.host_type {
        types.check(host, Role::Element, parameter.ty())?;
    }
    reach(parameter, given, extent.len())
        .ok_or(ArgumentProblem::Size { expected: parameter.size(), given: extent.len() })
}

/// How much of an argument of `len` bytes the kernel sees, or `None` if that is too short. It is more
/// than `len` where packed elements leave a last word partly filled.
#[inline(always)]
pub(super) fn reach(parameter: &Parameter, given: &Bound<'_>, len: u64) -> Option<u64> {
    let is_ragged =
        !len.is_multiple_of(4) && given.host_type.is_some() && has_only_words(parameter.ty());
    let len = if is_ragged { len.next_multiple_of(4) } else { len };
    let rest = len.checked_sub(parameter.size())?;
    Some(len - parameter.array_stride().and_then(|stride| rest.checked_rem(stride)).unwrap_or(rest))
}

/// Whether `ty` has no scalar smaller than a word, so that smaller elements must be packed into it.
#[cold]
fn has_only_words(ty: &Type) -> bool {
    match ty {
        Type::Scalar(scalar) => scalar.size() >= 4,
        Type::Sequence(all) => has_only_words(&all.element),
        Type::Struct(record) => {
            !record.members.is_empty() && record.members.iter().all(|it| has_only_words(&it.ty))
        }
    }
}

/// Checks the grid, and returns its size in workgroups. Their number on an axis, and each
/// invocation's id, must fit a `u32`.
#[inline(always)]
pub(super) fn grid(device: &Device, kernel: &Kernel, grid: Grid) -> Result<[u32; 3]> {
    let size = kernel.workgroup_size();
    let groups = grid.in_groups(size);
    for axis in 0..3 {
        let max = ((1 << 32) / u64::from(size[axis])).min(u32::MAX.into());
        within(device, kernel, || Limit::GridGroups(axis), groups[axis], max)?;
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
