//! Loads, stores and atomics.

use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstructionData, Opcode as Op, types};

use super::Selector;
use super::integer::sized;
use crate::avx2::STREAMING;
use crate::avx2::machine::{Address, Class, Effect, Field, Immediate, Inst, Value};
use crate::avx2::opcode::{self, Opcode};

impl Selector<'_> {
    pub(super) fn access(&mut self, inst: cl::Inst, ty: cl::Type) -> Option<Value> {
        match self.source.dfg.insts[inst] {
            InstructionData::Load { opcode: op, arg, offset, .. } => {
                let (load, effect) = match (op, ty) {
                    (Op::Load, types::I8) => (opcode::MOVZX_BYTE, Effect::None),
                    (Op::Load, types::I32) | (Op::Uload32, _) => (opcode::MOV, Effect::Loads),
                    (Op::Load, types::I64) => (opcode::MOV.wide(), Effect::Loads),
                    (Op::Load, types::F32) => (opcode::VBROADCASTSS, Effect::None),
                    (Op::Load, types::F128) => (opcode::VMOVUPS_HALF, Effect::Loads),
                    (Op::Load, types::I32X8 | types::F32X8) => (opcode::VMOVUPS, Effect::Loads),
                    _ => return None,
                };
                let memory = Field::Memory(self.address(arg, offset.into())?);
                let value = self.define(load, |it| Inst {
                    effect,
                    ..Inst::new(load, Field::Write(it), memory)
                });
                self.loaded.extend((effect == Effect::Loads).then_some(value));
                Some(value)
            }
            InstructionData::StackAddr { stack_slot, offset, .. } => {
                let offset = self.stack_offsets[stack_slot] + i32::from(offset);
                let (lea, memory) = (
                    opcode::LEA.wide(),
                    Field::Memory(Address { base: None, index: None, offset }),
                );
                Some(self.define(lea, |it| Inst::new(lea, Field::Write(it), memory)))
            }
            InstructionData::AtomicRmw { op, args: [place, operand], .. } if ty == types::I32 => {
                let (update, from) = match (op, self.value(operand)?) {
                    (AtomicRmwOp::Xchg, operand) => (opcode::XCHG, operand),
                    (AtomicRmwOp::Add, operand) => (opcode::LOCK_XADD, operand),
                    (AtomicRmwOp::Sub, operand) => (opcode::LOCK_XADD, self.negated(operand)),
                    _ => return None,
                };
                let (address, to) =
                    (self.address(place, 0)?, self.function.add_value(Class::Integer, None));
                self.write(update, Field::Update { from, to }, Field::Memory(address));
                Some(to)
            }
            InstructionData::AtomicCas { args: [place, expected, new], .. } if ty == types::I32 => {
                let ([expected, new], address) =
                    (self.operands(&[expected, new])?, self.address(place, 0)?);
                let rax = Field::Fixed(Class::Integer.scratch());
                self.write(opcode::MOV, rax, Field::Any(expected));
                self.write(opcode::LOCK_CMPXCHG, Field::Read(new), Field::Memory(address));
                Some(self.define(opcode::MOV, |it| Inst::new(opcode::MOV, Field::Write(it), rax)))
            }
            _ => None,
        }
    }

    pub(super) fn store(&mut self, inst: cl::Inst) -> Option<()> {
        let InstructionData::Store { opcode: Op::Store, args: [value, place], offset, flags } =
            self.source.dfg.insts[inst]
        else {
            return None;
        };
        let memory = Field::Memory(self.address(place, offset.into())?);
        let (inst, immediate) =
            match (self.ty(value), self.definition(value), self.immediate(value)) {
                (types::I32, _, Some(word)) => (
                    Inst::new(opcode::MOV_IMMEDIATE, Field::Fixed(0), memory),
                    Immediate::Word(word),
                ),
                (types::F128, Some(InstructionData::BinaryImm8 { arg, imm, .. }), _) => {
                    let (store, half) = match imm {
                        0 => (opcode::VMOVUPS_STORE_HALF, Immediate::None),
                        _ => (opcode::VEXTRACTF128, Immediate::Byte(imm)),
                    };
                    (Inst::new(store, Field::Read(self.value(arg)?), memory), half)
                }
                (_, Some(InstructionData::BinaryImm8 { opcode: Op::Extractlane, arg, imm }), _) => {
                    let (half, lane) = self.half_with(self.value(arg)?, imm);
                    (Inst::new(opcode::VPEXTRD, Field::Read(half), memory), Immediate::Byte(lane))
                }
                (ty, ..) => {
                    let store = match ty {
                        types::I8 => opcode::MOV_STORE_BYTE,
                        types::I32 | types::I64 => sized(opcode::MOV_STORE, ty),
                        types::F32 => opcode::VMOVSS_STORE,
                        types::I32X8 | types::F32X8
                            if self.source.dfg.mem_flags[flags] == STREAMING =>
                        {
                            self.function.streams = true;
                            opcode::VMOVNTPS
                        }
                        types::I32X8 | types::F32X8 => opcode::VMOVUPS_STORE,
                        _ => return None,
                    };
                    (Inst::new(store, Field::Read(self.value(value)?), memory), Immediate::None)
                }
            };
        self.insts.push(Inst { immediate, effect: Effect::Stores, ..inst });
        Some(())
    }

    fn write(&mut self, opcode: Opcode, reg: Field, rm: Field) {
        self.insts.push(Inst { effect: Effect::Stores, ..Inst::new(opcode, reg, rm) });
    }

    /// `pointer + offset`, with as much of the pointer's own arithmetic as an address can do.
    pub(super) fn address(&self, pointer: cl::Value, offset: i32) -> Option<Address> {
        match self.definition(pointer) {
            Some(InstructionData::Binary { opcode: Op::Iadd, args: [a, b] })
                if self.ty(a) == types::I64 =>
            {
                self.sum(a, b, offset)
            }
            _ => self.based_on(pointer, offset),
        }
    }

    pub(super) fn based_on(&self, base: cl::Value, offset: i32) -> Option<Address> {
        Some(match self.definition(base) {
            Some(InstructionData::StackAddr { stack_slot, offset: within, .. }) => Address {
                base: None,
                index: None,
                offset: self.stack_offsets[stack_slot] + i32::from(within) + offset,
            },
            _ => Address { base: Some(self.value(base)?), index: None, offset },
        })
    }
}
