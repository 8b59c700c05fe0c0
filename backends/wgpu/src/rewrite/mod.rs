//! Rewrites a kernel so that it keeps anygpu's promises on any adapter.
//!
//! - Its resources move into one bind group, after a hidden [`Header`].
//! - An index into a runtime-sized array is checked against the view, and then moved by the view's
//!   place in the binding. Any other index is clamped.
//! - Built-in ids and counts are those of the whole grid.
//! - Shift counts wrap, which naga leaves to the driver.
//! - A pointer to part of a variable is passed as a pointer to a copy.
//! - A loop that is not proved to end gets a bound.

mod builder;
mod function;
mod header;
mod loops;
mod slots;

use anygpu_compiler::Program;
use anygpu_hal::Result;
use naga::Module;

use function::Surroundings;
use header::HeaderVariable;
pub(crate) use header::{Header, header_bytes};
pub(crate) use slots::{Reads, Slot, SlotKind, slots};

/// What `subgroupBarrier` becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SubgroupBarrier {
    Whole,
    /// It orders memory, and waits for no one.
    MemoryOnly,
}

/// The module of `program`, with the header at binding 0 and then `slots` in order.
pub(crate) fn module(
    program: &Program,
    slots: &[Slot],
    reads: Reads,
    subgroup_barrier: SubgroupBarrier,
) -> Result<Module> {
    let (source, info) = program.module();
    let mut module = source.clone();
    for (binding, slot) in (1..).zip(slots) {
        let variable = &mut module.global_variables[slot.variable];
        variable.binding = Some(naga::ResourceBinding { group: 0, binding });
        variable.space = slot.kind.address_space(reads);
    }
    let header = HeaderVariable::declare(&mut module, slots);
    let around = Surroundings {
        source,
        header: &header,
        workgroup_size: program.workgroup_size(),
        subgroup_barrier,
    };

    for (handle, old) in source.functions.iter() {
        module.functions[handle] = function::rewrite(around, old, &info[handle], &mut module)?;
    }
    for (index, entry) in source.entry_points.iter().enumerate() {
        let info = info.get_entry_point(index);
        module.entry_points[index].function =
            function::rewrite(around, &entry.function, info, &mut module)?;
    }
    Ok(module)
}
