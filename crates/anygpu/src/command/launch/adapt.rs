//! Plans the checked launches that a kernel's usual code cannot take as they are.
//!
//! One that is indirect, or whose memory is misaligned or used in place, gets a variant of the
//! kernel. Only where the device has no such variant is an argument staged, in a temporary copy.
//! A kernel that prints or asserts gets its log here.

use anygpu_compiler::{Passing, Variant};

use super::argument::{Borrow, Bound, Payload};
use super::check::{self, Few};
use super::command::Adapted;
use super::native::Call;
use crate::command::debug::DebugLog;
use crate::command::sink::Sink;
use crate::device::{self, Code, Loaded, Step};
use crate::memory::{Extent, OwnedExtent, Use};
use crate::{ArgumentProblem, Kernel, Operation, ParameterKind, Result, hal};

/// A launch that `check` has passed, and whose grid is not empty.
pub(super) struct Request<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) loaded: &'a Loaded,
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
    uses: Few<Use<'a>>,
    before: Vec<Step<'a>>,
    after: Vec<Step<'a>>,
}

impl<'a> Request<'a> {
    pub(super) fn adapt(&self, sink: Sink<'_>) -> Result<()> {
        // An indirect launch runs a kernel's WGSL, since native code sees the hardware's own grid.
        let call = match self.counts {
            Some(_) => None,
            None => {
                let size = (self.groups, self.shared_bytes);
                Call::check(sink.device, self.kernel, self.loaded, size, self.given)?
            }
        };
        let mut routes = self.routes(sink)?;
        let variant = match call {
            Some(_) => self.stage_what_differs(sink, &mut routes).map(|()| None)?,
            None => self.best_variant(sink, &mut routes)?,
        };
        let counts = self.counts.map(|it| self.counts_route(sink, it)).transpose()?;
        let log = if call.is_some() { None } else { self.debug_log(sink)? };

        let mut parts = Parts::default();
        let pairs = self.kernel.parameters().iter().zip(&routes);
        let mut arguments: Few<_> =
            pairs.filter_map(|(it, route)| parts.add(it.kind(), route)).collect();
        if let Some(log) = &log {
            // It is the last resource, and only the immediate comes after those.
            let immediates = self.kernel.parameters().iter().filter(|it| it.binding().is_none());
            let (position, memory) = (arguments.len() - immediates.count(), log.memory.borrow());
            arguments.insert(position, hal::Argument::Memory(memory.region()));
            parts.uses.push(Use::overwrite(memory));
        }
        let indirect = match counts.as_ref().and_then(|it| parts.add(ParameterKind::Read, it)) {
            Some(hal::Argument::Memory(region)) => Some(region),
            _ => None,
        };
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
        let launch =
            Adapted { whole, split, uses: &parts.uses, before: &parts.before, after: &parts.after };
        match &log {
            // SAFETY: it has its program's size, and its use was added above.
            Some(log) => unsafe { sink.send_logged(&launch, log) },
            None => sink.send(&launch),
        }
    }

    /// A new log, if the kernel's WGSL prints or asserts.
    fn debug_log(&self, sink: Sink<'_>) -> Result<Option<DebugLog>> {
        let Some((bytes, program)) = &self.loaded.logging else { return Ok(None) };
        Ok(Some(DebugLog { memory: sink.allocate(*bytes)?, program: program.clone() }))
    }

