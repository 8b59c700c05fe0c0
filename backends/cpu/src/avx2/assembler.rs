//! Bytes from instructions whose operands are registers and addresses.

use rustc_hash::FxHashMap;

use super::machine::{Immediate, Words};
use super::opcode::{Condition, Opcode, Prefix};

/// What the code's address must be a multiple of, for its constants' sake.
pub(crate) const ALIGNMENT: u64 = 64;
pub(super) const STACK_POINTER: u8 = 4;

const TRAP: u8 = 0xCC;
const JUMP: u8 = 0xE9;

/// What the r/m field names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Register(u8),
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
    },
    /// An entry of the table after the code.
    Constant(usize),
}

impl Place {
    pub(super) fn stack(offset: u32) -> Self {
        Self::Memory { base: STACK_POINTER, index: None, offset: offset.cast_signed() }
    }
}

/// The parts of the code, in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Section {
    #[default]
    Hot,
    /// Moves that a branch must make on its way.
    Edges,
    Cold,
    Constants,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

/// A distance that is filled in at the end.
struct Reference {
    section: Section,
    at: usize,
    /// The end of the instruction, which it counts from.
    from: usize,
    to: Label,
}

#[derive(Default)]
pub(super) struct Assembler {
    pub(super) section: Section,
    sections: [Vec<u8>; 4],
    labels: Vec<(Section, usize)>,
    references: Vec<Reference>,
    constants: FxHashMap<Words, Label>,
    /// A section's closing jump is held back, in case its target comes next.
    pending_jumps: [Option<Label>; 4],
}

impl Assembler {
    pub(super) fn label(&mut self) -> Label {
        self.labels.push((Section::Hot, 0));
        Label(self.labels.len() - 1)
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.pending_jumps[self.section as usize].take_if(|target| *target == label);
        self.labels[label.0] = (self.section, self.code().len());
    }

    pub(super) fn constant(&mut self, words: &Words) -> Place {
        let table = &mut self.sections[Section::Constants as usize];
        let label = self.constants.entry(*words).or_insert_with(|| {
            self.labels.push((Section::Constants, table.len()));
            table.extend(words.iter().flat_map(|word| word.to_le_bytes()));
            Label(self.labels.len() - 1)
        });
        Place::Constant(label.0)
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.code().extend_from_slice(bytes);
    }

    pub(super) fn jump(&mut self, target: Label) {
        self.code();
        self.pending_jumps[self.section as usize] = Some(target);
    }

    pub(super) fn jump_if(&mut self, condition: Condition, target: Label) {
        self.bytes(&[0x0F, 0x80 | condition.0]);
        self.refer(target, 0);
    }

    /// An instruction whose opcode holds its register.
    pub(super) fn single(&mut self, opcode: Opcode, register: u8) {
        self.opcode(Opcode { byte: opcode.byte | register & 7, ..opcode }, register >> 3, 0);
    }

    /// An instruction with no third operand.
    pub(super) fn pair(&mut self, opcode: Opcode, reg: u8, rm: Place) {
        self.instruction(opcode, reg, 0, rm, Immediate::None);
    }

    pub(super) fn instruction(
        &mut self,
        opcode: Opcode,
        reg: u8,
        vvvv: u8,
        rm: Place,
        immediate: Immediate,
    ) {
        let (base, index) = match rm {
            Place::Register(register) => (register, 0),
            Place::Memory { base, index, .. } => (base, index.map_or(0, |(index, _)| index)),
            Place::Constant(_) => (0, 0),
        };
        self.opcode(opcode, (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3, vvvv);
        let immediate = match immediate {
            Immediate::None => &[][..],
            Immediate::Byte(byte) => &[byte],
            Immediate::Word(word) => &word.to_le_bytes(),
        };
        self.operands(reg, rm, immediate.len());
        self.bytes(immediate);
    }

    /// `high_bits` are those of the reg field, the index and the base.
    fn opcode(&mut self, opcode: Opcode, high_bits: u8, vvvv: u8) {
        let Opcode { prefix, map, byte, .. } = opcode;
        let wide = u8::from(opcode.is_wide);
        if opcode.is_vex {
            let last = wide << 7 | (!vvvv & 15) << 3 | u8::from(opcode.is_long) << 2 | prefix as u8;
            return self.bytes(&[0xC4, !high_bits << 5 | map as u8, last, byte]);
        }
        self.bytes(match prefix {
            Prefix::None => &[],
            Prefix::X66 => &[0x66],
            Prefix::XF3 => &[0xF3],
            Prefix::XF2 => &[0xF2],
            Prefix::Lock => &[0xF0],
        });
        // Without REX, four of the byte registers mean others.
        if wide | high_bits != 0 || opcode.rm_bytes == 1 {
            self.bytes(&[0x40 | wide << 3 | high_bits]);
        }
        self.bytes([&[][..], &[0x0F], &[0x0F, 0x38], &[0x0F, 0x3A]][map as usize]);
        self.bytes(&[byte]);
    }

    fn operands(&mut self, reg: u8, rm: Place, bytes_after: usize) {
        let fields = |top: u8, middle: u8, low: u8| top << 6 | (middle & 7) << 3 | low & 7;
        match rm {
            Place::Register(register) => self.bytes(&[fields(3, reg, register)]),
            Place::Constant(label) => {
                self.bytes(&[fields(0, reg, 5)]);
                self.refer(Label(label), bytes_after);
            }
            Place::Memory { base, index, offset } => {
                let (mode, length) = if i8::try_from(offset).is_ok() { (1, 1) } else { (2, 4) };
                // The stack pointer's number announces an index byte, and in that means "no index".
                match index.or((base & 7 == STACK_POINTER).then_some((STACK_POINTER, 0))) {
                    Some((index, shift)) => {
                        self.bytes(&[fields(mode, reg, STACK_POINTER), fields(shift, index, base)]);
                    }
                    None => self.bytes(&[fields(mode, reg, base)]),
                }
                self.bytes(&offset.to_le_bytes()[..length]);
            }
        }
    }

    fn refer(&mut self, to: Label, bytes_after: usize) {
        let at = self.code().len();
        self.references.push(Reference {
            section: self.section,
            at,
            from: at + 4 + bytes_after,
            to,
        });
        self.bytes(&[0; 4]);
    }

    /// The current section, brought up to date.
    fn code(&mut self) -> &mut Vec<u8> {
        if let Some(target) = self.pending_jumps[self.section as usize].take() {
            self.bytes(&[JUMP]);
            self.refer(target, 0);
        }
        &mut self.sections[self.section as usize]
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        let mut whole = Vec::new();
        let starts =
            [Section::Hot, Section::Edges, Section::Cold, Section::Constants].map(|section| {
                self.section = section;
                whole.resize(whole.len().next_multiple_of(ALIGNMENT as usize), TRAP);
                let start = whole.len();
                whole.append(self.code());
                start
            });
        for Reference { section, at, from, to } in self.references {
            let ((home, offset), start) = (self.labels[to.0], starts[section as usize]);
            let distance = (starts[home as usize] + offset).wrapping_sub(start + from) as u32;
            whole[start + at..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        whole
    }
}
