//! Subgroup functions and built-in values. A subgroup is a run of consecutive local indices.

use naga::{
    BallotFindBitOrder, BuiltIn, CollectiveOperation, Direction, Expression, GatherMode, Handle,
    Scalar, ScalarKind, Statement, SubgroupOperation,
};

use super::datum::Datum;
use super::lowering::{Frame, Lowered, Lowering};
use super::math::{bits, short};
use crate::ir::{BinaryOp, Builtin, Math, Number, Op, SubgroupOp, Type, Value};
use crate::walk::parts;

impl<'a> Lowering<'a> {
    pub(super) fn subgroup_input(&mut self, built_in: BuiltIn) -> Option<Value> {
        let size = self.target.subgroup_size();
        let invocations: u32 = self.checked.entry_point().workgroup_size.iter().product();
        let index = self.builtin(Builtin::LocalIndex);
        let math = Math::new(&mut self.builder, self.target);
        let index = math.number(index);
        let value = match built_in {
            BuiltIn::SubgroupSize => index.constant(size),
            BuiltIn::NumSubgroups => index.constant(invocations.div_ceil(size)),
            BuiltIn::SubgroupId => index >> size.ilog2(),
            BuiltIn::SubgroupInvocationId => index.lane(),
            _ => return None,
        };
        Some(value.value())
    }

    pub(super) fn subgroup_barrier(&mut self) {
        let math = Math::new(&mut self.builder, self.target);
        math.define(Type::I32, Op::Constant(0)).subgroup(SubgroupOp::Barrier);
    }

    /// Lowers `statement`, a subgroup operation whose value goes to `result`.
    pub(super) fn subgroup_call(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
    ) -> Lowered<()> {
        let mut given = parts(statement).operands.into_iter();
        let (argument, index) = (given.next(), given.next());
        let scalars = match argument {
            Some(argument) => self.value(frame, argument)?.scalars(),
            None => vec![self.builder.constant(Type::Bool, 1)],
        };
        let index = index.map(|index| self.integer(frame, index)).transpose()?;
        let scalar = self.inner(frame, result).scalar().ok_or_else(|| frame.unsupported(result))?;
        let ty = self.type_of(frame, result);

        let math = Math::new(&mut self.builder, self.target);
        let operands: Vec<_> = scalars.into_iter().map(|it| math.number(it)).collect();
        let results = match *statement {
            Statement::SubgroupGather { mode, .. } => {
                let source = source_lane(mode, operands[0], index.map(|it| math.number(it)));
                let shuffle = SubgroupOp::Shuffle(source.value());
                operands.iter().map(|x| x.by_words(|word| word.subgroup(shuffle))).collect()
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, .. } => {
                operands.iter().map(|&x| collective(op, collective_op, scalar, x)).collect()
            }
            Statement::SubgroupBallotFindBit { order, .. } => vec![find_bit(order, &operands)],
            Statement::SubgroupBallot { .. } => {
                let (low, high) = operands[0].subgroup(SubgroupOp::Ballot).halves();
                vec![low, high, low.constant(0), low.constant(0)]
            }
            _ => return Err(frame.unsupported(result)),
        };
        let mut results = results.into_iter().map(Number::value);
        let datum = ty.and_then(|ty| Datum::assemble(&ty, &mut results));
        frame.results[result.index()] = Some(datum.ok_or_else(|| frame.unsupported(result))?);
        Ok(())
    }
}

/// The lane that a gather reads. WGSL does not define one outside the subgroup, and here it wraps.
fn source_lane<'m>(mode: GatherMode, any: Number<'m>, index: Option<Number<'m>>) -> Number<'m> {
    let own = any.lane();
    let index = index.unwrap_or(own);
    let source = match mode {
        GatherMode::BroadcastFirst => {
            let running = own.literal(Type::Bool, 1).subgroup(SubgroupOp::Ballot);
            bits::trailing_zeros(running)
        }
        GatherMode::Broadcast(_) | GatherMode::Shuffle(_) => index,
        GatherMode::ShuffleDown(_) => own + index,
        GatherMode::ShuffleUp(_) => own - index,
        GatherMode::ShuffleXor(_) => own ^ index,
        GatherMode::QuadBroadcast(_) => (own & !3) | (index & 3),
        GatherMode::QuadSwap(Direction::X) => own ^ 1,
        GatherMode::QuadSwap(Direction::Y) => own ^ 2,
        GatherMode::QuadSwap(Direction::Diagonal) => own ^ 3,
    };
    source & (any.target().subgroup_size() - 1)
}

fn collective(
    operation: SubgroupOperation,
    extent: CollectiveOperation,
    scalar: Scalar,
    x: Number<'_>,
) -> Number<'_> {
    use ScalarKind::{Float, Sint};
    use SubgroupOperation::*;
    let op = match (operation, scalar.kind) {
        (All, _) => return (!x).subgroup(SubgroupOp::Ballot).eq(0),
        (Any, _) => return !x.subgroup(SubgroupOp::Ballot).eq(0),
        (Add, Float) => BinaryOp::FAdd,
        (Mul, Float) => BinaryOp::FMul,
        (Min, Float) => BinaryOp::FMin,
        (Max, Float) => BinaryOp::FMax,
        (Min, Sint) => BinaryOp::SMin,
        (Max, Sint) => BinaryOp::SMax,
        (Min, _) => BinaryOp::UMin,
        (Max, _) => BinaryOp::UMax,
        (Add, _) => BinaryOp::Add,
        (Mul, _) => BinaryOp::Mul,
        (And, _) => BinaryOp::And,
        (Or, _) => BinaryOp::Or,
        (Xor, _) => BinaryOp::Xor,
    };
    let combined = short::widen(x, scalar).subgroup(match extent {
        CollectiveOperation::Reduce => SubgroupOp::Reduce(op),
        CollectiveOperation::InclusiveScan => SubgroupOp::Scan { op, inclusive: true },
        CollectiveOperation::ExclusiveScan => SubgroupOp::Scan { op, inclusive: false },
    });
    if x.ty() == Type::F16 { short::narrow(combined) } else { combined }
}

/// The first or last set bit of a ballot, among the bits that stand for lanes.
fn find_bit<'m>(order: BallotFindBitOrder, ballot: &[Number<'m>]) -> Number<'m> {
    let is_wide = ballot[0].target().mask_type().is_wide();
    let mask = if is_wide { Number::from_halves(ballot[0], ballot[1]) } else { ballot[0] };
    match order {
        BallotFindBitOrder::Lsb => bits::first_trailing(mask),
        BallotFindBitOrder::Msb => bits::first_leading(mask, false),
    }
}
