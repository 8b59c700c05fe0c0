//! Polls for an abort. A kernel that finds one returns at once, whatever it has left undone.

use std::sync::atomic::AtomicU32;

use anygpu_compiler::ir::{self, BinaryOp};

use super::emitter::Emitter;
use crate::plan::Poll;
use crate::vector::{Alias, Type};

impl Emitter<'_> {
    /// Polls here, if the plan has the loop `label` do so at this `point`.
    pub(super) fn poll(&self, label: ir::Label, point: Poll) {
        let b = self.b;
        if self.plan.polls.of(label) == Some(point) {
            // As a constant, the address takes no register between polls.
            let flag = b.long(AtomicU32::as_ptr(self.stop_flag).expose_provenance() as i64);
            b.forget_loads(Alias::STOP_FLAG);
            let stops = b.load(Type::I32, b.address(flag, 0, Alias::STOP_FLAG));
            b.require(b.with(BinaryOp::Eq, stops, 0_u64), self.end);
        }
    }
}
