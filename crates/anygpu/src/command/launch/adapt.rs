//! Plans the checked launches that a kernel's usual code cannot take as they are.
//!
//! One that is indirect, or whose memory is misaligned or used in place, gets a variant of the
//! kernel. Only where the device has no such variant is an argument staged, in a temporary copy.

use anygpu_compiler::{Passing, Variant};

use super::argument::{Borrow, Bound};
use super::check::{self, Checked, Few};
use super::command::Launch;
use super::native::Call;
use crate::command::sink::Sink;
use crate::device::{self, Code, Loaded, Step};
use crate::memory::{Extent, OwnedExtent, Use};
use crate::{ArgumentProblem, Kernel, Operation, ParameterKind, Result, hal};

/// A launch that `check` has passed, and whose grid is not empty.
pub(super) struct Request<'a, 'k> {
    pub(super) kernel: &'k Kernel,
    pub(super) loaded: &'k Loaded,
    pub(super) groups: [u32; 3],
    /// For an indirect launch, the three words that replace `groups`.
    pub(super) counts: Option<Extent<'a>>,
    pub(super) shared_bytes: u64,
    pub(super) given: &'a [Bound<'a>],
}

/// How one argument reaches the kernel.
enum Route<'a> {
    Data(&'a [u8]),
    Memory(Extent<'a>),
    /// Memory, with the zeros that fill its last word from this many bytes on.
    Padded(Extent<'a>, u64),
    /// It is the same variable as the parameter at this position.
    SameAs(usize),
    StagedData(&'a [u8], OwnedExtent),
    StagedMemory(Extent<'a>, OwnedExtent),
}

/// The parts of the command, as they are put together.
#[derive(Default)]
struct Parts<'a> {
    /// The uses of the temporaries by `before`, and of the originals, which all come first.
    staging_uses: Vec<Use<'a>>,
    checked: Checked<'a>,
    before: Vec<Step<'a>>,
    after: Vec<Step<'a>>,
}

impl<'a> Request<'a, '_> {
    #[inline(never)]
    pub(super) fn adapt(&self, sink: Sink<'_>, checked: &Checked<'a>) -> Result<()> {
        // An indirect launch runs a kernel's WGSL, since native code sees the hardware's own grid.
        let call = match self.counts {
            Some(_) => None,
            None => {
                let size = (self.groups, self.shared_bytes);
                Call::check(sink.device, self.kernel, self.loaded, size, self.given)?
            }
        };
        let mut routes = self.routes(sink, checked)?;
        let variant = match call {
            Some(_) => None,
            None => self.variant(sink, self.passing(&routes))?,
        };
        let is_adapted = variant.is_some();
        if !is_adapted {
            self.stage_what_differs(sink, &mut routes)?;
        }
        let variant = if is_adapted { variant } else { self.variant(sink, Vec::new())? };
        let counts = self.counts.map(|it| self.counts_route(sink, it)).transpose()?;

        let mut parts = Parts::default();
        for (parameter, route) in self.kernel.parameters().iter().zip(&routes) {
            parts.add(parameter.kind(), route);
        }
        let indirect = counts.as_ref().and_then(|route| parts.add_counts(route));
        let Parts { staging_uses, checked: Checked { mut arguments, mut uses, .. }, before, after } =
            parts;
        uses.insert_many(0, staging_uses);
        if let Some(call) = &call {
            arguments = call.arguments(&arguments);
        }

        let (split, mut raw) = (&self.loaded.split, hal::Launch::new(self.groups, &arguments));
        (raw.indirect, raw.shared_bytes) =
            (indirect, call.as_ref().map_or(0, |it| it.shared_bytes));
        let read_back = (indirect.is_some() && variant.is_none()).then_some(*split);
        if read_back.is_some() && self.loaded.native_shared_bytes.is_some() {
            let why = "native code cannot be launched indirectly, and the kernel has no WGSL";
            return Err(sink.device.driver().error(
                Operation::Launch,
                hal::ErrorKind::Unsupported,
                why,
            ));
        }
        let code = variant.as_ref().unwrap_or(&self.loaded.code);
        let whole = device::Launch { code, raw, read_back };
        sink.send(&Launch { whole, split, uses: &uses, before: &before, after: &after })
    }

    /// The best route for each argument, supposing that the device has every variant.
    fn routes(&self, sink: Sink<'_>, checked: &Checked<'a>) -> Result<Few<Route<'a>>> {
        let (mut routes, mut data_left) = (Few::new(), hal::MAX_DATA_BYTES);
        let parameters = self.kernel.parameters().iter().enumerate();
        // Backwards, so that the immediate, which cannot be in memory, is the first to get space.
        for ((position, parameter), argument) in parameters.zip(&checked.arguments).rev() {
            let given = &self.given[position];
            routes.push(match (given.payload.extent(), *argument) {
                (Some(extent), _) => match self.writer_of(position) {
                    Some(writer) if writer != position => Route::SameAs(writer),
                    _ => self.memory_route(sink, position, extent)?,
                },
                (None, hal::Argument::Data(bytes)) => {
                    match data_left.checked_sub(parameter.size().next_multiple_of(16)) {
                        Some(left) => {
                            data_left = left;
                            Route::Data(bytes)
                        }
                        None => Route::StagedData(bytes, sink.zeros(parameter.size())?),
                    }
                }
                (None, _) => continue,
            });
        }
        routes.reverse();
        Ok(routes)
    }

    /// How much of the memory at `position` the kernel sees.
    fn reach(&self, position: usize, extent: Extent<'_>) -> u64 {
        let parameter = &self.kernel.parameters()[position];
        check::reach(parameter, &self.given[position], extent.len()).unwrap_or(extent.len())
    }

    fn memory_route(
        &self,
        sink: Sink<'_>,
        position: usize,
        extent: Extent<'a>,
    ) -> Result<Route<'a>> {
        let reach = self.reach(position, extent);
        if reach <= extent.len() {
            return Ok(Route::Memory(extent.part(0, reach)));
        }
        match extent.padded(sink.queue)? {
            Some(padded) => Ok(Route::Padded(padded, extent.len())),
            None => self.staged(sink, position, extent),
        }
    }

    fn staged(&self, sink: Sink<'_>, position: usize, extent: Extent<'a>) -> Result<Route<'a>> {
        let (reach, kernel) = (self.reach(position, extent), self.kernel.name());
        let argument = self.kernel.parameters()[position].name();
        tracing::debug!(device = %sink.device.id(), kernel, argument, bytes = reach, "copies an argument");
        Ok(Route::StagedMemory(extent.part(0, reach), sink.allocate(reach)?))
    }

    /// For an argument that is used in place, the first `read_write` parameter that has its bytes.
    fn writer_of(&self, position: usize) -> Option<usize> {
        let in_place =
            |it: &Bound<'a>| it.payload.extent().filter(|_| it.borrow == Borrow::InPlace);
        let extent = in_place(&self.given[position])?;
        self.kernel.parameters().iter().zip(self.given).position(|(parameter, other)| {
            parameter.kind() == ParameterKind::ReadWrite
                && in_place(other).is_some_and(|it| it.is_same_as(extent))
        })
    }

    /// How the routes differ from what the kernel declares. It is empty if none does.
    fn passing(&self, routes: &[Route<'_>]) -> Vec<Passing> {
        let all = routes.iter().zip(self.kernel.parameters()).map(|(route, parameter)| {
            let declared = parameter.alignment();
            match *route {
                Route::SameAs(writer) => Passing::SameAs(writer),
                Route::Memory(it) | Route::Padded(it, _) if it.alignment(declared) < declared => {
                    Passing::Aligned(it.alignment(declared))
                }
                _ => Passing::AsDeclared,
            }
        });
        if all.clone().all(|it| it == Passing::AsDeclared) { Vec::new() } else { all.collect() }
    }

    /// The code for these differences, or `None` if there are none or the device lacks it.
    fn variant(&self, sink: Sink<'_>, passing: Vec<Passing>) -> Result<Option<Code>> {
        let variant = Variant { is_indirect: self.counts.is_some(), passing };
        if variant == Variant::default() {
            return Ok(None);
        }
        sink.device.variant(self.kernel, self.loaded, variant)
    }

    /// Stages each argument that would need a variant.
    fn stage_what_differs(&self, sink: Sink<'_>, routes: &mut [Route<'a>]) -> Result<()> {
        for (position, passing) in self.passing(routes).into_iter().enumerate() {
            let parameter = &self.kernel.parameters()[position];
            if matches!(passing, Passing::SameAs(_)) && parameter.kind() == ParameterKind::ReadWrite
            {
                let expected =
                    "memory of its own, since it cannot be one variable with another output";
                let problem = ArgumentProblem::Access { expected, given: "that output's" };
                return Err(check::argument_error(self.kernel, parameter.name(), problem));
            }
            let extent = self.given[position].payload.extent();
            if let Some(extent) = extent.filter(|_| passing != Passing::AsDeclared) {
                routes[position] = self.staged(sink, position, extent)?;
            }
        }
        Ok(())
    }

    fn counts_route(&self, sink: Sink<'_>, counts: Extent<'a>) -> Result<Route<'a>> {
        if counts.alignment(4) == 4 {
            return Ok(Route::Memory(counts));
        }
        Ok(Route::StagedMemory(counts, sink.allocate(counts.len())?))
    }
}

