//! From naga's module to the IR. WGSL's rules are spelled out here, once for every target.
//!
//! Every variable is put in memory, and a later pass moves what it can into values.

mod access;
mod arithmetic;
mod builtin;
mod conversion;
mod datum;
mod expression;
mod math;
mod operator;
mod statement;
mod subgroup;
mod variable;

use std::rc::Rc;

use naga::valid::FunctionInfo;
use naga::{Expression, Handle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Diagnostic;
use crate::front::{Checked, TypeTable};
use crate::ir::{Builder, Function, Label, MemoryId};
use crate::types::Type;
use crate::{Options, Target};
pub(crate) use arithmetic::{Arithmetic, Kind};
use datum::{Datum, Place};
pub(crate) use variable::zeroing_cost;

type Lowered<T> = Result<T, Diagnostic>;

pub(crate) fn lower(checked: &Checked, target: Target, options: &Options) -> Lowered<Function> {
    let entry = checked.entry_point();
    let mut lowering = Lowering {
        checked,
        target,
        options,
        module: &checked.module,
        types: TypeTable::new(&checked.module),
        builder: Builder::new(entry.workgroup_size, Vec::new()),
        globals: Vec::new(),
        volatile: FxHashSet::default(),
        constants: FxHashMap::default(),
        tables: FxHashMap::default(),
        large_locals: FxHashMap::default(),
        large_temporaries: FxHashMap::default(),
    };
    lowering.declare_globals()?;
    let inputs = entry.function.arguments.iter().map(|it| lowering.input(it.ty, &it.binding));
    let inputs = inputs.collect::<Lowered<_>>()?;
    lowering.inline(None, inputs)?;
    Ok(lowering.builder.finish())
}

struct Lowering<'a> {
    checked: &'a Checked,
    target: Target,
    options: &'a Options,
    module: &'a naga::Module,
    types: TypeTable,
    builder: Builder,
    globals: Vec<Place>,
    /// The memories that are `@volatile` or `@coherent`.
    volatile: FxHashSet<MemoryId>,
    constants: FxHashMap<Handle<Expression>, Datum>,
    /// Constant arrays that are in memory, by identity. Holding each keeps its address its own.
    tables: FxHashMap<*const Datum, (Rc<[Datum]>, MemoryId)>,
    /// By type, the memory of locals too large to promote, once their calls have returned.
    large_locals: FxHashMap<Handle<naga::Type>, Vec<MemoryId>>,
    /// Memory, by size, that a large value is copied to while it is indexed.
    large_temporaries: FxHashMap<u64, MemoryId>,
}

/// A function of the module, or `None` for the entry point.
type Callee = Option<Handle<naga::Function>>;

/// One inlined call.
struct Frame<'a> {
    function: &'a naga::Function,
    info: &'a FunctionInfo,
    arguments: Vec<Datum>,
    locals: Vec<Place>,
    results: Vec<Option<Datum>>,
    return_to: Label,
}

impl<'a> Lowering<'a> {
    /// Lowers a call in place. It gives `None` if the function returns nothing, or never returns.
    fn inline(&mut self, callee: Callee, arguments: Vec<Datum>) -> Lowered<Option<Datum>> {
        let (function, info) = match callee {
            Some(handle) => (&self.module.functions[handle], &self.checked.info[handle]),
            None => (&self.checked.entry_point().function, self.checked.info.get_entry_point(0)),
        };
        let results = vec![None; function.expressions.len()];
        let return_to = self.builder.begin_block();
        let mut frame = Frame { function, info, arguments, locals: Vec::new(), results, return_to };
        self.declare_locals(&mut frame)?;
        self.block(&mut frame, &function.body, statement::Targets::default())?;
        self.release_locals(&frame);

        let ty = function.result.as_ref().map(|result| self.layout(result.ty)).transpose()?;
        if let Some(ty) = &ty
            && self.builder.is_reachable()
        {
            // Only a path that cannot be taken ends here, but every exit needs its arguments.
            let unused = self.zero(ty).scalars();
            self.builder.exit(return_to, unused);
        }
        let returned = self.builder.end();
        Ok(ty.and_then(|ty| Datum::assemble(&ty, &mut returned.into_iter())))
    }

    fn layout(&self, ty: Handle<naga::Type>) -> Lowered<Type> {
        let span = self.module.types.get_span(ty);
        self.types.get(ty).cloned().ok_or_else(|| Diagnostic::unsupported("this type", span))
    }
}

impl Frame<'_> {
    /// Refuses an expression that a valid module of the supported kind does not have.
    fn unsupported(&self, expression: Handle<Expression>) -> Diagnostic {
        Diagnostic::unsupported("this expression", self.function.expressions.get_span(expression))
    }
}
