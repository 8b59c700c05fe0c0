//! Validates a whole module that needs a repair.
//!
//! The repairs copy only what an entry point reaches, and cannot copy code that uses a texture. So
//! naga's validator gets a copy of the module in which each form that it wrongly rejects has a
//! stand-in of the same type. That copy means something else, and is never run.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Expression, Function, GatherMode, GlobalVariable, Handle, Literal,
    MemoryDecorations, Module, Override, ResourceBinding, Scalar, Span, Statement, Type, TypeInner,
};

use super::lets::is_built_at_run_time;
use super::returns;
use crate::checked::READ_ONLY;
use crate::error::Diagnostic;
use crate::front::parse;
use crate::walk::{functions, functions_mut, lane_operand, visit_mut};

pub(crate) fn validate(source: &Module) -> Result<(), Diagnostic> {
    let mut module = source.clone();
    let mut copies = Vec::new();
    for original in functions(source) {
        let mut copy = original.clone();
        operands(&mut copy, original, source)?;
        // Entry points come last. They have no such parameters, and naga must say so.
        if copies.len() < source.functions.len() {
            pointer_parameters(&mut copy, &mut module);
        }
        lets(&mut copy, &mut module);
        returns::complete(&mut copy);
        copies.push(copy);
    }
    functions_mut(&mut module).zip(copies).for_each(|(slot, copy)| *slot = copy);
    // A uniform may have the layout of storage, but it must have a size.
    for (_, variable) in module.global_variables.iter_mut() {
        let is_sized = !module.types[variable.ty].inner.is_dynamically_sized(&module.types);
        if variable.space == AddressSpace::Uniform && is_sized {
            variable.space = READ_ONLY;
        }
    }
    parse::validate(&module).map(drop)
}

/// The type that `ty` points at and its space, if naga allows no such parameter.
fn shared_pointer(module: &Module, ty: Handle<Type>) -> Option<(Handle<Type>, AddressSpace)> {
    let TypeInner::Pointer { base, space } = module.types[ty].inner else { return None };
    (!matches!(space, AddressSpace::Function | AddressSpace::Private)).then_some((base, space))
}

/// Checks and removes the arguments that point into shared memory, and makes signed lanes unsigned.
fn operands(copy: &mut Function, original: &Function, source: &Module) -> Result<(), Diagnostic> {
    let context =
        ResolveContext::with_locals(source, &original.local_variables, &original.arguments);
    let mut typifier = Typifier::new();
    let mut type_of = |value| {
        typifier.grow(value, &original.expressions, &context).ok()?;
        Some(typifier.get(value, &source.types).clone())
    };
    let first_lane = copy.expressions.append(Expression::Literal(Literal::U32(0)), Span::UNDEFINED);
    let mut errors = Vec::new();
    visit_mut(&mut copy.body, &mut |statement, span| {
        let mut refuse = |message| errors.push(Diagnostic::invalid(message, span));
        if let Statement::SubgroupGather { mode, .. } = statement {
            let must_be_constant =
                matches!(mode, GatherMode::Broadcast(_) | GatherMode::QuadBroadcast(_));
            let Some(lane) = lane_operand(mode) else { return };
            let is_valid = match original.expressions[*lane] {
                Expression::Literal(Literal::I32(number)) => number >= 0,
                Expression::Literal(Literal::U32(_)) => true,
                _ => !must_be_constant && type_of(*lane) == Some(TypeInner::Scalar(Scalar::I32)),
            };
            if is_valid {
                *lane = first_lane;
            }
        } else if let Statement::Call { function, arguments, .. } = statement {
            let parameters = &source.functions[*function].arguments;
            if arguments.len() != parameters.len() {
                let (expected, found) = (parameters.len(), arguments.len());
                return refuse(format!("expected {expected} arguments, found {found}"));
            }
            let mut kept = Vec::new();
            for (&argument, parameter) in arguments.iter().zip(parameters) {
                let expected = &source.types[parameter.ty].inner;
                if shared_pointer(source, parameter.ty).is_none() {
                    kept.push(argument);
                } else if !type_of(argument)
                    .is_some_and(|it| it.non_struct_equivalent(expected, &source.types))
                {
                    let name = parameter.name.as_deref().unwrap_or_default();
                    refuse(format!("the argument for `{name}` is not a pointer of that type"));
                }
            }
            *arguments = kept;
        }
    });
    errors.into_iter().next().map_or(Ok(()), Err)
}

/// Replaces each parameter that points into shared memory by a new variable there.
fn pointer_parameters(function: &mut Function, module: &mut Module) {
    let mut replacements = Vec::new();
    for parameter in std::mem::take(&mut function.arguments) {
        let Some((ty, space)) = shared_pointer(module, parameter.ty) else {
            replacements.push(Expression::FunctionArgument(function.arguments.len() as u32));
            function.arguments.push(parameter);
            continue;
        };
        // An entry point may have only one immediate.
        let space = if space == AddressSpace::Immediate { READ_ONLY } else { space };
        let binding =
            ResourceBinding { group: u32::MAX, binding: module.global_variables.len() as u32 };
        let variable = GlobalVariable {
            name: parameter.name,
            space,
            binding: (space != AddressSpace::WorkGroup).then_some(binding),
            ty,
            init: None,
            memory_decorations: MemoryDecorations::empty(),
        };
        let span = module.types.get_span(parameter.ty);
        replacements
            .push(Expression::GlobalVariable(module.global_variables.append(variable, span)));
    }
    for (_, expression) in function.expressions.iter_mut() {
        if let Expression::FunctionArgument(position) = *expression {
            *expression = replacements[position as usize].clone();
        }
    }
}

/// Replaces the integers in `let`s, and in vectors that are only partly constant, by overrides, whose
/// values naga does not know.
fn lets(function: &mut Function, module: &mut Module) {
    let values = function.expressions.iter().map(|(value, _)| value);
    let built = values.filter(|&value| is_built_at_run_time(function, value));
    let mut pending: Vec<_> = function.named_expressions.keys().copied().chain(built).collect();
    let mut is_seen = vec![false; function.expressions.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_seen[value.index()], true) {
            continue;
        }
        let expression = &mut function.expressions[value];
        if let Expression::Compose { components, .. } = expression {
            pending.extend(&*components);
        } else if let Expression::Splat { value, .. } = *expression {
            pending.push(value);
        } else if let Expression::Literal(literal) = *expression {
            let scalar = literal.scalar();
            if matches!(scalar, Scalar::I32 | Scalar::U32) {
                let ty = Type { name: None, inner: TypeInner::Scalar(scalar) };
                let ty = module.types.insert(ty, Span::UNDEFINED);
                let unknown = Override { name: None, id: None, ty, init: None };
                *expression =
                    Expression::Override(module.overrides.append(unknown, Span::UNDEFINED));
            } else {
                // No other type is an index, and a one is a valid divisor.
                *expression = Expression::Literal(Literal::one(scalar).unwrap_or(literal));
            }
        }
    }
}
