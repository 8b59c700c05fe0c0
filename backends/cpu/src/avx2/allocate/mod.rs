//! Gives values registers, and has the instructions encoded as it goes.
//!
//! It walks the blocks in order. When registers run out, the value that hot code needs last goes
//! to its home in memory. The first edge to a block settles what the registers hold there, and
//! every other edge moves values to match, so a cold path pays for its own needs.

mod edges;
mod frame;
mod registers;

use super::assembler::{Assembler, Label, Place, STACK_POINTER, Section};
use super::lifetimes::{Lifetimes, Position};
use super::machine::{Address, Class, Field, Function, Immediate, Inst, Value};
use super::opcode;
use frame::Frame;
use registers::{Held, Registers};

/// The machine code, and the size of its frame.
pub(super) fn allocate(function: &Function) -> (Vec<u8>, u32) {
    let lifetimes = Lifetimes::new(function);
    let frame = Frame::new(function, &lifetimes);
    let mut passed_to = vec![None; function.values().len()];
    for block in function.blocks.iter().filter(|it| !it.is_cold) {
        for edge in block.exit.edges() {
            for (position, argument) in edge.arguments.iter().enumerate() {
                passed_to[argument.index()] = Some((edge.target, position));
            }
        }
    }
    let walk = |saved_at_once| {
        let mut out = Assembler::default();
        let mut allocator = Allocator {
            function,
            lifetimes: &lifetimes,
            frame: &frame,
            passed_to: &passed_to,
            saved_at_once,
            labels: function.blocks.iter().map(|_| out.label()).collect(),
            entries: vec![None; function.blocks.len()],
            out,
            registers: Registers::default(),
            block: 0,
            now: 0,
        };
        allocator.walk();
        allocator
    };
    // The first walk only finds which values go to memory. The second chooses the same registers.
    let first = walk(vec![false; function.values().len()]);
    (walk(first.saved_at_once).out.finish(), frame.bytes)
}

struct Allocator<'a> {
    function: &'a Function,
    lifetimes: &'a Lifetimes,
    frame: &'a Frame,
    /// The block and parameter that a value becomes, whose register would suit it.
    passed_to: &'a [Option<(usize, usize)>],
    /// The values that are stored as soon as they are defined, and so never again.
    saved_at_once: Vec<bool>,
    labels: Vec<Label>,
    /// The registers at the top of each block, once an edge has led there.
    entries: Vec<Option<Registers>>,
    out: Assembler,
    registers: Registers,
    block: usize,
    now: Position,
}

