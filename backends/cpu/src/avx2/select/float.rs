//! Operations on floats, one or a vector of them alike.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self as cl, InstructionData, Opcode as Op, types};

use super::Selector;
use crate::avx2::machine::{Field, Immediate, Inst, Value};
use crate::avx2::opcode::{self, member};

pub(super) const SIGN: u32 = 1 << 31;

const ROUND_NEAREST: Immediate = Immediate::Byte(0);
pub(super) const ROUND_DOWN: Immediate = Immediate::Byte(1);
const ROUND_UP: Immediate = Immediate::Byte(2);
const ROUND_TO_ZERO: Immediate = Immediate::Byte(3);

const TWO_TO_31: f32 = SIGN as f32;

impl Selector<'_> {
    pub(super) fn float_operation(
        &mut self,
        data: InstructionData,
        operands: &[cl::Value],
        ty: cl::Type,
    ) -> Option<Value> {
        let opcode = match data.opcode() {
            Op::Fadd => opcode::VADDPS,
            Op::Fsub => opcode::VSUBPS,
            Op::Fmul => opcode::VMULPS,
            Op::Fdiv => opcode::VDIVPS,
            Op::Fma => return self.operands(operands).map(|[a, b, c]| self.mul_add(a, b, c)),
            Op::Bitselect if ty == types::F32X8 => return self.pick(operands),
            Op::Fcmp => {
                let [a, b] = self.operands(operands)?;
                let mask = self.compare_floats(data.fp_cond_code()?, a, b)?;
                if ty.is_vector() {
                    return Some(mask);
                }
                let (bits, one) = (self.unary(opcode::VMOVMSKPS, mask), self.integer(1));
                return Some(self.binary(opcode::AND, bits, one));
            }
            op => return self.operands(operands).and_then(|[x]| self.of_one_float(op, x, ty)),
        };
        self.operands(operands).map(|[a, b]| self.binary(opcode, a, b))
    }

    fn of_one_float(&mut self, op: Op, x: Value, ty: cl::Type) -> Option<Value> {
        let vector = match op {
            Op::Fneg => self.with_constant(opcode::VPXOR, x, SIGN),
            Op::Fabs => self.with_constant(opcode::VPAND, x, !SIGN),
            Op::Sqrt => self.unary(opcode::VSQRTPS, x),
            Op::Nearest => self.unary_with(opcode::VROUNDPS, x, ROUND_NEAREST),
            Op::Floor => self.unary_with(opcode::VROUNDPS, x, ROUND_DOWN),
            Op::Ceil => self.unary_with(opcode::VROUNDPS, x, ROUND_UP),
            Op::Trunc => self.unary_with(opcode::VROUNDPS, x, ROUND_TO_ZERO),
            Op::FcvtFromSint => {
                let words = self.as_vector(x);
                self.unary(opcode::VCVTDQ2PS, words)
            }
            Op::FcvtFromUint => self.float_of_unsigned(x),
            Op::FcvtToSintSat => self.signed_of_float(x)?,
            Op::FcvtToUintSat => self.unsigned_of_float(x)?,
            _ => return None,
        };
        Some(self.as_type(vector, ty))
    }

    /// It overwrites the addend, which is often a running sum, unless that is a constant.
    fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let (a, b) = self.memory_last(a, b);
        let (fma, from, factor, last) = match self.function.constant(c) {
            Some(_) => (opcode::VFMADD213PS, a, b, c),
            None => (opcode::VFMADD231PS, c, a, b),
        };
        let vvvv = Field::Read(factor);
        self.define(fma, |to| Inst {
            vvvv,
            ..Inst::new(fma, Field::Update { from, to }, Field::Any(last))
        })
    }

    /// A choice between two floats by which is the lesser.
    fn pick(&mut self, operands: &[cl::Value]) -> Option<Value> {
        let &[mask, a, b] = operands else { return None };
        let InstructionData::LoadNoOffset { opcode: Op::Bitcast, arg, .. } =
            self.definition(mask)?
        else {
            return None;
        };
        let opcode = match self.definition(arg)? {
            InstructionData::FloatCompare { cond: FloatCC::LessThan, args, .. }
                if args == [a, b] =>
            {
                opcode::VMINPS
            }
            InstructionData::FloatCompare { cond: FloatCC::LessThan, args, .. }
                if args == [b, a] =>
            {
                opcode::VMAXPS
            }
            _ => return None,
        };
        self.operands(&[a, b]).map(|[a, b]| self.binary(opcode, a, b))
    }

    fn compare_floats(&mut self, relation: FloatCC, a: Value, b: Value) -> Option<Value> {
        let predicate = match relation {
            FloatCC::Equal => 0,
            FloatCC::LessThan => 1,
            FloatCC::LessThanOrEqual => 2,
            FloatCC::Unordered => 3,
            FloatCC::NotEqual => 4,
            FloatCC::UnorderedOrGreaterThanOrEqual => 5,
            FloatCC::UnorderedOrGreaterThan => 6,
            FloatCC::Ordered => 7,
            _ => return None,
        };
        Some(self.binary_with(opcode::VCMPPS, a, b, Immediate::Byte(predicate)))
    }

    fn reaches(&mut self, x: Value, limit: f32) -> Option<Value> {
        let limit = self.everywhere(limit.to_bits());
        self.compare_floats(FloatCC::LessThanOrEqual, limit, x)
    }

    /// Each half converts exactly, and their sum rounds once.
    fn float_of_unsigned(&mut self, x: Value) -> Value {
        let words = self.as_vector(x);
        let halves = [
            self.shifted(member::VPSRLD, words, 16),
            self.with_constant(opcode::VPAND, words, 0xFFFF),
        ];
        let [high, low] = halves.map(|it| self.unary(opcode::VCVTDQ2PS, it));
        let scale = self.everywhere(65_536_f32.to_bits());
        self.mul_add(high, scale, low)
    }

    /// Whatever does not fit converts to the least integer, which is right only for the too small.
    fn signed_of_float(&mut self, x: Value) -> Option<Value> {
        let is_number = self.compare_floats(FloatCC::Ordered, x, x)?;
        let (whole, is_too_great) =
            (self.unary(opcode::VCVTTPS2DQ, x), self.reaches(x, TWO_TO_31)?);
        let saturated = self.binary(opcode::VPXOR, whole, is_too_great);
        Some(self.binary(opcode::VPAND, saturated, is_number))
    }

    /// From 2^31 on, the signed conversion gives just the top bit, and the excess gives the rest.
    fn unsigned_of_float(&mut self, x: Value) -> Option<Value> {
        let x = self.with_constant(opcode::VMAXPS, x, 0);
        let excess = self.with_constant(opcode::VSUBPS, x, TWO_TO_31.to_bits());
        let [whole, excess] = [x, excess].map(|it| self.unary(opcode::VCVTTPS2DQ, it));
        let is_large = self.shifted(member::VPSRAD, whole, 31);
        let rest = self.binary(opcode::VPAND, excess, is_large);
        let (joined, is_too_great) =
            (self.binary(opcode::VPOR, whole, rest), self.reaches(x, 2.0 * TWO_TO_31)?);
        Some(self.binary(opcode::VPOR, joined, is_too_great))
    }
}
