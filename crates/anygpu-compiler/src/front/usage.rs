//! Which optional or unsupported parts of WGSL a module uses.

use naga::{
    AddressSpace, Barrier, Binding, Block, BuiltIn, Expression, Module, Scalar, ScalarKind, Span,
    Statement, TypeInner,
};

use super::walk::{blocks, functions};
use crate::error::Diagnostic;
use crate::{Feature, Features};

/// The features that `module` needs, or the first thing in it that no device can run.
pub(super) fn features(module: &Module) -> Result<Features, Diagnostic> {
    let mut found = Vec::new();
    if let Some((handle, _)) = module.overrides.iter().next() {
        return Err(Diagnostic::unsupported("this override", module.overrides.get_span(handle)));
    }
    for (handle, global) in module.global_variables.iter() {
        let span = module.global_variables.get_span(handle);
        of_type(&module.types[global.ty].inner, span, &mut found)?;
        if let AddressSpace::TaskPayload
        | AddressSpace::RayPayload
        | AddressSpace::IncomingRayPayload = global.space
        {
            return Err(Diagnostic::unsupported("a payload variable", span));
        }
    }
    for (handle, ty) in module.types.iter() {
        of_type(&ty.inner, module.types.get_span(handle), &mut found)?;
    }
    for (_, expression) in module.global_expressions.iter() {
        found.extend(of_expression(expression));
    }
    for function in functions(module) {
        found.extend(function.arguments.iter().filter_map(|input| of_binding(&input.binding)));
        found.extend(function.expressions.iter().filter_map(|(_, e)| of_expression(e)));
        of_block(&function.body, &mut found)?;
    }
    Ok(found.into_iter().collect())
}

fn of_type(ty: &TypeInner, span: Span, found: &mut Vec<Feature>) -> Result<(), Diagnostic> {
    let refuse = |what| Err(Diagnostic::unsupported(what, span));
    match ty {
        TypeInner::Image { .. } => return refuse("a texture"),
        TypeInner::Sampler { .. } => return refuse("a sampler"),
        TypeInner::BindingArray { .. } => return refuse("a binding array"),
        TypeInner::CooperativeMatrix { .. } => return refuse("a cooperative matrix"),
        TypeInner::AccelerationStructure { .. }
        | TypeInner::RayQuery { .. }
        | TypeInner::HitObject => return refuse("ray tracing"),
        TypeInner::Atomic(Scalar::F32) => found.push(Feature::F32Atomics),
        TypeInner::Atomic(Scalar { width: 8, .. }) => {
            found.extend([Feature::I64, Feature::I64Atomics]);
        }
        TypeInner::Struct { members, .. } => {
            found.extend(members.iter().filter_map(|member| of_binding(&member.binding)));
        }
        _ => {}
    }
    if matches!(ty.scalar(), Some(Scalar::I16 | Scalar::U16)) {
        return refuse("a 16-bit integer");
    }
    found.extend(ty.scalar().and_then(of_scalar));
    Ok(())
}

fn of_scalar(scalar: Scalar) -> Option<Feature> {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 2) => Some(Feature::F16),
        (ScalarKind::Float, 8) => Some(Feature::F64),
        (ScalarKind::Sint | ScalarKind::Uint, 8) => Some(Feature::I64),
        _ => None,
    }
}

/// A scalar type can appear in an expression without an entry in the module's types.
fn of_expression(expression: &Expression) -> Option<Feature> {
    match expression {
        Expression::Literal(literal) => of_scalar(literal.scalar()),
        Expression::As { target, .. } => of_scalar(*target),
        _ => None,
    }
}

fn of_binding(binding: &Option<Binding>) -> Option<Feature> {
    use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
    let built_in = binding.as_ref()?.to_built_in()?;
    matches!(built_in, NumSubgroups | SubgroupId | SubgroupInvocationId | SubgroupSize)
        .then_some(Feature::Subgroups)
}

fn of_block(block: &Block, found: &mut Vec<Feature>) -> Result<(), Diagnostic> {
    for (statement, &span) in block.span_iter() {
        match statement {
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. } => found.push(Feature::Subgroups),
            Statement::ControlBarrier(barrier) if barrier.contains(Barrier::SUB_GROUP) => {
                found.push(Feature::Subgroups);
            }
            Statement::DebugPrintf { .. } => return Err(Diagnostic::unsupported("printing", span)),
            Statement::CooperativeStore { .. } => {
                return Err(Diagnostic::unsupported("a cooperative matrix", span));
            }
            _ => {}
        }
        blocks(statement).into_iter().try_for_each(|inner| of_block(inner, found))?;
    }
    Ok(())
}
