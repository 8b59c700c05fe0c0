//! Changes a kernel's parameters to suit how a [variant](crate::Variant) passes their arguments.

use std::mem;

use naga::{Expression, GlobalVariable, Handle, Module};

use crate::checked::is_volatile;
use crate::error::Diagnostic;
use crate::{CompileErrorKind, Parameter, ParameterKind, Passing};

type Variable = Handle<GlobalVariable>;

/// Applies `passing` to the declared `parameters`. Returns whether that changed the module.
pub(super) fn apply(
    passing: &[Passing],
    parameters: &mut Vec<Parameter>,
    module: &mut Module,
) -> Result<bool, Diagnostic> {
    if !passing.is_empty() && passing.len() != parameters.len() {
        let message = format!("the variant does not have {} parameters", parameters.len());
        return Err(Diagnostic::new(CompileErrorKind::Invalid, message));
    }
    let is_kept = |at: usize| !matches!(passing.get(at), Some(Passing::SameAs(_)));
    let mut aliases = Vec::new();
    for (position, how) in passing.iter().enumerate() {
        match *how {
            Passing::AsDeclared => {}
            Passing::Aligned(alignment) => parameters[position].alignment = alignment,
            Passing::SameAs(other) => {
                let target = parameters.get(other).filter(|_| is_kept(other));
                aliases.push(variables(module, &parameters[position], target)?);
            }
        }
    }
    if aliases.is_empty() {
        return Ok(false);
    }
    merge(module, &aliases);
    let declared = mem::take(parameters).into_iter().enumerate();
    parameters.extend(declared.filter_map(|(at, parameter)| is_kept(at).then_some(parameter)));
    Ok(true)
}

/// The variables of `alias` and `target`, if the first can be another name for the second.
fn variables(
    module: &Module,
    alias: &Parameter,
    target: Option<&Parameter>,
) -> Result<(Variable, Variable), Diagnostic> {
    let globals = &module.global_variables;
    let find = |parameter: &Parameter| {
        let wanted = parameter.binding()?;
        globals.fetch_if(|it| it.binding.is_some_and(|at| (at.group, at.binding) == wanted))
    };
    let writable = target.filter(|it| it.kind() == ParameterKind::ReadWrite);
    let Some((first, second)) = find(alias).zip(writable.and_then(find)) else {
        let message =
            format!("`{}` can share only a `read_write` parameter's buffer", alias.name());
        return Err(Diagnostic::new(CompileErrorKind::Invalid, message));
    };
    if globals[first].ty != globals[second].ty {
        let message = "two parameters of different types cannot be one variable";
        return Err(Diagnostic::invalid(message, globals.get_span(first))
            .at(globals.get_span(second), "it would be the same as this"));
    }
    Ok((first, second))
}

/// Removes the first variable of each pair, and has its uses name the second.
fn merge(module: &mut Module, aliases: &[(Variable, Variable)]) {
    let globals = &mut module.global_variables;
    for &(alias, target) in aliases {
        if is_volatile(&globals[alias]) {
            let decorations = globals[alias].memory_decorations;
            globals[target].memory_decorations |= decorations;
        }
    }
    let mut declared = mem::take(globals);
    let mut renamed = Vec::with_capacity(declared.len());
    for (old, variable, span) in declared.drain() {
        let is_alias = aliases.iter().any(|&(alias, _)| alias == old);
        renamed.push(if is_alias { old } else { globals.append(variable, span) });
    }
    aliases.iter().for_each(|(alias, target)| renamed[alias.index()] = renamed[target.index()]);

    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    for function in helpers.chain(module.entry_points.iter_mut().map(|it| &mut it.function)) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::GlobalVariable(variable) = expression {
                *variable = renamed[variable.index()];
            }
        }
    }
}
