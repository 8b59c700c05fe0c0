//! Everything decided about a kernel before code is emitted.

mod divergence;
mod gang;
mod phases;
mod scratch;
mod shape;

use anygpu_compiler::ir::Function;

pub(crate) use divergence::Divergence;
pub(crate) use gang::{Gang, VECTOR_BYTES, VECTOR_LANES};
pub(crate) use phases::Phases;
pub(crate) use scratch::Scratch;
pub(crate) use shape::Shape;

pub(crate) struct Plan {
    pub(crate) gang: Gang,
    pub(crate) divergence: Divergence,
    pub(crate) phases: Phases,
    pub(crate) scratch: Scratch,
}

impl Plan {
    pub(crate) fn new(function: &Function) -> Self {
        let mut gang = Gang::widest(function);
        let mut divergence = Divergence::new(function, &gang);
        if let Some(narrower) = gang.narrowed_for(function, &divergence) {
            gang = narrower;
            divergence = Divergence::new(function, &gang);
        }
        let phases = Phases::new(function);
        let scratch = Scratch::new(function, &gang, &divergence, &phases);
        Self { gang, divergence, phases, scratch }
    }
}
