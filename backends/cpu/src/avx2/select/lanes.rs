//! Moving bits between lanes, and between integers and vectors.

use cranelift_codegen::ir::{self as cl, InstructionData, Opcode as Op, types};

use super::{Selector, class_of};
use crate::avx2::machine::{Class, Field, Immediate, Inst, Value};
use crate::avx2::opcode;

const HALF_LANES: u8 = 4;

impl Selector<'_> {
    pub(super) fn move_lanes(
        &mut self,
        data: InstructionData,
        operands: &[cl::Value],
        ty: cl::Type,
    ) -> Option<Value> {
        let x = self.value(*operands.first()?)?;
        Some(match (data, class_of(ty)) {
            (InstructionData::BinaryImm8 { imm, .. }, _) if ty == types::F128 => {
                self.half_with(x, imm * HALF_LANES).0
            }
            (InstructionData::TernaryImm8 { args: [_, half], imm, .. }, _)
                if ty == types::F128X2 =>
            {
                self.binary_with(opcode::VINSERTF128, x, self.value(half)?, Immediate::Byte(imm))
            }
            (InstructionData::Shuffle { args: [_, other], imm, .. }, _) => {
                let bytes = self.source.dfg.immediates[imm].as_slice();
                self.pick_words(x, self.value(other)?, [0, 4, 8, 12].map(|at| bytes[at] / 4))?
            }
            (InstructionData::BinaryImm8 { opcode: Op::Extractlane, imm, .. }, Class::Integer) => {
                self.word_of(x, imm)
            }
            (InstructionData::BinaryImm8 { opcode: Op::Extractlane, imm, .. }, Class::Vector) => {
                let lane = self.everywhere(imm.into());
                self.binary(opcode::VPERMPS, lane, x)
            }
            (
                InstructionData::TernaryImm8 { opcode: Op::Insertlane, args: [_, scalar], imm },
                _,
            ) => {
                let filled = self.as_vector(self.value(scalar)?);
                self.binary_with(opcode::VBLENDPS, x, filled, Immediate::Byte(1 << imm))
            }
            (_, class) => match data.opcode() {
                Op::Splat | Op::ScalarToVector | Op::Bitcast if class == Class::Vector => {
                    self.as_vector(x)
                }
                Op::Bitcast => self.word_of(x, 0),
                Op::VhighBits => self.unary(opcode::VMOVMSKPS, x),
                Op::Blendv => {
                    let [mask, a, b] = self.operands(operands)?;
                    self.blend(mask, a, b)
                }
                Op::Select if class == Class::Vector => {
                    let ([_, a, b], mask) = (self.operands(operands)?, self.negated(x));
                    let mask = self.as_vector(mask);
                    self.blend(mask, a, b)
                }
                _ => return None,
            },
        })
    }

    /// In each half, four of the eight words that `a` and `b` have there.
    fn pick_words(&mut self, a: Value, b: Value, words: [u8; 4]) -> Option<Value> {
        Some(match words {
            [0, 4, 1, 5] => self.binary(opcode::VUNPCKLPS, a, b),
            [2, 6, 3, 7] => self.binary(opcode::VUNPCKHPS, a, b),
            [0..4, 0..4, 4..8, 4..8] => {
                let picks = words.iter().rev().fold(0, |later, word| later << 2 | word & 3);
                self.binary_with(opcode::VSHUFPS, a, b, Immediate::Byte(picks))
            }
            _ => return None,
        })
    }

    /// An integer in every lane. A vector stays as it is.
    pub(super) fn as_vector(&mut self, x: Value) -> Value {
        match (self.function.class(x), self.function.constant(x)) {
            (Class::Vector, _) => x,
            (Class::Integer, Some(words)) => self.everywhere(words[0]),
            (Class::Integer, None) => {
                let first = self.unary(opcode::VMOVD, x);
                self.unary(opcode::VBROADCASTSS, first)
            }
        }
    }

    /// `vector` as a result of type `ty`, which may be an integer.
    pub(super) fn as_type(&mut self, vector: Value, ty: cl::Type) -> Value {
        if ty.is_int() { self.word_of(vector, 0) } else { vector }
    }

    fn word_of(&mut self, vector: Value, lane: u8) -> Value {
        let ((half, lane), extract) = (self.half_with(vector, lane), opcode::VPEXTRD);
        let immediate = Immediate::Byte(lane);
        self.define(extract, |it| Inst {
            immediate,
            ..Inst::new(extract, Field::Read(half), Field::Write(it))
        })
    }

    /// A vector whose lower half has this lane, and where it is in that.
    pub(super) fn half_with(&mut self, vector: Value, lane: u8) -> (Value, u8) {
        if lane < HALF_LANES {
            (vector, lane)
        } else {
            (self.upper_half(vector), lane - HALF_LANES)
        }
    }

    pub(super) fn upper_half(&mut self, vector: Value) -> Value {
        if let Some((_, half)) = self.last_upper_half.filter(|(whole, _)| *whole == vector) {
            return half;
        }
        let (extract, immediate) = (opcode::VEXTRACTF128, Immediate::Byte(1));
        let half = self.define(extract, |it| Inst {
            immediate,
            ..Inst::new(extract, Field::Read(vector), Field::Write(it))
        });
        self.last_upper_half = Some((vector, half));
        half
    }

    fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let (blend, vvvv, mask) = (opcode::VBLENDVPS, Field::Read(b), Field::Read(mask));
        self.define(blend, |it| Inst {
            vvvv,
            mask,
            ..Inst::new(blend, Field::Write(it), Field::Any(a))
        })
    }
}
