//! Building code around a finished function, whose own instructions stay exactly as they are.

use std::mem;

use rustc_hash::FxHashMap;

use super::Builder;
use super::scopes::Scopes;
use crate::ir::{Construct, Form, Function, Inst, Jump, Label, Op, Region, Value};

impl Builder {
    /// Goes on from the values and memories of `function`, and gives its body to [`Self::append`].
    ///
    /// No value is shared with that body, not even a leaf.
    pub(crate) fn around(mut function: Function) -> (Self, Region) {
        let (body, scopes) = (mem::take(&mut function.body), Scopes::new());
        let facts = function.ranges().into_iter().map(|range| (range, scopes.id_at(0))).collect();
        (Self { function, facts, shared: FxHashMap::default(), scopes, open: Vec::new() }, body)
    }

    /// Makes each leaf of the old body stand for the new value beside it, from here on.
    pub(crate) fn redefine(&mut self, leaves: Vec<(Value, Value)>) {
        let (results, values): (Vec<_>, _) = leaves.into_iter().unzip();
        for leaf in &results {
            self.function.values[leaf.index()].1 = Op::Carried;
        }
        let label = Label::new(self.function.label_count);
        self.function.label_count += 1;
        let form = Form::Block(Region { insts: Vec::new(), jump: Jump::Exit(label, values) });
        self.scopes.push(Inst::Construct(Box::new(Construct { label, results, form })));
    }

    /// Adds the old body. Where it returned, it now goes on to what is added next.
    pub(crate) fn append(&mut self, body: Region) {
        body.insts.into_iter().for_each(|inst| self.scopes.push(inst));
    }
}
