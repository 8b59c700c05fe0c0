//! A `let` is computed at run time in WGSL, so `let n = 0u; x / n` is valid and gives `x`. naga
//! sees through the name, and refuses it as it would a constant.

use naga::{BinaryOperator, Expression, Function, Handle};

use crate::front::walk::{arithmetic_operands, operands};

/// Which of a function's expressions naga can evaluate.
pub(super) struct Early<'a> {
    function: &'a Function,
    is_early: Vec<bool>,
}

impl<'a> Early<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        let mut is_early = Vec::with_capacity(function.expressions.len());
        for (_, expression) in function.expressions.iter() {
            let operands = operands(expression);
            is_early.push(match expression {
                Expression::Literal(_) | Expression::ZeroValue(_) | Expression::Constant(_) => true,
                _ => !operands.is_empty() && operands.iter().all(|it| is_early[it.index()]),
            });
        }
        Self { function, is_early }
    }

    /// Whether `operand` is a `let` whose value naga must not see while it checks `user`.
    pub(super) fn must_hide(&self, operand: Handle<Expression>, user: Handle<Expression>) -> bool {
        use BinaryOperator::{Divide, Modulo, ShiftLeft, ShiftRight};
        let is_checked = match self.function.expressions[user] {
            Expression::Access { index: checked, .. }
            | Expression::Binary {
                op: Divide | Modulo | ShiftLeft | ShiftRight,
                right: checked,
                ..
            } if checked == operand => true,
            Expression::Splat { .. } | Expression::Compose { .. } => self.is_early[user.index()],
            ref other => self.is_early[user.index()] && arithmetic_operands(other).is_some(),
        };
        is_checked
            && self.is_early[operand.index()]
            && self.function.named_expressions.contains_key(&operand)
    }
}
