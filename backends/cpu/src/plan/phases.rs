//! What must survive a barrier.
//!
//! At a barrier a gang stops, and the next one runs. So no register lives across one, nor across a
//! point that control may reach either from a barrier or from elsewhere: the top of a loop, the
//! second arm of an `if`, or the end of any construct that holds a barrier. Those points cut the
//! code into *stretches*, and a value that is used outside its own is saved in the gang's frame.

use anygpu_compiler::ir::{Construct, Form, Function, Inst, Label, Region, Value};

pub(crate) struct Phases {
    pub(crate) has_barriers: bool,
    holds_barrier: Vec<bool>,
    saved: Vec<bool>,
}

impl Phases {
    pub(super) fn new(function: &Function) -> Self {
        let mut holds_barrier = vec![false; function.label_count()];
        let has_barriers = find_barriers(&function.body, &mut holds_barrier);
        let count = function.values().len();
        let found = Self { has_barriers, holds_barrier, saved: vec![false; count] };
        let mut search = Search { function, found, defined_in: vec![None; count], stretch: 0 };
        search.region(&function.body);
        search.found
    }

    pub(crate) fn holds_barrier(&self, label: Label) -> bool {
        self.holds_barrier[label.index()]
    }

    pub(super) fn is_saved(&self, value: Value) -> bool {
        self.saved[value.index()]
    }
}

fn find_barriers(region: &Region, holds_barrier: &mut [bool]) -> bool {
    region.insts.iter().fold(false, |earlier, inst| match inst {
        Inst::Barrier => true,
        Inst::Construct(construct) => {
            let inside =
                construct.regions().fold(false, |any, it| any | find_barriers(it, holds_barrier));
            holds_barrier[construct.label.index()] = inside;
            earlier | inside
        }
        Inst::Define(_) | Inst::Store(..) => earlier,
    })
}

struct Search<'a> {
    function: &'a Function,
    found: Phases,
    /// A leaf has no stretch: it is made again wherever it is needed.
    defined_in: Vec<Option<usize>>,
    stretch: usize,
}

impl Search<'_> {
    fn region(&mut self, region: &Region) {
        for inst in &region.insts {
            match inst {
                Inst::Define(value) => {
                    self.uses(self.function.op(*value).operands());
                    self.defines(&[*value]);
                }
                Inst::Store(address, value) => self.uses(address.operands().chain([*value])),
                Inst::Barrier => self.stretch += 1,
                Inst::Construct(construct) => self.construct(construct),
            }
        }
        self.uses(region.jump.arguments().iter().copied());
    }

    fn construct(&mut self, construct: &Construct) {
        let cut = usize::from(self.found.holds_barrier(construct.label));
        match &construct.form {
            Form::Block(body) => self.region(body),
            Form::If { condition, then, otherwise } => {
                self.uses([*condition]);
                self.region(then);
                self.stretch += cut;
                self.region(otherwise);
            }
            Form::Loop { carried, initial, body } => {
                self.uses(initial.iter().copied());
                self.stretch += cut;
                self.defines(carried);
                self.region(body);
            }
        }
        self.stretch += cut;
        self.defines(&construct.results);
    }

    fn defines(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.defined_in[value.index()] = Some(self.stretch));
    }

    fn uses(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            let elsewhere = self.defined_in[value.index()].is_some_and(|it| it != self.stretch);
            self.found.saved[value.index()] |= elsewhere;
        }
    }
}