impl<'a> Parts<'a> {
    fn add(&mut self, kind: ParameterKind, route: &'a Route<'_>) {
        let is_written = kind == ParameterKind::ReadWrite;
        match route {
            Route::SameAs(_) => {}
            Route::Data(bytes) => self.checked.arguments.push(hal::Argument::Data(bytes)),
            Route::Memory(extent) => self.checked.push_memory(kind, *extent),
            Route::Padded(extent, len) => {
                self.checked.push_memory(kind, *extent);
                self.after.extend(zero_from(*extent, *len).filter(|_| is_written));
            }
            Route::StagedData(bytes, copy) => {
                let target = copy.borrow().part(0, bytes.len() as u64);
                self.before.push(Step::Upload { target: target.region(), source: bytes });
                self.staging_uses.push(Use::overwrite(target));
                self.checked.push_memory(kind, copy.borrow());
            }
            Route::StagedMemory(original, copy) => {
                let (whole, original) = (copy.borrow(), *original);
                let (copy, home) = (whole.part(0, original.len()).region(), original.region());
                if original.len() > 0 {
                    self.before.push(Step::Copy { target: copy, source: home });
                    self.after
                        .extend(is_written.then_some(Step::Copy { target: home, source: copy }));
                }
                self.before.extend(zero_from(whole, original.len()));
                self.staging_uses.push(Use::overwrite(whole));
                // The launch uses the original, and the kernel gets the copy.
                self.checked.push_memory(kind, original);
                self.checked.arguments.pop();
                self.checked.arguments.push(hal::Argument::Memory(whole.region()));
            }
        }
    }

    /// Adds an indirect launch's counts, which are read but are no argument.
    fn add_counts(&mut self, route: &'a Route<'_>) -> Option<hal::Region<'a>> {
        self.add(ParameterKind::Read, route);
        match self.checked.arguments.pop()? {
            hal::Argument::Memory(region) => Some(region),
            _ => None,
        }
    }
}

/// The step that zeroes what `extent` has after its first `len` bytes, if it has anything.
fn zero_from(extent: Extent<'_>, len: u64) -> Option<Step<'_>> {
    let target = extent.part(len, u64::MAX).region();
    (target.len > 0).then_some(Step::Fill { target, pattern: [0; 4] })
}
