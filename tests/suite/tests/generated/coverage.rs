//! Whether the matrix calls every built-in function on every type that it takes.

use std::collections::{BTreeSet, HashSet};

use libtest_mimic::Failed;
use naga::proc::OverloadSet;
use naga::{Expression, MathFunction, Module, Scalar, TypeInner};

use super::PROGRAMS;

const OFFERED: [Scalar; 9] = [
    Scalar::I16,
    Scalar::U16,
    Scalar::I32,
    Scalar::U32,
    Scalar::F32,
    Scalar::F16,
    Scalar::I64,
    Scalar::U64,
    Scalar::F64,
];
/// naga's list has two more, which WGSL cannot spell.
const FUNCTIONS: usize = MathFunction::Unpack4xU8 as usize + 1 - 2;

/// The scalar type of a first operand, and whether it is a lone scalar.
fn kind(ty: &TypeInner) -> Option<(Scalar, bool)> {
    Some((ty.scalar().filter(|it| OFFERED.contains(it))?, matches!(ty, TypeInner::Scalar(_))))
}

pub(super) fn every_overload() -> Result<(), Failed> {
    let mut called = HashSet::new();
    for program in PROGRAMS.as_ref()? {
        let (module, info) = program.internal().module();
        // The front end moves `modf` and `frexp` into functions of its own.
        let helpers = module.functions.iter().map(|(handle, it)| (it, &info[handle]));
        let entry_point = (&module.entry_points[0].function, info.get_entry_point(0));
        for (function, info) in helpers.chain([entry_point]) {
            for (_, expression) in function.expressions.iter() {
                if let Expression::Math { fun, arg, .. } = *expression {
                    called.insert((fun, kind(info[arg].ty.inner_with(&module.types))));
                }
            }
        }
    }
    let functions: HashSet<_> = called.iter().map(|it| it.0).collect();
    let (module, mut missing) = (Module::default(), BTreeSet::new());
    for &function in &functions {
        for rule in function.overloads().overload_list(&module.to_ctx()) {
            let kind = kind(rule.arguments[0].inner_with(&module.types));
            // The front end has its own for these, so they are not seen here.
            let is_respelled =
                function == MathFunction::Frexp && kind.is_some_and(|it| it.0 != Scalar::F32);
            if kind.is_some() && !is_respelled && !called.contains(&(function, kind)) {
                missing.insert(format!("{function:?} of {kind:?}"));
            }
        }
    }
    if functions.len() == FUNCTIONS && missing.is_empty() {
        return Ok(());
    }
    Err(format!("{} of {FUNCTIONS} functions are called, and not {missing:#?}", functions.len())
        .into())
}