impl Allocator<'_> {
    fn walk(&mut self) {
        let (function, mut entry) = (self.function, Registers::default());
        for (&value, register) in function.blocks[0].parameters.iter().zip(frame::ARGUMENTS) {
            *entry.at(Class::Integer, register) = Some(Held { value, is_saved: false });
        }
        self.entries[0] = Some(entry);
        self.frame.enter(&mut self.out);
        for (at, block) in function.blocks.iter().enumerate() {
            let Some(registers) = self.entries[at] else { continue };
            (self.block, self.now, self.registers) = (at, self.lifetimes.top(at), registers);
            self.out.section = if block.is_cold { Section::Cold } else { Section::Hot };
            self.out.bind(self.labels[at]);
            block.parameters.iter().for_each(|&it| self.after_definition(it));
            for inst in &block.insts {
                self.now += 1;
                self.instruction(inst);
            }
            self.now += 1;
            self.exit(&block.exit);
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        let reads = inst.reads();
        let mut places = inst.fields().map(|field| match field {
            Field::Fixed(register) => Place::Register(register),
            Field::Any(value) if inst.opcode.rm_bytes > 0 => self.place(value),
            Field::Read(value) | Field::Any(value) => Place::Register(self.fetch(value, &reads)),
            Field::Memory(address) => self.address(address, &reads),
            Field::Unused | Field::Write(_) | Field::Update { .. } => Place::Register(0),
        });
        for (place, field) in places.iter_mut().zip(inst.fields()) {
            let (value, register) = match field {
                Field::Update { from, to } => (to, self.register_to_overwrite(from, to, &reads)),
                Field::Write(value) => {
                    reads.iter().for_each(|&it| self.release_if_dead(it));
                    (value, self.take_register(value, &reads))
                }
                _ => continue,
            };
            *self.registers.at(self.function.class(value), register) =
                Some(Held { value, is_saved: false });
            *place = Place::Register(register);
        }
        let [reg, vvvv, _, mask] =
            places.map(|it| if let Place::Register(register) = it { register } else { 0 });
        let immediate =
            if let Field::Unused = inst.mask { inst.immediate } else { Immediate::Byte(mask << 4) };
        self.out.instruction(inst.opcode, reg, vvvv, places[2], immediate);
        reads.iter().for_each(|&it| self.release_if_dead(it));
        inst.result().into_iter().for_each(|it| self.after_definition(it));
    }

    fn address(&mut self, Address { base, index, offset }: Address, reads: &[Value]) -> Place {
        let index = index.map(|(index, shift)| (self.fetch(index, reads), shift));
        match base {
            Some(base) => Place::Memory { base: self.fetch(base, reads), index, offset },
            None => Place::Memory {
                base: STACK_POINTER,
                index,
                offset: offset + frame::ADDRESSED.cast_signed(),
            },
        }
    }

    fn register_of(&self, value: Value) -> Option<u8> {
        self.registers.find(self.function.class(value), value)
    }

    fn home(&mut self, value: Value) -> Place {
        match self.function.constant(value) {
            Some(words) => self.out.constant(words),
            None => self.frame.home(value),
        }
    }

    /// Where `value` is best read from.
    fn place(&mut self, value: Value) -> Place {
        self.register_of(value).map_or_else(|| self.home(value), Place::Register)
    }

    /// A register that holds `value`, without disturbing the `pinned` ones.
    fn fetch(&mut self, value: Value, pinned: &[Value]) -> u8 {
        self.register_of(value).unwrap_or_else(|| {
            let (class, register, home) =
                (self.function.class(value), self.take_register(value, pinned), self.home(value));
            self.copy(class, Place::Register(register), home);
            *self.registers.at(class, register) = Some(Held { value, is_saved: true });
            register
        })
    }

    /// A register for `to` that holds `from`, which nothing will look for there.
    fn register_to_overwrite(&mut self, from: Value, to: Value, pinned: &[Value]) -> u8 {
        self.register_of(from).filter(|_| !self.lifetimes.outlives(from, self.now)).unwrap_or_else(
            || {
                let (register, source) = (self.take_register(to, pinned), self.place(from));
                self.copy(self.function.class(to), Place::Register(register), source);
                register
            },
        )
    }

    /// An empty register for `value`, which one that is not `pinned` may have to leave.
    fn take_register(&mut self, value: Value, pinned: &[Value]) -> u8 {
        let class = self.function.class(value);
        let suiting = self.passed_to[value.index()].and_then(|(block, position)| {
            self.entries[block]
                .as_ref()?
                .find(class, self.function.blocks[block].parameters[position])
        });
        if let Some(register) = self.registers.vacant(class, suiting) {
            return register;
        }
        let (register, evicted) = (self.registers.held(class))
            .filter(|(_, held)| !pinned.contains(&held.value))
            .max_by_key(|(_, held)| self.lifetimes.distance(held.value, self.block, self.now))
            .unwrap_or_else(|| {
                unreachable!("an instruction reads fewer values than there are registers")
            });
        if !evicted.is_saved {
            self.note_spill(evicted.value);
            self.copy(class, self.frame.home(evicted.value), Place::Register(register));
        }
        *self.registers.at(class, register) = None;
        register
    }

    /// Hot code must store `value`, which is better done at its definition, unless that is hotter.
    fn note_spill(&mut self, value: Value) {
        self.saved_at_once[value.index()] |= !self.function.blocks[self.block].is_cold
            && self.lifetimes.depth_of_definition(value) <= self.lifetimes.depth(self.block);
    }

    fn after_definition(&mut self, value: Value) {
        self.release_if_dead(value);
        if self.saved_at_once[value.index()]
            && let Some(register) = self.register_of(value)
        {
            let class = self.function.class(value);
            self.copy(class, self.frame.home(value), Place::Register(register));
            *self.registers.at(class, register) = Some(Held { value, is_saved: true });
        }
    }

    fn release_if_dead(&mut self, value: Value) {
        if !self.lifetimes.outlives(value, self.now)
            && let Some(register) = self.register_of(value)
        {
            *self.registers.at(self.function.class(value), register) = None;
        }
    }

    /// It leaves the flags alone, since it may come between a comparison and its use.
    fn copy(&mut self, class: Class, to: Place, from: Place) {
        let (load, store) = match class {
            Class::Integer => (opcode::MOV.wide(), opcode::MOV_STORE.wide()),
            Class::Vector => (opcode::VMOVUPS, opcode::VMOVUPS_STORE),
        };
        match (to, from) {
            (Place::Register(register), _) => self.out.pair(load, register, from),
            (_, Place::Register(register)) => self.out.pair(store, register, to),
            _ => {
                self.out.pair(load, class.scratch(), from);
                self.out.pair(store, class.scratch(), to);
            }
        }
    }
}
