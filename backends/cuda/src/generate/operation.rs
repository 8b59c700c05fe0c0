//! One instruction for each pure operation.

use anygpu_compiler::ir::{
    Approximation, AtomicOp, BinaryOp, Op, SubgroupOp, Type, UnaryOp, Value,
};

use super::{Class, Writer};

impl Writer<'_> {
    pub(super) fn define(&mut self, value: Value) {
        let (target, bits) = (self.register(value), self.class(value).suffix());
        let (name, operands) = match *self.function.op(value) {
            Op::Load(ref address) => return self.load(&[value], address, false),
            Op::Atomic(AtomicOp::Load, ref address, _) => {
                return self.load(&[value], address, true);
            }
            Op::Atomic(AtomicOp::Store, ref address, operand) => {
                return self.store(address, &[operand], true);
            }
            Op::Atomic(op, ref address, operand) => {
                return self.update(value, op, address, operand);
            }
            Op::Select(condition, a, b) if self.function.ty(value) == Type::Bool => {
                return self.select_predicate(&target, [condition, a, b]);
            }
            Op::Select(condition, a, b) => (format!("selp.{bits}"), vec![a, b, condition]),
            Op::Subgroup { op, operand, members } => {
                return members.into_iter().for_each(|it| self.warp(&target, op, operand, it));
            }
            Op::Unary(op, a) => (unary(op, self.function.ty(a)), vec![a]),
            Op::Binary(op, a, b) => (binary(op, self.function.ty(a)), vec![a, b]),
            Op::Approximate(function, a) => (approximate(function), vec![a]),
            Op::MulAdd(a, b, c) => (format!("fma.rn.{bits}"), vec![a, b, c]),
            Op::Constant(_) | Op::Builtin(_) | Op::Length(_) | Op::Carried => return,
        };
        let operands: Vec<_> = operands.into_iter().map(|operand| self.operand(operand)).collect();
        self.line(format_args!("{name} {target}, {}", operands.join(", ")));
    }

    fn warp(&mut self, target: &str, op: SubgroupOp, operand: Value, members: Value) {
        let (operand, members) = (self.operand(operand), self.operand(members));
        match op {
            SubgroupOp::Shuffle(lane) => {
                let lane = self.operand(lane);
                self.line(format_args!(
                    "shfl.sync.idx.b32 {target}, {operand}, {lane}, 31, {members}"
                ));
            }
            SubgroupOp::Ballot => {
                self.line(format_args!("vote.sync.ballot.b32 {target}, {operand}, {members}"));
            }
            _ => self.line(format_args!("bar.warp.sync {members}")),
        }
    }

    /// `selp` does not take predicates.
    fn select_predicate(&mut self, target: &str, operands: [Value; 3]) {
        let [condition, a, b] = operands.map(|operand| self.operand(operand));
        let differ = self.computed(Class::Predicate, "xor.pred", format_args!("{a}, {b}"));
        let flip =
            self.computed(Class::Predicate, "and.pred", format_args!("{differ}, {condition}"));
        self.line(format_args!("xor.pred {target}, {b}, {flip}"));
    }
}

fn approximate(function: Approximation) -> String {
    let name = match function {
        Approximation::Reciprocal => "rcp",
        Approximation::Sqrt => "sqrt",
        Approximation::InverseSqrt => "rsqrt",
        Approximation::Exp2 => "ex2",
        Approximation::Log2 => "lg2",
        Approximation::Sin => "sin",
        Approximation::Cos => "cos",
    };
    format!("{name}.approx.ftz.f32")
}

fn unary(op: UnaryOp, from: Type) -> String {
    let (own, width) = (Class::of(from).suffix(), from.width());
    match op {
        UnaryOp::Not => format!("not.{own}"),
        UnaryOp::CountOnes => format!("popc.{own}"),
        UnaryOp::LeadingZeros => format!("clz.{own}"),
        UnaryOp::ReverseBits => format!("brev.{own}"),
        UnaryOp::FNeg => format!("neg.{own}"),
        UnaryOp::FAbs => format!("abs.{own}"),
        UnaryOp::Sqrt => format!("sqrt.rn.{own}"),
        UnaryOp::Floor => format!("cvt.rmi.{own}.{own}"),
        UnaryOp::Ceil => format!("cvt.rpi.{own}.{own}"),
        UnaryOp::Trunc => format!("cvt.rzi.{own}.{own}"),
        UnaryOp::Round => format!("cvt.rni.{own}.{own}"),
        UnaryOp::SToF(to) => format!("cvt.rn.f{}.s{width}", to.width()),
        UnaryOp::UToF(to) => format!("cvt.rn.f{}.u{width}", to.width()),
        UnaryOp::FToS(to) => format!("cvt.rzi.s{}.{own}", to.width()),
        UnaryOp::FToU(to) => format!("cvt.rzi.u{}.{own}", to.width()),
        UnaryOp::FToF(to) if to.width() < width => format!("cvt.rn.f{}.f{width}", to.width()),
        UnaryOp::FToF(to) => format!("cvt.f{}.f{width}", to.width()),
        UnaryOp::SExtend => "cvt.s64.s32".to_owned(),
        UnaryOp::UExtend => "cvt.u64.u32".to_owned(),
        UnaryOp::Wrap => "cvt.u32.u64".to_owned(),
        UnaryOp::ToBits if from == Type::F16 => "cvt.u32.u16".to_owned(),
        UnaryOp::FromBits(Type::F16) => "cvt.u16.u32".to_owned(),
        UnaryOp::ToBits | UnaryOp::FromBits(_) => format!("mov.b{width}"),
    }
}

/// Atomics spell most of their operations the same way.
pub(super) fn binary(op: BinaryOp, operands: Type) -> String {
    let name = match op {
        BinaryOp::And if operands == Type::Bool => return "and.pred".to_owned(),
        BinaryOp::Or if operands == Type::Bool => return "or.pred".to_owned(),
        BinaryOp::Xor if operands == Type::Bool => return "xor.pred".to_owned(),
        BinaryOp::Add => "add.s",
        BinaryOp::Sub => "sub.s",
        BinaryOp::Mul => "mul.lo.s",
        BinaryOp::UDiv => "div.u",
        BinaryOp::SDiv => "div.s",
        BinaryOp::URem => "rem.u",
        BinaryOp::SRem => "rem.s",
        BinaryOp::And => "and.b",
        BinaryOp::Or => "or.b",
        BinaryOp::Xor => "xor.b",
        BinaryOp::Shl => "shl.b",
        BinaryOp::UShr => "shr.u",
        BinaryOp::SShr => "shr.s",
        BinaryOp::UMin => "min.u",
        BinaryOp::UMax => "max.u",
        BinaryOp::SMin => "min.s",
        BinaryOp::SMax => "max.s",
        BinaryOp::FAdd => "add.rn.f",
        BinaryOp::FSub => "sub.rn.f",
        BinaryOp::FMul => "mul.rn.f",
        BinaryOp::FDiv => "div.rn.f",
        BinaryOp::FMin => "min.f",
        BinaryOp::FMax => "max.f",
        BinaryOp::Eq => "setp.eq.u",
        BinaryOp::ULt => "setp.lt.u",
        BinaryOp::SLt => "setp.lt.s",
        BinaryOp::FEq => "setp.eq.f",
        BinaryOp::FLt => "setp.lt.f",
        BinaryOp::FLe => "setp.le.f",
    };
    format!("{name}{}", operands.width())
}
