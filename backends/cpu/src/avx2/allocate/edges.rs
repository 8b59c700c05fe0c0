//! Going from one block to another.

use super::registers::{Held, Registers, usable};
use super::{Allocator, frame};
use crate::avx2::assembler::{Place, Section};
use crate::avx2::machine::{Class, Edge, Exit, Value};

const UD2: [u8; 2] = [0x0F, 0x0B];

/// One of several copies that are to seem to happen at once.
#[derive(Clone, Copy)]
struct Move {
    class: Class,
    to: Place,
    from: Place,
}

impl Allocator<'_> {
    pub(super) fn exit(&mut self, exit: &Exit) {
        let (condition, edges) = match exit {
            Exit::Return => return self.frame.leave(&mut self.out),
            Exit::Trap => return self.out.bytes(&UD2),
            Exit::Jump(edge) => {
                let moves = self.moves_along(edge);
                return self.follow(edge, moves);
            }
            Exit::Branch(condition, edges) => (*condition, edges),
        };
        let mut ways = [(condition, &edges[0]), (condition.opposite(), &edges[1])]
            .map(|(condition, edge)| (condition, edge, self.moves_along(edge)));
        // The first is followed in line, and a loop's repeat would be slow anywhere else.
        ways.sort_by_key(|(_, edge, moves)| {
            let is_back = edge.target <= self.block;
            let is_elsewhere = self.function.blocks[edge.target].is_cold
                != self.function.blocks[self.block].is_cold;
            (!is_back || moves.is_empty(), is_elsewhere, is_back, edge.target)
        });
        let [(_, near, near_moves), (condition, far, far_moves)] = ways;
        if far_moves.is_empty() {
            self.out.jump_if(condition, self.labels[far.target]);
        } else {
            let (label, section) = (self.out.label(), self.out.section);
            self.out.jump_if(condition, label);
            self.out.section = Section::Edges;
            self.out.bind(label);
            self.follow(far, far_moves);
            self.out.section = section;
        }
        self.follow(near, near_moves);
    }

    fn follow(&mut self, edge: &Edge, mut moves: Vec<Move>) {
        while let Some(&Move { class, to, .. }) = moves.last() {
            let is_read =
                |class, place| moves.iter().any(|it| (it.class, it.from) == (class, place));
            if let Some(ready) = moves.iter().rposition(|it| !is_read(it.class, it.to)) {
                let Move { class, to, from } = moves.remove(ready);
                self.copy(class, to, from);
                continue;
            }
            // Only cycles are left. This one unwinds wholly before the spare slot is needed again.
            let spare = Place::stack(frame::SPARE);
            self.copy(class, spare, to);
            moves
                .iter_mut()
                .filter(|it| (it.class, it.from) == (class, to))
                .for_each(|it| it.from = spare);
        }
        self.out.jump(self.labels[edge.target]);
    }

    fn moves_along(&mut self, edge: &Edge) -> Vec<Move> {
        let entry = self.entries[edge.target].unwrap_or_else(|| self.settle(edge));
        self.entries[edge.target] = Some(entry);
        let (parameters, mut moves) = (&self.function.blocks[edge.target].parameters, Vec::new());
        for (&parameter, &argument) in parameters.iter().zip(&edge.arguments) {
            let class = self.function.class(parameter);
            let to =
                entry.find(class, parameter).map_or(self.frame.home(parameter), Place::Register);
            moves.push(Move { class, to, from: self.place(argument) });
        }
        for class in Class::ALL {
            for (register, Held { value, .. }) in entry.held(class) {
                if self.lifetimes.reaches(value, edge.target) {
                    moves.push(Move {
                        class,
                        to: Place::Register(register),
                        from: self.place(value),
                    });
                }
            }
            for (register, Held { value, is_saved }) in self.registers.held(class) {
                let there = entry.held(class).find(|(_, held)| held.value == value);
                if !is_saved
                    && self.lifetimes.reaches(value, edge.target)
                    && there.is_none_or(|(_, held)| held.is_saved)
                {
                    self.note_spill(value);
                    moves.push(Move {
                        class,
                        to: self.frame.home(value),
                        from: Place::Register(register),
                    });
                }
            }
        }
        moves.retain(|it| it.to != it.from);
        moves
    }

    /// Decides what the registers hold at the end of the first edge to a block.
    fn settle(&self, edge: &Edge) -> Registers {
        let (parameters, mut entry) =
            (&self.function.blocks[edge.target].parameters, self.registers);
        let chosen = Class::ALL.map(|class| self.worth_registers(edge.target, class));
        entry.retain(|value| {
            self.lifetimes.reaches(value, edge.target)
                && chosen[self.function.class(value) as usize].contains(&value)
        });
        // Those that can stay where their arguments are have the first pick.
        let mut arriving: Vec<_> = (chosen.concat().into_iter())
            .filter(|&value| entry.find(self.function.class(value), value).is_none())
            .map(|value| {
                let position = parameters.iter().position(|&it| it == value);
                let register = position.and_then(|it| self.register_of(edge.arguments[it]));
                (Held { value, is_saved: position.is_none() }, register)
            })
            .collect();
        arriving.sort_by_key(|(_, register)| register.is_none());
        for (held, preferred) in arriving {
            let class = self.function.class(held.value);
            if let Some(register) = entry.vacant(class, preferred) {
                *entry.at(class, register) = Some(held);
            }
        }
        entry
    }

    /// The values of `class` that should be in registers at the top of `block`.
    fn worth_registers(&self, block: usize, class: Class) -> Vec<Value> {
        let (function, lifetimes, room) = (self.function, self.lifetimes, usable(class).count());
        let by_need = |mut values: Vec<Value>| {
            values.sort_by_cached_key(|&it| lifetimes.distance(it, block, lifetimes.top(block)));
            values
        };
        let parameters = function.blocks[block].parameters.iter().copied();
        let mut chosen: Vec<_> = parameters.filter(|&it| function.class(it) == class).collect();
        let held = self.registers.held(class).map(|(_, held)| held.value);
        let held: Vec<_> = held.filter(|&it| lifetimes.reaches(it, block)).collect();
        match lifetimes.loop_at(block) {
            None => chosen.extend(held),
            // An inner loop would only push them out, and each repeat fetch them again.
            Some(outer) if !lifetimes.is_innermost(outer) => {}
            Some(inner) => {
                let (own, read) = lifetimes.demands(function, inner, class, room);
                let idle = by_need(held.into_iter().filter(|it| !read.contains(it)).collect());
                // If not all that it reads fits, the rest must pass through some register.
                let spare = room.saturating_sub(own + usize::from(own + read.len() > room));
                chosen.extend(read.into_iter().chain(idle).take(spare));
            }
        }
        if chosen.len() > room {
            chosen = by_need(chosen);
            chosen.truncate(room);
        }
        chosen
    }
}
