//! What each register holds at one point of the code.

use crate::avx2::assembler::STACK_POINTER;
use crate::avx2::machine::{Class, Value};

#[derive(Clone, Copy)]
pub(super) struct Held {
    pub(super) value: Value,
    /// Whether its home in memory has it too. A live value that no register holds is there.
    pub(super) is_saved: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Registers([[Option<Held>; 16]; 2]);

/// The registers that values are given.
pub(super) fn usable(class: Class) -> impl Iterator<Item = u8> {
    (0..16)
        .filter(move |&it| it != class.scratch() && (class, it) != (Class::Integer, STACK_POINTER))
}

impl Registers {
    pub(super) fn at(&mut self, class: Class, register: u8) -> &mut Option<Held> {
        &mut self.0[class as usize][usize::from(register)]
    }

    pub(super) fn held(&self, class: Class) -> impl Iterator<Item = (u8, Held)> + use<> {
        (0..).zip(self.0[class as usize]).filter_map(|(register, held)| Some((register, held?)))
    }

    pub(super) fn find(&self, class: Class, value: Value) -> Option<u8> {
        let holds = |held: &Option<Held>| held.is_some_and(|it| it.value == value);
        self.0[class as usize].iter().position(holds).map(|it| it as u8)
    }

    /// An empty register: the `preferred` one, if that is.
    pub(super) fn vacant(&self, class: Class, preferred: Option<u8>) -> Option<u8> {
        preferred
            .into_iter()
            .chain(usable(class))
            .find(|&it| self.0[class as usize][usize::from(it)].is_none())
    }

    pub(super) fn retain(&mut self, keeps: impl Fn(Value) -> bool) {
        self.0
            .as_flattened_mut()
            .iter_mut()
            .for_each(|held| _ = held.take_if(|it| !keeps(it.value)));
    }
}
