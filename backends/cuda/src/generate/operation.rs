//! One instruction for each pure operation.

use anygpu_compiler::ir::{AtomicOp, BinaryOp, Op, Type, UnaryOp, Value};

use super::{Class, Writer};

impl Writer<'_> {
    pub(super) fn define(&mut self, value: Value) {
        let (target, bits) = (self.register(value), self.class(value).suffix());
        let (name, operands) = match *self.function.op(value) {
            Op::Load(ref address) => return self.load(value, address, false),
            Op::Atomic(AtomicOp::Load, ref address, _) => return self.load(value, address, true),
            Op::Atomic(AtomicOp::Store, ref address, operand) => {
                return self.store(address, operand, true);
            }
            Op::Atomic(op, ref address, operand) => {
                return self.update(value, op, address, operand);
            }
            Op::Select(condition, a, b) if self.function.ty(value) == Type::Bool => {
                return self.select_predicate(&target, [condition, a, b]);
            }
            Op::Select(condition, a, b) => (format!("selp.{bits}"), vec![a, b, condition]),
            Op::Unary(UnaryOp::Not, a) if self.function.ty(a) == Type::Bool => {
                ("not.pred".to_owned(), vec![a])
            }
            Op::Unary(op, a) => (unary(op).to_owned(), vec![a]),
            Op::Binary(op, a, b) => (binary(op, bits), vec![a, b]),
            Op::MulAdd(a, b, c) => ("fma.rn.f32".to_owned(), vec![a, b, c]),
            Op::Constant(_) | Op::Builtin(_) | Op::Length(_) | Op::Carried => return,
        };
        let operands: Vec<_> = operands.into_iter().map(|operand| self.operand(operand)).collect();
        self.line(format_args!("{name} {target}, {}", operands.join(", ")));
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

fn unary(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Not => "not.b32",
        UnaryOp::CountOnes => "popc.b32",
        UnaryOp::LeadingZeros => "clz.b32",
        UnaryOp::ReverseBits => "brev.b32",
        UnaryOp::FNeg => "neg.f32",
        UnaryOp::FAbs => "abs.f32",
        UnaryOp::Sqrt => "sqrt.rn.f32",
        UnaryOp::Floor => "cvt.rmi.f32.f32",
        UnaryOp::Ceil => "cvt.rpi.f32.f32",
        UnaryOp::Trunc => "cvt.rzi.f32.f32",
        UnaryOp::Round => "cvt.rni.f32.f32",
        UnaryOp::SToF => "cvt.rn.f32.s32",
        UnaryOp::UToF => "cvt.rn.f32.u32",
        UnaryOp::FToS => "cvt.rzi.s32.f32",
        UnaryOp::FToU => "cvt.rzi.u32.f32",
        UnaryOp::ToBits | UnaryOp::FromBits => "mov.b32",
    }
}

/// `bits` is the type that a bitwise operation takes. Atomics spell their operations the same way.
pub(super) fn binary(op: BinaryOp, bits: &str) -> String {
    let (name, ty) = match op {
        BinaryOp::Add => ("add", "s32"),
        BinaryOp::Sub => ("sub", "s32"),
        BinaryOp::Mul => ("mul.lo", "s32"),
        BinaryOp::UDiv => ("div", "u32"),
        BinaryOp::SDiv => ("div", "s32"),
        BinaryOp::URem => ("rem", "u32"),
        BinaryOp::SRem => ("rem", "s32"),
        BinaryOp::And => ("and", bits),
        BinaryOp::Or => ("or", bits),
        BinaryOp::Xor => ("xor", bits),
        BinaryOp::Shl => ("shl", "b32"),
        BinaryOp::UShr => ("shr", "u32"),
        BinaryOp::SShr => ("shr", "s32"),
        BinaryOp::UMin => ("min", "u32"),
        BinaryOp::UMax => ("max", "u32"),
        BinaryOp::SMin => ("min", "s32"),
        BinaryOp::SMax => ("max", "s32"),
        BinaryOp::FAdd => ("add.rn", "f32"),
        BinaryOp::FSub => ("sub.rn", "f32"),
        BinaryOp::FMul => ("mul.rn", "f32"),
        BinaryOp::FDiv => ("div.rn", "f32"),
        BinaryOp::FMin => ("min", "f32"),
        BinaryOp::FMax => ("max", "f32"),
        BinaryOp::Eq => ("setp.eq", "u32"),
        BinaryOp::ULt => ("setp.lt", "u32"),
        BinaryOp::SLt => ("setp.lt", "s32"),
        BinaryOp::FEq => ("setp.eq", "f32"),
        BinaryOp::FLt => ("setp.lt", "f32"),
        BinaryOp::FLe => ("setp.le", "f32"),
    };
    format!("{name}.{ty}")
}
