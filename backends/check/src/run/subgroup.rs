//! Subgroup operations, among the lanes that reach them together.

use anygpu_compiler::eval::{self, Number};
use anygpu_hal::Result;
use naga::{
    BinaryOperator, CollectiveOperation, Direction, GatherMode, Literal, Span, SubgroupOperation,
};

use super::machine::{Frame, Machine};
use crate::grid::Invocation;
use crate::plan::Slot;

pub(super) fn subgroups(active: &[Invocation]) -> impl Iterator<Item = &[Invocation]> {
    active.chunk_by(|a, b| a.subgroup() == b.subgroup())
}

impl Machine<'_> {
    pub(super) fn ballot(
        &mut self,
        predicate: Option<&Slot>,
        result: &Slot,
        active: &[Invocation],
    ) {
        for lanes in subgroups(active) {
            let votes =
                |lane: &&_| predicate.is_none_or(|it| self.registers.get(it, **lane)[0] != 0);
            let bits: u64 = lanes.iter().filter(votes).map(|it| 1 << it.lane()).sum();
            let ballot = [bits & 0xffff_ffff, bits >> 32, 0, 0];
            lanes
                .iter()
                .for_each(|&it| self.registers.get_mut(result, it).copy_from_slice(&ballot));
        }
    }

    pub(super) fn gather(
        &mut self,
        frame: Frame<'_>,
        mode: GatherMode,
        [argument, result]: [&Slot; 2],
        active: &[Invocation],
    ) {
        for lanes in subgroups(active) {
            for &reader in lanes {
                let (own, given) =
                    (reader.lane(), |it| self.registers.get(frame.slot(it), reader)[0] as usize);
                let lane = match mode {
                    GatherMode::BroadcastFirst => lanes[0].lane(),
                    GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => given(lane),
                    GatherMode::ShuffleDown(delta) => own.wrapping_add(given(delta)),
                    GatherMode::ShuffleUp(delta) => own.wrapping_sub(given(delta)),
                    GatherMode::ShuffleXor(mask) => own ^ given(mask),
                    GatherMode::QuadBroadcast(lane) => own / 4 * 4 + given(lane) % 4,
                    GatherMode::QuadSwap(Direction::X) => own ^ 1,
                    GatherMode::QuadSwap(Direction::Y) => own ^ 2,
                    GatherMode::QuadSwap(Direction::Diagonal) => own ^ 3,
                };
                let source = lanes.iter().find(|it| it.lane() == lane % reader.subgroup_size());
                for index in 0..result.len {
                    self.registers.get_mut(result, reader)[index] =
                        source.map_or(0, |&source| self.registers.get(argument, source)[index]);
                }
            }
        }
    }

    /// A reduction or a scan, from the lowest lane up.
    pub(super) fn collective(
        &mut self,
        operation: SubgroupOperation,
        collective: CollectiveOperation,
        [argument, result]: [&Slot; 2],
        span: Span,
        active: &[Invocation],
    ) -> Result<()> {
        // WGSL scans only sums and products.
        let identity = Number::literal(Literal::Bool(operation == SubgroupOperation::Mul));
        let identity = identity.convert(result.shape.scalar);
        for lanes in subgroups(active) {
            for (position, &reader) in lanes.iter().enumerate() {
                let sources = match collective {
                    CollectiveOperation::Reduce => lanes,
                    CollectiveOperation::InclusiveScan => &lanes[..=position],
                    CollectiveOperation::ExclusiveScan => &lanes[..position],
                };
                for index in 0..result.len {
                    let terms =
                        sources.iter().map(|&it| self.registers.value(argument, it).at(index));
                    let total =
                        terms.clone().reduce(|a, b| apply(operation, a, b)).unwrap_or(identity);
                    self.check_number(total, terms, (reader, span))?;
                    self.registers.get_mut(result, reader)[index] = total.bits;
                }
            }
        }
        Ok(())
    }
}

fn apply(operation: SubgroupOperation, a: Number, b: Number) -> Number {
    let operator = match operation {
        SubgroupOperation::Min => return a.min(b),
        SubgroupOperation::Max => return a.max(b),
        SubgroupOperation::Add => BinaryOperator::Add,
        SubgroupOperation::Mul => BinaryOperator::Multiply,
        SubgroupOperation::All | SubgroupOperation::And => BinaryOperator::And,
        SubgroupOperation::Any | SubgroupOperation::Or => BinaryOperator::InclusiveOr,
        SubgroupOperation::Xor => BinaryOperator::ExclusiveOr,
    };
    Number { bits: eval::combine(operator, a, b), ..a }
}
