//! Operations on one integer.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstructionData, Opcode as Op, types};

use super::Selector;
use crate::avx2::machine::{Address, Class, Effect, Field, Immediate, Inst, Value};
use crate::avx2::opcode::{self, Condition, Opcode, member};

pub(super) fn sized(opcode: Opcode, ty: cl::Type) -> Opcode {
    if ty == types::I64 { opcode.wide() } else { opcode }
}

impl Selector<'_> {
    pub(super) fn integer_operation(
        &mut self,
        data: InstructionData,
        operands: &[cl::Value],
        ty: cl::Type,
    ) -> Option<Value> {
        if !ty.is_int() {
            return None;
        }
        if let InstructionData::IntCompare { cond, args, .. } = data {
            let set = opcode::SET.when(self.compare(cond, args)?);
            let byte = self.define(set, |it| Inst::new(set, Field::Fixed(0), Field::Write(it)));
            return Some(self.unary(opcode::MOVZX_BYTE, byte));
        }
        match (data.opcode(), operands) {
            (op, &[x]) => self.of_one_integer(op, self.value(x)?, ty),
            (Op::Iadd, &[a, b]) => {
                let (address, lea) = (self.sum(a, b, 0)?, sized(opcode::LEA, ty));
                Some(
                    self.define(lea, |it| Inst::new(lea, Field::Write(it), Field::Memory(address))),
                )
            }
            (op, &[a, b]) => self.of_two_integers(op, a, b, ty),
            (Op::Select, &[condition, a, b]) => {
                let ([a, b], condition) = (self.operands(&[a, b])?, self.test(condition)?);
                Some(self.binary(sized(opcode::CMOV, ty).when(condition), b, a))
            }
            (Op::Bitselect, _) if ty == types::I32 => {
                let [mask, a, b] = self.operands(operands)?;
                let different = self.binary(opcode::XOR, a, b);
                let changed = self.binary(opcode::AND, different, mask);
                Some(self.binary(opcode::XOR, changed, b))
            }
            _ => None,
        }
    }

    fn of_one_integer(&mut self, op: Op, x: Value, ty: cl::Type) -> Option<Value> {
        Some(match (op, ty) {
            (Op::Uextend, _) => x,
            (Op::Sextend, types::I64) => self.unary(opcode::MOVSXD, x),
            (Op::Ireduce, types::I32) => self.unary(opcode::MOV, x),
            (Op::Bnot, types::I32) => {
                self.in_place(opcode::UNARY_GROUP, member::NOT, x, Immediate::None)
            }
            (Op::Bmask, types::I32) => self.negated(x),
            (Op::Popcnt, types::I32) => self.unary(opcode::POPCNT, x),
            (Op::Clz, types::I32) => self.unary(opcode::LZCNT, x),
            (Op::Ctz, types::I32) => self.unary(opcode::TZCNT, x),
            (Op::Bitrev, types::I32) => self.reverse_bits(x),
            _ => return None,
        })
    }

    fn of_two_integers(
        &mut self,
        op: Op,
        a: cl::Value,
        b: cl::Value,
        ty: cl::Type,
    ) -> Option<Value> {
        let ([x, y], immediate) = (self.operands(&[a, b])?, self.immediate(b));
        let mut arithmetic = |opcode, member| match immediate {
            Some(word) => self.in_place(
                sized(opcode::ARITHMETIC_IMMEDIATE, ty),
                member,
                x,
                Immediate::Word(word),
            ),
            None => self.binary(sized(opcode, ty), x, y),
        };
        Some(match op {
            Op::Isub => arithmetic(opcode::SUB, member::SUB),
            Op::Band => arithmetic(opcode::AND, member::AND),
            Op::Bor => arithmetic(opcode::OR, member::OR),
            Op::Bxor => arithmetic(opcode::XOR, member::XOR),
            Op::Imul => match immediate {
                Some(word) => {
                    self.unary_with(sized(opcode::IMUL_IMMEDIATE, ty), x, Immediate::Word(word))
                }
                None => self.binary(sized(opcode::IMUL, ty), x, y),
            },
            Op::Ishl | Op::Ushr | Op::Sshr => {
                let (shift, member) = match op {
                    Op::Ishl => (sized(opcode::SHLX, ty), member::SHL),
                    Op::Ushr => (sized(opcode::SHRX, ty), member::SHR),
                    _ => (sized(opcode::SARX, ty), member::SAR),
                };
                match immediate {
                    Some(count) => self.in_place(
                        sized(opcode::SHIFT_IMMEDIATE, ty),
                        member,
                        x,
                        Immediate::Byte(count as u8),
                    ),
                    None => self.binary(shift, y, x),
                }
            }
            Op::Umin | Op::Umax | Op::Smin | Op::Smax => {
                let second_wins = match op {
                    Op::Umin => IntCC::UnsignedGreaterThan,
                    Op::Umax => IntCC::UnsignedLessThan,
                    Op::Smin => IntCC::SignedGreaterThan,
                    _ => IntCC::SignedLessThan,
                };
                let condition = self.compare(second_wins, [a, b])?;
                self.binary(sized(opcode::CMOV, ty).when(condition), x, y)
            }
            Op::Udiv | Op::Sdiv if ty == types::I32 => self.quotient(x, y, op == Op::Sdiv),
            Op::Urem | Op::Srem if ty == types::I32 => {
                let quotient = self.quotient(x, y, op == Op::Srem);
                let whole = self.binary(opcode::IMUL, quotient, y);
                self.binary(opcode::SUB, x, whole)
            }
            _ => return None,
        })
    }

    /// Sets the flags, and gives the condition that holds if `value` is not zero.
    pub(super) fn test(&mut self, value: cl::Value) -> Option<Condition> {
        if let Some(InstructionData::IntCompare { cond, args, .. }) = self.definition(value) {
            return self.compare(cond, args);
        }
        self.compare_with(self.value(value)?, 0, self.ty(value));
        Some(Condition::EQUAL.opposite())
    }

    fn compare(&mut self, relation: IntCC, [a, b]: [cl::Value; 2]) -> Option<Condition> {
        let ([x, y], ty) = (self.operands(&[a, b])?, self.ty(a));
        match self.immediate(b) {
            Some(word) => self.compare_with(x, word, ty),
            None => {
                let inst = Inst::new(sized(opcode::CMP, ty), Field::Read(x), Field::Any(y));
                self.insts.push(Inst { effect: Effect::Compares, ..inst });
            }
        }
        Some(match relation {
            IntCC::Equal => Condition::EQUAL,
            IntCC::NotEqual => Condition::EQUAL.opposite(),
            IntCC::SignedLessThan => Condition::LESS,
            IntCC::SignedGreaterThanOrEqual => Condition::LESS.opposite(),
            IntCC::SignedGreaterThan => Condition::GREATER,
            IntCC::SignedLessThanOrEqual => Condition::GREATER.opposite(),
            IntCC::UnsignedLessThan => Condition::BELOW,
            IntCC::UnsignedGreaterThanOrEqual => Condition::BELOW.opposite(),
            IntCC::UnsignedGreaterThan => Condition::ABOVE,
            IntCC::UnsignedLessThanOrEqual => Condition::ABOVE.opposite(),
        })
    }

    fn compare_with(&mut self, x: Value, word: i32, ty: cl::Type) {
        let inst = Inst::new(
            sized(opcode::ARITHMETIC_IMMEDIATE, ty),
            Field::Fixed(member::CMP),
            Field::Any(x),
        );
        self.insts.push(Inst {
            immediate: Immediate::Word(word),
            effect: Effect::Compares,
            ..inst
        });
    }

    /// The constant, if an instruction of its width can hold it.
    pub(super) fn immediate(&self, value: cl::Value) -> Option<i32> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)? else { return None };
        if self.ty(value) == types::I64 {
            imm.bits().try_into().ok()
        } else {
            Some(imm.bits() as i32)
        }
    }

    pub(super) fn negated(&mut self, x: Value) -> Value {
        self.in_place(opcode::UNARY_GROUP, member::NEG, x, Immediate::None)
    }

    fn in_place(&mut self, group: Opcode, member: u8, from: Value, immediate: Immediate) -> Value {
        self.define(group, |to| Inst {
            immediate,
            ..Inst::new(group, Field::Fixed(member), Field::Update { from, to })
        })
    }

    /// Through doubles, which is exact for words, and needs no particular registers.
    fn quotient(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let whole = |opcode: Opcode| if signed { opcode } else { opcode.wide() };
        let [a, b] = [a, b].map(|x| {
            let (convert, vvvv) = (whole(opcode::VCVTSI2SD), Field::Fixed(Class::Vector.scratch()));
            self.define(convert, |it| Inst {
                vvvv,
                ..Inst::new(convert, Field::Write(it), Field::Any(x))
            })
        });
        let quotient = self.binary(opcode::VDIVSD, a, b);
        self.unary(whole(opcode::VCVTTSD2SI), quotient)
    }

    /// Swaps neighbouring runs of 1, 2, 4, 8 and 16 bits.
    fn reverse_bits(&mut self, x: Value) -> Value {
        [1_u8, 2, 4, 8, 16].into_iter().fold(x, |x, run| {
            let (lower, count) = (
                Immediate::Word((u32::MAX / ((1 << run) + 1)).cast_signed()),
                Immediate::Byte(run),
            );
            let low = self.in_place(opcode::ARITHMETIC_IMMEDIATE, member::AND, x, lower);
            let raised = self.in_place(opcode::SHIFT_IMMEDIATE, member::SHL, low, count);
            let high = self.in_place(opcode::SHIFT_IMMEDIATE, member::SHR, x, count);
            let lowered = self.in_place(opcode::ARITHMETIC_IMMEDIATE, member::AND, high, lower);
            self.binary(opcode::OR, raised, lowered)
        })
    }

    /// `a + b + offset`, as an address.
    pub(super) fn sum(&self, a: cl::Value, b: cl::Value, offset: i32) -> Option<Address> {
        if let Some(offset) = self.immediate(b).and_then(|it| it.checked_add(offset)) {
            return self.address(a, offset);
        }
        let index = match self.definition(b) {
            Some(InstructionData::Binary { opcode: Op::Ishl, args: [index, count] })
                if let Some(count @ 0..=3) = self.immediate(count) =>
            {
                (self.value(index)?, count as u8)
            }
            _ => (self.value(b)?, 0),
        };
        Some(Address { index: Some(index), ..self.based_on(a, offset)? })
    }
}
