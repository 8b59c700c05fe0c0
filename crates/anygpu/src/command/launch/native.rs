//! The extra checks for a launch of native code, and the mapping of its arguments to the
//! function's.

use super::argument::Bound;
use super::check::{self, Few};
use crate::device::{Loaded, within};
use crate::kernel::{Number, Source, Versions};
use crate::{ArgumentProblem, Device, Kernel, Limit, Result, hal};

/// A launch that is known to suit a kernel's native function.
pub(super) struct Call<'a> {
    sources: &'a [Source],
    /// The values of the function's lengths, in order.
    lengths: Few<Number>,
    pub(super) shared_bytes: u32,
}

impl<'a> Call<'a> {
    /// `None` if the device runs the kernel's WGSL.
    pub(super) fn check(
        device: &Device,
        kernel: &'a Kernel,
        loaded: &Loaded,
        (groups, shared_bytes): ([u32; 3], u64),
        given: &[Bound<'_>],
    ) -> Result<Option<Self>> {
        let (Versions::Native(native, _), Some(max)) =
            (kernel.versions(), loaded.native_shared_bytes)
        else {
            return Ok(None);
        };
        // Native code takes its place in the grid from the hardware, so it would see a split.
        for (axis, max) in loaded.split.max_groups.into_iter().enumerate() {
            within(device, kernel, || Limit::UnsplitGroups(axis), groups[axis].into(), max.into())?;
        }
        within(device, kernel, || Limit::SharedBytes, shared_bytes, max.into())?;

        let mut lengths = Few::new();
        for source in &native.sources {
            lengths.extend(check_source(*source, kernel, given).map_err(
                |(argument, problem)| {
                    check::argument_error(kernel, kernel.parameters()[argument].name(), problem)
                },
            )?);
        }
        Ok(Some(Self { sources: &native.sources, lengths, shared_bytes: shared_bytes as u32 }))
    }

    /// The function's arguments, given the kernel's.
    pub(super) fn arguments<'b>(&'b self, given: &[hal::Argument<'b>]) -> Few<hal::Argument<'b>> {
        let mut lengths = self.lengths.iter();
        let argument = |source: &Source| match *source {
            Source::Length { .. } => lengths.next().map(|bytes| hal::Argument::Data(bytes)),
            Source::Pointer { argument } => Some(given[argument]),
            Source::Value { argument, bytes } => Some(match given[argument] {
                // WGSL's type may end in padding that the function's lacks.
                hal::Argument::Data(data) => hal::Argument::Data(data.get(..bytes).unwrap_or(data)),
                other => other,
            }),
        };
        self.sources.iter().filter_map(argument).collect()
    }
}

/// Checks the argument of one parameter, and gives the value of a length.
///
/// A WGSL uniform takes plain data or a buffer, where a native parameter takes just one of them.
fn check_source(
    source: Source,
    kernel: &Kernel,
    given: &[Bound<'_>],
) -> Result<Option<Number>, (usize, ArgumentProblem)> {
    let (Source::Value { argument, .. }
    | Source::Pointer { argument }
    | Source::Length { argument, .. }) = source;
    let refuse = |expected, given| Err((argument, ArgumentProblem::Access { expected, given }));
    match (source, given[argument].payload.extent()) {
        (Source::Value { .. }, None) | (Source::Pointer { .. }, Some(_)) => Ok(None),
        (Source::Value { .. }, Some(_)) => refuse("plain data, for the native code", "a buffer"),
        (_, None) => refuse("a buffer or view, for the native code", "plain data"),
        (Source::Length { stride, integer, encode, .. }, Some(extent)) => {
            let reach = check::reach(
                &kernel.slots()[argument],
                given[argument].host_type.is_some(),
                extent.len(),
            );
            let len = reach.unwrap_or(0).min(extent.len()) / stride;
            encode(len).map(Some).ok_or((argument, ArgumentProblem::Length { len, integer }))
        }
    }
}
