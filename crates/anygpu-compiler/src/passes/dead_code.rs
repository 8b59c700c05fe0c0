//! Removes values that nothing needs, and constructs that are then empty.

use crate::ir::{Construct, Form, Function, Inst, Jump, Label, Region, Value};

pub(super) fn remove(function: &mut Function) {
    let mut marker = Marker {
        function,
        sources: vec![Vec::new(); function.values().len()],
        results: vec![&[]; function.label_count()],
        needed: Vec::new(),
    };
    marker.region(&function.body);
    let live = marker.finish();

    let mut body = std::mem::take(&mut function.body);
    let kept = vec![Vec::new(); function.label_count()];
    Sweeper { live, kept }.region(&mut body, &[]);
    function.body = body;
}

struct Marker<'a> {
    function: &'a Function,
    /// For each carried value, the values that jumps give it.
    sources: Vec<Vec<Value>>,
    results: Vec<&'a [Value]>,
    needed: Vec<Value>,
}

impl<'a> Marker<'a> {
    fn region(&mut self, region: &'a Region) {
        for inst in &region.insts {
            match inst {
                Inst::Define(value) => {
                    self.needed.extend(self.function.op(*value).has_effect().then_some(value))
                }
                Inst::Store(address, value) => {
                    self.needed.extend(address.operands().chain([*value]))
                }
                Inst::Barrier => {}
                Inst::Construct(construct) => self.construct(construct),
            }
        }
        if let Jump::Exit(label, arguments) = &region.jump {
            self.flows(arguments, self.results[label.index()]);
        }
    }

    fn construct(&mut self, construct: &'a Construct) {
        self.results[construct.label.index()] = &construct.results;
        match &construct.form {
            Form::Block(_) => {}
            Form::If { condition, .. } => self.needed.push(*condition),
            Form::Loop { carried, initial, body } => {
                self.flows(initial, carried);
                if let Jump::Repeat(next) = &body.jump {
                    self.flows(next, carried);
                }
            }
        }
        construct.regions().for_each(|region| self.region(region));
    }

    fn flows(&mut self, arguments: &[Value], targets: &[Value]) {
        for (&argument, target) in arguments.iter().zip(targets) {
            self.sources[target.index()].push(argument);
        }
    }

    fn finish(mut self) -> Vec<bool> {
        let mut live = vec![false; self.sources.len()];
        while let Some(value) = self.needed.pop() {
            if !std::mem::replace(&mut live[value.index()], true) {
                self.needed.extend(self.function.op(value).operands());
                self.needed.extend(&self.sources[value.index()]);
            }
        }
        live
    }
}

struct Sweeper {
    live: Vec<bool>,
    /// For each label, which of its results stay.
    kept: Vec<Vec<bool>>,
}

impl Sweeper {
    fn region(&mut self, region: &mut Region, kept_carried: &[bool]) {
        region.insts.retain_mut(|inst| match inst {
            Inst::Define(value) => self.live[value.index()],
            Inst::Construct(construct) => self.construct(construct),
            Inst::Store(..) | Inst::Barrier => true,
        });
        match &mut region.jump {
            Jump::Exit(label, arguments) => keep(arguments, &self.kept[label.index()]),
            Jump::Repeat(arguments) => keep(arguments, kept_carried),
            Jump::Return | Jump::Unreachable => {}
        }
    }

    /// Returns whether the construct still does anything.
    fn construct(&mut self, Construct { label, results, form }: &mut Construct) -> bool {
        self.kept[label.index()] = self.keep_live(results);
        match form {
            Form::Block(body) => {
                self.region(body, &[]);
                !is_idle(body, *label)
            }
            Form::If { then, otherwise, .. } => {
                self.region(then, &[]);
                self.region(otherwise, &[]);
                !is_idle(then, *label) || !is_idle(otherwise, *label)
            }
            Form::Loop { carried, initial, body } => {
                let kept = self.keep_live(carried);
                keep(initial, &kept);
                self.region(body, &kept);
                true
            }
        }
    }

    fn keep_live(&self, values: &mut Vec<Value>) -> Vec<bool> {
        let kept: Vec<_> = values.iter().map(|value| self.live[value.index()]).collect();
        keep(values, &kept);
        kept
    }
}

fn keep(values: &mut Vec<Value>, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

fn is_idle(region: &Region, own: Label) -> bool {
    region.insts.is_empty()
        && matches!(&region.jump, Jump::Exit(to, with) if *to == own && with.is_empty())
}
