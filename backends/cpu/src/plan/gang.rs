//! How many invocations run at once.

use anygpu_compiler::Target;
use anygpu_compiler::ir::{Form, Function, Inst, Value};

use super::Divergence;

/// Cranelift's vectors stop at 128 bits.
pub(crate) const VECTOR_BYTES: u32 = 16;
pub(crate) const VECTOR_LANES: u32 = VECTOR_BYTES / 4;
/// Several vectors in flight hide latency, and share the scalar work.
const MOST_LANES: u32 = 4 * VECTOR_LANES;
/// With more than this many words carried round a loop, the widest gang spills them.
const MOST_CARRIED: usize = 4;

/// Invocations with consecutive local indices, that run in step.
#[derive(Clone, Copy)]
pub(crate) struct Gang {
    /// A power of two, and a whole number of vectors.
    pub(crate) lanes: u32,
    pub(crate) workgroup_size: [u32; 3],
}

impl Gang {
    /// Where it can, a gang keeps to one row of the workgroup, so that its accesses are contiguous.
    /// Where lanes work together, it is a subgroup.
    pub(super) fn widest(function: &Function) -> Self {
        let workgroup_size = function.workgroup_size;
        if function.has_subgroup_operations() {
            return Self { lanes: Target::SIMD_SUBGROUP_SIZE, workgroup_size };
        }
        let any = Self { lanes: VECTOR_LANES, workgroup_size };
        let filled = any.invocations().next_power_of_two().clamp(VECTOR_LANES, MOST_LANES);
        let widths = [filled, filled / 2, filled / 4].into_iter().filter(|&it| it >= VECTOR_LANES);
        let in_one_row = widths.map(|lanes| Self { lanes, ..any }).find(Self::is_in_one_row);
        in_one_row.unwrap_or(Self { lanes: filled, ..any })
    }

    /// A narrower gang, if a loop would leave too many of this one's lanes idle, or would not keep
    /// its values in registers.
    pub(super) fn narrowed_for(
        &self,
        function: &Function,
        divergence: &Divergence,
    ) -> Option<Self> {
        let in_vectors = |value: &&Value| divergence.is_in_vectors(function, **value);
        let words = |value: &Value| 1 + usize::from(function.ty(*value).is_wide());
        let mut too_wide = false;
        function.body.walk(&mut |inst| {
            if let Inst::Construct(construct) = inst
                && let Form::Loop { carried, .. } = &construct.form
            {
                let carried = carried.iter().filter(in_vectors).map(words).sum::<usize>();
                too_wide |= carried > MOST_CARRIED
                    || (carried > 1 && divergence.is_masked(construct.label));
            }
        });
        (self.lanes == MOST_LANES && too_wide).then_some(Self { lanes: self.lanes / 2, ..*self })
    }

    pub(crate) fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    pub(crate) fn per_workgroup(&self) -> u32 {
        self.invocations().div_ceil(self.lanes)
    }

    /// A bit for each lane.
    pub(crate) fn all_lanes(&self) -> u32 {
        u32::MAX >> (u32::BITS - self.lanes)
    }

    /// The lanes of the last gang, if the workgroup does not fill it.
    pub(crate) fn tail(&self) -> Option<u32> {
        let filled = self.invocations() % self.lanes;
        (filled > 0).then_some((1 << filled) - 1)
    }

    /// Whether lanes differ only in x.
    pub(crate) fn is_in_one_row(&self) -> bool {
        let [width, ..] = self.workgroup_size;
        width == self.invocations() || width.is_multiple_of(self.lanes)
    }
}
