//! The function's stack: its caller's stack pointer, a spare slot, what the instructions address,
//! and a home for each value, which values that never meet share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::avx2::assembler::{Assembler, Place, STACK_POINTER};
use crate::avx2::lifetimes::Lifetimes;
use crate::avx2::machine::{Class, Function, Immediate, Value};
use crate::avx2::opcode::{self, member};

pub(super) const SPARE: u32 = 32;
pub(super) const ADDRESSED: u32 = 64;

/// `rdi`, `rsi` and `rdx`.
pub(super) const ARGUMENTS: [u8; 3] = [7, 6, 2];
/// `rbx`, `rbp` and `r12` to `r15`.
const CALLERS: [u8; 6] = [3, 5, 12, 13, 14, 15];
const PAGE: u32 = 4096;
const VZEROUPPER: [u8; 3] = [0xC5, 0xF8, 0x77];
const SFENCE: [u8; 3] = [0x0F, 0xAE, 0xF8];
const RET: [u8; 1] = [0xC3];

pub(super) struct Frame {
    homes: Vec<u32>,
    pub(super) bytes: u32,
    needs_fence: bool,
}

impl Frame {
    pub(super) fn new(function: &Function, lifetimes: &Lifetimes) -> Self {
        let mut frame = Self {
            homes: vec![0; function.values().len()],
            bytes: ADDRESSED + function.stack_bytes,
            needs_fence: function.streams,
        };
        let is_defined = |value: &Value| *lifetimes.span(*value).start() > 0;
        let mut values: Vec<_> = function.values().filter(is_defined).collect();
        values.sort_by_cached_key(|&value| *lifetimes.span(value).start());
        let mut taken = Class::ALL.map(|_| BinaryHeap::new());
        for value in values {
            let (class, span) = (function.class(value), lifetimes.span(value));
            let taken = &mut taken[class as usize];
            let home = match taken.peek() {
                Some(&Reverse((until, home))) if until < *span.start() => {
                    taken.pop();
                    home
                }
                _ => {
                    frame.bytes = frame.bytes.next_multiple_of(class.bytes()) + class.bytes();
                    frame.bytes - class.bytes()
                }
            };
            taken.push(Reverse((*span.end(), home)));
            frame.homes[value.index()] = home;
        }
        frame
    }

    pub(super) fn home(&self, value: Value) -> Place {
        Place::stack(self.homes[value.index()])
    }

    pub(super) fn enter(&self, out: &mut Assembler) {
        let (stack, scratch) = (Place::Register(STACK_POINTER), Class::Integer.scratch());
        let adjust = |out: &mut Assembler, member, operand| {
            out.instruction(
                opcode::ARITHMETIC_IMMEDIATE.wide(),
                member,
                0,
                stack,
                Immediate::Word(operand),
            );
            // A guard page works only if no page is skipped.
            out.pair(opcode::MOV_STORE.wide(), scratch, Place::stack(0));
        };
        CALLERS.iter().for_each(|&it| out.single(opcode::PUSH, it));
        out.pair(opcode::MOV.wide(), scratch, stack);
        adjust(out, member::AND, -64);
        let bytes = self.bytes.next_multiple_of(64);
        for done in (0..bytes).step_by(PAGE as usize) {
            adjust(out, member::SUB, PAGE.min(bytes - done).cast_signed());
        }
    }

    pub(super) fn leave(&self, out: &mut Assembler) {
        if self.needs_fence {
            out.bytes(&SFENCE);
        }
        out.pair(opcode::MOV.wide(), STACK_POINTER, Place::stack(0));
        CALLERS.iter().rev().for_each(|&it| out.single(opcode::POP, it));
        out.bytes(&VZEROUPPER);
        out.bytes(&RET);
    }
}
