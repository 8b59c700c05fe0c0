//! Operations on vectors of integers, and on the bits of any vector.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstructionData, Opcode as Op};

use super::Selector;
use super::float::{ROUND_DOWN, SIGN};
use crate::avx2::machine::{Class, Field, Immediate, Inst, Value};
use crate::avx2::opcode::{self, member};

impl Selector<'_> {
    pub(super) fn vector_operation(
        &mut self,
        data: InstructionData,
        operands: &[cl::Value],
    ) -> Option<Value> {
        if let Some([x]) = self.operands(operands) {
            return match data.opcode() {
                Op::Bnot => Some(self.inverted(x)),
                Op::Iabs => Some(match self.function.constant(x) {
                    Some(words) => self
                        .constant(Class::Vector, words.map(|it| it.cast_signed().unsigned_abs())),
                    None => self.unary(opcode::VPABSD, x),
                }),
                _ => None,
            };
        }
        let [a, b] = self.operands(operands)?;
        let (opcode, by_constant) = match data.opcode() {
            Op::Icmp => return self.compare_vectors(data.cond_code()?, a, b),
            Op::Udiv => {
                return Some(match self.function.constant(b) {
                    Some(words @ &[divisor, ..]) if divisor > 1 && *words == [divisor; 8] => {
                        self.quotients_by(a, divisor)
                    }
                    _ => self.quotients(a, b),
                });
            }
            Op::Iadd => (opcode::VPADDD, None),
            Op::Isub => (opcode::VPSUBD, None),
            Op::Imul => (opcode::VPMULLD, None),
            Op::Band => (opcode::VPAND, None),
            Op::Bor => (opcode::VPOR, None),
            Op::Bxor => (opcode::VPXOR, None),
            Op::Umin => (opcode::VPMINUD, None),
            Op::Umax => (opcode::VPMAXUD, None),
            Op::Smin => (opcode::VPMINSD, None),
            Op::Smax => (opcode::VPMAXSD, None),
            Op::Ishl => (opcode::VPSLLVD, Some(member::VPSLLD)),
            Op::Ushr => (opcode::VPSRLVD, Some(member::VPSRLD)),
            Op::Sshr => (opcode::VPSRAVD, Some(member::VPSRAD)),
            _ => return None,
        };
        if let Some((member, count)) = by_constant.zip(self.immediate(operands[1])) {
            return Some(self.shifted(member, a, count as u8));
        }
        let b = self.as_vector(b);
        Some(self.binary(opcode, a, b))
    }

    pub(super) fn shifted(&mut self, member: u8, x: Value, count: u8) -> Value {
        let (shift, immediate) = (opcode::VPSHIFT_IMMEDIATE, Immediate::Byte(count));
        self.define(shift, |it| Inst {
            vvvv: Field::Write(it),
            immediate,
            ..Inst::new(shift, Field::Fixed(member), Field::Read(x))
        })
    }

    fn inverted(&mut self, x: Value) -> Value {
        self.with_constant(opcode::VPXOR, x, u32::MAX)
    }

    /// `x` less 2^31, so that it orders as a signed integer.
    fn unbiased(&mut self, x: Value) -> Value {
        match self.function.constant(x) {
            Some(words) => self.constant(Class::Vector, words.map(|it| it ^ SIGN)),
            None => self.with_constant(opcode::VPXOR, x, SIGN),
        }
    }

    fn compare_vectors(&mut self, relation: IntCC, a: Value, b: Value) -> Option<Value> {
        Some(match relation {
            IntCC::Equal => self.binary(opcode::VPCMPEQD, a, b),
            IntCC::NotEqual => {
                let equal = self.binary(opcode::VPCMPEQD, a, b);
                self.inverted(equal)
            }
            IntCC::SignedLessThan => self.binary(opcode::VPCMPGTD, b, a),
            IntCC::UnsignedLessThan => {
                let [a, b] = [a, b].map(|it| self.unbiased(it));
                self.binary(opcode::VPCMPGTD, b, a)
            }
            _ => return None,
        })
    }

    /// By a reciprocal of 33 bits, rounded up, as Granlund and Montgomery describe.
    fn quotients_by(&mut self, a: Value, divisor: u32) -> Value {
        let power = (divisor - 1).ilog2() + 1;
        let excess = (1_u64 << power) - u64::from(divisor);
        let fraction = ((excess << 32) / u64::from(divisor)) as u32 + 1;
        // Only the even lanes multiply, each into two words.
        let odd = self.unary(opcode::VMOVSHDUP, a);
        let [even, odd] = [a, odd].map(|it| self.with_constant(opcode::VPMULUDQ, it, fraction));
        let even = self.unary(opcode::VMOVSHDUP, even);
        let high = self.binary_with(opcode::VBLENDPS, even, odd, Immediate::Byte(0b1010_1010));
        // Half of `a + high`, which itself could overflow.
        let difference = self.binary(opcode::VPSUBD, a, high);
        let half = self.shifted(member::VPSRLD, difference, 1);
        let mean = self.binary(opcode::VPADDD, half, high);
        self.shifted(member::VPSRLD, mean, power as u8 - 1)
    }

    /// Through doubles, four at a time. Only signed words convert to them and back.
    fn quotients(&mut self, a: Value, b: Value) -> Value {
        let [low, high] = [0, 32].map(|shift| (f64::from(SIGN).to_bits() >> shift) as u32);
        let bias = self.constant(Class::Vector, [low, high, low, high, low, high, low, high]);
        let lower = [a, b].map(|it| self.unbiased(it));
        let upper = lower.map(|it| self.upper_half(it));
        let [lower, upper] = [lower, upper].map(|operands| {
            let [dividend, divisor] = operands.map(|words| {
                let signed = self.unary(opcode::VCVTDQ2PD, words);
                self.binary(opcode::VADDPD, signed, bias)
            });
            let quotient = self.binary(opcode::VDIVPD, dividend, divisor);
            let whole = self.unary_with(opcode::VROUNDPD, quotient, ROUND_DOWN);
            let signed = self.binary(opcode::VSUBPD, whole, bias);
            self.unary(opcode::VCVTTPD2DQ, signed)
        });
        let signed = self.binary_with(opcode::VINSERTF128, lower, upper, Immediate::Byte(1));
        self.unbiased(signed)
    }
}
