//! A compiled kernel, and which variant of it suits a launch.

use std::sync::Arc;

use anygpu_compiler::ir::{self, Form, Inst};
use anygpu_compiler::{Target, catch_quietly, on_large_stack};
use anygpu_hal::{self as hal, ErrorKind, Parameter};
use parking_lot::Mutex;

use crate::code::{Code, failed};
use crate::host;
use crate::isa::Isa;
use crate::partition::Groups;
use crate::plan::{Layout, Reduction, Variant, can_pack};
use crate::stack::CALLER_FRAME_LIMIT;
use crate::status::Status;

/// A launch of fewer invocations is not worth compiling for, unless the kernel has a loop.
const MIN_SPECIALISED: u64 = 1 << 14;
/// A gang is narrowed rather than leave more than one lane in this many idle at the end of each row.
const MAX_IDLE_SHARE: u32 = 4;
/// Rows shorter than this are not worth packing along, and no gang is narrowed below it.
const MIN_ROW: u32 = 8;
/// A packed axis ends before this, so that a position plus a step does not wrap.
const MAX_EXTENT: u32 = u32::MAX - 1024;
/// A larger argument is not copied for each thread.
const MAX_PRIVATISED_BYTES: u64 = 16 << 20;

pub(crate) struct Kernel {
    program: hal::Program,
    function: Arc<ir::Function>,
    has_loop: bool,
    pub(crate) reductions: Vec<Reduction>,
    /// What suits most launches.
    usual: Arc<Code>,
    /// What suits any indirect launch, since that has no way to fail once it is queued. A kernel for
    /// direct launches has its usual code here.
    fallback: Arc<Code>,
    others: Mutex<Vec<Arc<Code>>>,
}

impl Kernel {
    pub(crate) fn compile(program: &hal::Program, status: &Arc<Status>) -> hal::Result<Self> {
        let isa = Isa::selected().unwrap_or(Isa::Portable);
        let function = program.internal().lower(Target::Simd { converts_halves: isa.is_x86() });
        let function = Arc::new(
            function.map_err(|it| hal::Error::new(ErrorKind::Unsupported, it.to_string()))?,
        );
        // Some processors trap on one, and others let it tear. Every other access works anywhere.
        if function.misaligned_atomic().is_some() {
            return Err(hal::Error::lacks("misaligned atomics"));
        }
        let mut has_loop = false;
        function.body.walk(&mut |inst| {
            has_loop |= matches!(inst, Inst::Construct(it) if matches!(it.form, Form::Loop { .. }))
        });
        let usual = compile(&function, Variant::usual(isa, can_pack(&function)), status)?;
        let fallback = match usual.variant.axis {
            Some(_) if program.is_indirect() => {
                compile(&function, Variant::usual(isa, false), status)?
            }
            _ => Arc::clone(&usual),
        };
        let reductions = Reduction::all(&function);
        Ok(Self {
            program: program.clone(),
            function,
            has_loop,
            reductions,
            usual,
            fallback,
            others: Mutex::default(),
        })
    }

    pub(crate) fn parameters(&self) -> &[Parameter] {
        self.program.parameters()
    }

    pub(crate) fn workgroup_size(&self) -> [u32; 3] {
        self.function.workgroup_size
    }

    /// The code for `groups`, which may have to be compiled. The launch's reductions have
    /// `reduced_bytes` in all.
    pub(crate) fn code_for(&self, groups: Groups, reduced_bytes: u64) -> hal::Result<Arc<Code>> {
        let variant = self.variant_for(groups, reduced_bytes);
        if let Some(code) = [&self.usual, &self.fallback].iter().find(|it| it.variant == variant) {
            return Ok(Arc::clone(code));
        }
        let mut others = self.others.lock();
        if let Some(code) = others.iter().find(|it| it.variant == variant) {
            return Ok(Arc::clone(code));
        }
        let code = on_large_stack(|| compile(&self.function, variant, &self.usual.status));
        Ok(Arc::clone(others.push_mut(code.map_err(failed)??)))
    }

    /// As [`code_for`](Self::code_for), for an indirect launch whose turn has come.
    pub(crate) fn indirect_code_for(&self, groups: Groups, reduced_bytes: u64) -> Arc<Code> {
        let best = self.code_for(groups, reduced_bytes).ok();
        best.filter(|it| it.stack_bytes() <= self.indirect_stack_bytes())
            .unwrap_or_else(|| Arc::clone(&self.fallback))
    }

    /// The most stack that the code of an indirect launch uses.
    pub(crate) fn indirect_stack_bytes(&self) -> usize {
        CALLER_FRAME_LIMIT.max(self.usual.stack_bytes()).max(self.fallback.stack_bytes())
    }

    fn variant_for(&self, groups: Groups, reduced_bytes: u64) -> Variant {
        let (gang, size) = (self.usual.gang, self.function.workgroup_size.map(u64::from));
        let [first, extents] = [groups.first, groups.count]
            .map(|groups| [0, 1, 2].map(|it| u64::from(groups[it]) * size[it]));
        let invocations = groups.invocations(self.workgroup_size());
        let is_worthwhile = self.has_loop || invocations >= MIN_SPECIALISED;
        let mut variant = Variant {
            privatises: should_privatise(reduced_bytes, invocations),
            ..self.usual.variant
        };
        if let Layout::Packed { .. } = gang.layout {
            let is_long = |&axis: &usize| extents[axis] >= MIN_ROW.into();
            let axis = (0..3).find(is_long).filter(|_| is_worthwhile).unwrap_or(0);
            let suits = |&lanes: &u64| {
                let padded = extents[axis].next_multiple_of(lanes);
                (padded - extents[axis]) * u64::from(MAX_IDLE_SHARE) <= padded
                    && invocations / lanes >= host::threads() as u64
            };
            let halvings = std::iter::successors(Some(gang.lanes.into()), |&it| {
                (it > MIN_ROW.into()).then_some(it / 2)
            });
            let lanes =
                halvings.clone().find(suits).or(halvings.last()).unwrap_or(gang.lanes.into())
                    as u32;
            if is_worthwhile && (axis, lanes) != (0, gang.lanes) {
                variant.max_lanes = lanes;
            }
            // A gang starts at a multiple of its size.
            let fits = (0..3).all(|it| first[it] + extents[it] <= MAX_EXTENT.into())
                && invocations < u64::MAX;
            variant.axis = (fits && first[axis].is_multiple_of(gang.lanes.into())).then_some(axis);
        }
        variant
    }
}

/// Whether clearing and combining each thread's copies of `bytes` would cost little beside a launch.
fn should_privatise(bytes: u64, invocations: u64) -> bool {
    (1..=MAX_PRIVATISED_BYTES).contains(&bytes)
        && invocations >= MIN_SPECIALISED.max(bytes / 4 * host::threads() as u64)
}

fn compile(
    function: &Arc<ir::Function>,
    variant: Variant,
    status: &Arc<Status>,
) -> hal::Result<Arc<Code>> {
    catch_quietly(|| Code::compile(function, variant, status)).map_err(failed)?.map(Arc::new)
}
