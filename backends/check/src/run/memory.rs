//! The variables of a launch. Every access passes through here, and is checked.

use std::convert::Infallible;
use std::mem;

use anygpu_hal::{Hazard, Result};
use naga::{AddressSpace, Span, StorageAccess};

use super::{Grid, Invocation, Pointer, Stray};
use crate::plan::Plan;
use crate::race::{Clock, History, Touch};
use crate::report::Reporter;
use crate::settings::Settings;
use crate::shape::{Form, Shape};
use crate::zeros;

/// Who makes an access, and where in the source.
type By = (Invocation, Span);

pub(super) struct Memory<'a> {
    plan: &'a Plan,
    reporter: Reporter<'a>,
    settings: Settings,
    /// One for each of the plan's variables.
    stores: Vec<Store>,
    pub(super) clock: Clock,
}

struct Store {
    bytes: Vec<u8>,
    /// Bytes from one invocation's copy to the next, or zero where they share one.
    step: usize,
    /// Kept only where invocations can race.
    history: Option<Box<History>>,
}

impl Store {
    #[inline]
    fn read(&self, invocation: Invocation, offset: usize, width: usize) -> u64 {
        let bytes = &self.bytes[self.step * invocation.index() + offset..][..width];
        bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    #[inline]
    fn write(&mut self, invocation: Invocation, offset: usize, width: usize, bits: u64) {
        let bytes = &mut self.bytes[self.step * invocation.index() + offset..][..width];
        bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(target, byte)| *target = byte);
    }
}