    /// The best route for each argument, supposing that the device has every variant.
    fn routes(&self, sink: Sink<'_>) -> Result<Few<Route<'a>>> {
        let (mut routes, mut data_left) = (Few::new(), hal::MAX_DATA_BYTES);
        // Backwards, so that the immediate, which cannot be in memory, is the first to get space.
        for (position, (slot, given)) in
            self.kernel.slots().iter().zip(self.given).enumerate().rev()
        {
            routes.push(match given.payload {
                Payload::Memory(extent) => match self.writer_of(position) {
                    Some(writer) if writer != position => {
                        self.alias_route(sink, position, writer, extent)?
                    }
                    _ => self.memory_route(sink, position, extent)?,
                },
                Payload::Data(bytes) => {
                    let bytes = check::trimmed(slot, bytes);
                    match data_left.checked_sub(slot.size.next_multiple_of(16)) {
                        Some(left) => {
                            data_left = left;
                            Route::Data(bytes)
                        }
                        None => Route::StagedData(bytes, sink.allocate(slot.size)?),
                    }
                }
            });
        }
        routes.reverse();
        Ok(routes)
    }

    /// How much of the memory at `position` the kernel sees.
    fn reach(&self, position: usize, extent: Extent<'_>) -> u64 {
        check::reach(
            &self.kernel.slots()[position],
            self.given[position].host_type.is_some(),
            extent.len(),
        )
        .unwrap_or(extent.len())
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

    /// The route of an argument whose bytes the parameter at `writer` has too.
    fn alias_route(
        &self,
        sink: Sink<'_>,
        position: usize,
        writer: usize,
        extent: Extent<'a>,
    ) -> Result<Route<'a>> {
        let [own, other] = [position, writer].map(|it| &self.kernel.parameters()[it]);
        if own.kind() != ParameterKind::Uniform && own.ty() == other.ty() {
            return Ok(Route::SameAs(writer));
        }
        self.staged_alias(sink, position, extent)
    }

    /// An input that cannot be one variable with its output gets a copy. For a second output, one
    /// copy would overwrite the other.
    fn staged_alias(
        &self,
        sink: Sink<'_>,
        position: usize,
        extent: Extent<'a>,
    ) -> Result<Route<'a>> {
        let parameter = &self.kernel.parameters()[position];
        if parameter.kind() != ParameterKind::ReadWrite {
            return self.staged(sink, position, extent);
        }
        let expected = "memory of its own, since it cannot be one variable with another output";
        let problem = ArgumentProblem::Access { expected, given: "that output's" };
        Err(check::argument_error(self.kernel, parameter.name(), problem))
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

    /// The variant that takes `routes`. If the device lacks it, this stages what would need it.
    fn best_variant(&self, sink: Sink<'_>, routes: &mut [Route<'a>]) -> Result<Option<Code>> {
        if let Some(code) = self.variant(sink, self.passing(routes))? {
            return Ok(Some(code));
        }
        self.stage_what_differs(sink, routes)?;
        self.variant(sink, Vec::new())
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
            let Some(extent) = self.given[position].payload.extent() else { continue };
            match passing {
                Passing::AsDeclared => {}
                Passing::Aligned(_) => routes[position] = self.staged(sink, position, extent)?,
                Passing::SameAs(_) => {
                    routes[position] = self.staged_alias(sink, position, extent)?
                }
            }
        }
        Ok(())
    }

    fn counts_route(&self, sink: Sink<'_>, counts: Extent<'a>) -> Result<Route<'a>> {
        if counts.is_aligned_to(4) {
            return Ok(Route::Memory(counts));
        }
        Ok(Route::StagedMemory(counts, sink.allocate(counts.len())?))
    }
}

impl<'a> Parts<'a> {
    /// Adds what `route` needs, and returns what the backend is given, if anything.
    fn add(&mut self, kind: ParameterKind, route: &'a Route<'_>) -> Option<hal::Argument<'a>> {
        let is_written = kind == ParameterKind::ReadWrite;
        let (used, bound) = match *route {
            Route::SameAs(_) => return None,
            Route::Data(bytes) => return Some(hal::Argument::Data(bytes)),
            Route::Memory(extent) => (extent, extent),
            Route::Padded(extent, len) => {
                self.after.extend(zero_from(extent, len).filter(|_| is_written));
                (extent, extent)
            }
            Route::StagedData(bytes, ref copy) => {
                let (copy, len) = (copy.borrow(), bytes.len() as u64);
                self.before
                    .push(Step::Upload { target: copy.part(0, len).region(), source: bytes });
                self.before.extend(zero_from(copy, len));
                self.uses.push(Use::overwrite(copy));
                return Some(hal::Argument::Memory(copy.region()));
            }
            Route::StagedMemory(original, ref copy) => {
                let (copy, len) = (copy.borrow(), original.len());
                let (home, away) = (original.region(), copy.part(0, len).region());
                if len > 0 {
                    self.before.push(Step::Copy { target: away, source: home });
                    self.after
                        .extend(is_written.then_some(Step::Copy { target: home, source: away }));
                }
                self.before.extend(zero_from(copy, len));
                self.uses.push(Use::overwrite(copy));
                (original, copy)
            }
        };
        self.uses.push(check::use_of(is_written, used));
        Some(hal::Argument::Memory(bound.region()))
    }
}

/// The step that zeroes what `extent` has after its first `len` bytes, if it has anything.
fn zero_from(extent: Extent<'_>, len: u64) -> Option<Step<'_>> {
    let target = extent.part(len, u64::MAX).region();
    (target.len > 0).then_some(Step::Fill { target, pattern: [0; 4] })
}
