//! Ways to walk naga's module that naga does not offer.

use naga::{Block, Expression, Function, Handle, Module, Statement};

/// Every function of `module`, callees before their callers.
pub(crate) fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let helpers = module.functions.iter().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter().map(|entry| &entry.function))
}

/// The blocks directly inside `statement`.
pub(crate) fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(body) => vec![body],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    }
}

/// The operands of an operator, a conversion or a built-in function.
pub(crate) fn arithmetic_operands(expression: &Expression) -> Option<Vec<Handle<Expression>>> {
    Some(match *expression {
        Expression::Unary { expr, .. }
        | Expression::As { expr, .. }
        | Expression::Bitcast { expr, .. }
        | Expression::Relational { argument: expr, .. } => vec![expr],
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, arg3, .. } => {
            [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect()
        }
        _ => return None,
    })
}

/// The expressions that `expression` is computed from.
pub(crate) fn operands(expression: &Expression) -> Vec<Handle<Expression>> {
    match *expression {
        Expression::Compose { ref components, .. } => components.clone(),
        Expression::Access { base, index } => vec![base, index],
        Expression::AccessIndex { base: only, .. }
        | Expression::Splat { value: only, .. }
        | Expression::Swizzle { vector: only, .. }
        | Expression::Load { pointer: only }
        | Expression::ArrayLength(only) => vec![only],
        _ => arithmetic_operands(expression).unwrap_or_default(),
    }
}

/// Whether `statement` holds a `continue` of the loop around it.
pub(crate) fn continues(statement: &Statement) -> bool {
    match statement {
        Statement::Continue => true,
        Statement::Loop { .. } => false,
        _ => blocks(statement).into_iter().flatten().any(continues),
    }
}

/// The variable or argument that `pointer` points into.
pub(crate) fn root(function: &Function, mut pointer: Handle<Expression>) -> Handle<Expression> {
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
        function.expressions[pointer]
    {
        pointer = base;
    }
    pointer
}