impl<'a> Memory<'a> {
    /// Takes the arguments' bytes, until [`finish`](Self::finish) gives them back.
    pub(super) fn new(
        plan: &'a Plan,
        grid: &'a Grid,
        settings: Settings,
        arguments: &mut [Vec<u8>],
    ) -> Result<Self> {
        let finds_races = [Hazard::Race, Hazard::IdenticalWrites, Hazard::UnorderedAtomics]
            .into_iter()
            .any(|hazard| settings.reports(hazard));
        let mut stores = Vec::new();
        for variable in &plan.variables {
            let size = variable.shape.bytes;
            let (bytes, step) = match (variable.parameter, variable.space) {
                (Some(position), _) => (mem::take(&mut arguments[position]), 0),
                (None, AddressSpace::WorkGroup) => (zeros(size as u64)?, 0),
                (None, _) => (zeros(size as u64 * grid.invocations().len() as u64)?, size),
            };
            let is_storage = matches!(variable.space,
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
            let history = (finds_races
                && (is_storage || variable.space == AddressSpace::WorkGroup))
                .then(|| Box::new(History::new(variable.shape.scalar.width, is_storage, settings)));
            stores.push(Store { bytes, step, history });
        }
        let (reporter, clock) = (Reporter { plan, grid }, Clock::default());
        Ok(Self { plan, reporter, settings, stores, clock })
    }

    pub(super) fn finish(self, arguments: &mut [Vec<u8>]) {
        for (variable, store) in self.plan.variables.iter().zip(self.stores) {
            if let Some(position) = variable.parameter {
                arguments[position] = store.bytes;
            }
        }
    }

    pub(super) fn start_workgroup(&mut self, group: u32, everyone: &[Invocation]) {
        self.clock = Clock::of_group(group);
        for (handle, global) in self.plan.module().global_variables.iter() {
            match global.space {
                AddressSpace::WorkGroup => self.stores[handle.index()].bytes.fill(0),
                AddressSpace::Private => self.initialise(handle.index(), everyone),
                _ => {}
            }
        }
    }

    /// Gives the invocations' own copies of a variable their first value.
    pub(super) fn initialise(&mut self, variable: usize, owners: &[Invocation]) {
        let (store, variable) = (&mut self.stores[variable], &self.plan.variables[variable]);
        let initial = variable.initial.as_ref().map_or(&[][..], |slot| self.plan.constant(slot));
        for &owner in owners {
            let mut scalars = initial.iter().copied();
            let Ok(()) = variable.shape.each_scalar::<Infallible>(0, &mut |offset, width| {
                store.write(owner, offset, width, scalars.next().unwrap_or(0));
                Ok(())
            });
        }
    }

    /// How far it is to the end of a buffer.
    pub(super) fn bytes_from(&self, start: Pointer) -> usize {
        self.stores[start.variable].bytes.len().saturating_sub(start.offset)
    }

    pub(super) fn load(
        &mut self,
        source: Pointer,
        shape: &Shape,
        result: &mut [u64],
        by: By,
    ) -> Result<()> {
        if !self.reaches(source, Hazard::ReadPastEnd, by)? {
            result.fill(0);
            return Ok(());
        }
        let touch =
            if matches!(shape.form, Form::Atomic) { Touch::AtomicLoad } else { Touch::Read };
        let mut next = 0;
        shape.each_scalar(source.offset, &mut |offset, width| {
            result[next] = self.stores[source.variable].read(by.0, offset, width);
            next += 1;
            self.record(Pointer { offset, ..source }, touch, false, by)
        })
    }

    pub(super) fn store(
        &mut self,
        target: Pointer,
        shape: &Shape,
        bits: &[u64],
        by: By,
    ) -> Result<()> {
        if !self.reaches(target, Hazard::WritePastEnd, by)? {
            return Ok(());
        }
        let touch =
            if matches!(shape.form, Form::Atomic) { Touch::AtomicStore } else { Touch::Write };
        let mut next = 0;
        shape.each_scalar(target.offset, &mut |offset, width| {
            let store = &mut self.stores[target.variable];
            let changes_value = store.read(by.0, offset, width) != bits[next];
            store.write(by.0, offset, width, bits[next]);
            next += 1;
            self.record(Pointer { offset, ..target }, touch, changes_value, by)
        })
    }

    /// Notes that a store to `component` may have rewritten the rest of its vector.
    pub(super) fn rewrite_others(
        &mut self,
        component: Pointer,
        (start, vector): (usize, &Shape),
        by: By,
    ) -> Result<()> {
        if component.stray.is_some_and(|stray| stray.is_past_end) {
            return Ok(());
        }
        vector.each_scalar(start, &mut |offset, _| {
            if offset == component.offset {
                return Ok(());
            }
            self.record(Pointer { offset, ..component }, Touch::Rewrite, false, by)
        })
    }

    /// Updates an atomic of `width` bytes, and gives its old value.
    pub(super) fn modify(
        &mut self,
        (target, width): (Pointer, usize),
        adds: bool,
        update: impl FnOnce(u64) -> u64,
        by: By,
    ) -> Result<u64> {
        if !self.reaches(target, Hazard::WritePastEnd, by)? {
            update(0);
            return Ok(0);
        }
        let store = &mut self.stores[target.variable];
        let old = store.read(by.0, target.offset, width);
        store.write(by.0, target.offset, width, update(old));
        if adds {
            self.record(target, Touch::AtomicAdd, true, by)?;
        }
        Ok(old)
    }

    /// Lets an index stray in a value that is in no variable, unless that is to be reported.
    pub(super) fn admit_index(&self, stray: Stray, by: By) -> Result<()> {
        self.admit(Hazard::ClampedIndex, None, stray, by)
    }

    /// Whether there is memory at `pointer`.
    #[inline]
    fn reaches(&self, pointer: Pointer, past_end: Hazard, by: By) -> Result<bool> {
        let Some(stray) = pointer.stray else { return Ok(true) };
        let hazard = if stray.is_past_end { past_end } else { Hazard::ClampedIndex };
        self.admit(hazard, Some(pointer.variable), stray, by).map(|()| !stray.is_past_end)
    }

    fn admit(&self, hazard: Hazard, variable: Option<usize>, stray: Stray, by: By) -> Result<()> {
        if !self.settings.reports(hazard) {
            return Ok(());
        }
        let variable = variable.map(|index| &self.plan.variables[index]);
        Err(self.reporter.out_of_bounds(hazard, variable, stray, self.clock.mark(by.0, by.1)))
    }

    #[inline]
    fn record(&mut self, at: Pointer, touch: Touch, changes_value: bool, by: By) -> Result<()> {
        let Some(history) = &mut self.stores[at.variable].history else { return Ok(()) };
        let mark = self.clock.mark(by.0, by.1);
        history.record(&self.clock, (at.offset, mark), touch, changes_value).map_err(|earlier| {
            let variable = &self.plan.variables[at.variable];
            self.reporter.conflict((variable, at.offset), (touch, mark), &earlier)
        })
    }
}
