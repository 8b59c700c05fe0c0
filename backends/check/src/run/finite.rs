//! Finds the operation that makes a NaN or an infinity, as opposed to one that passes it on.

use anygpu_compiler::eval::{Number, Value};
use anygpu_compiler::is_from_f64_library;
use anygpu_hal::Result;
use naga::{BinaryOperator, Expression, Function, Handle, MathFunction, Span};

use super::machine::{Frame, Machine};
use crate::grid::Invocation;
use crate::plan::Slot;

/// Which scalars of its operands each scalar of a result comes from.
#[derive(Clone, Copy)]
enum Reach {
    /// Those at the same position.
    Component,
    /// Any of them, as in `dot`.
    Whole,
}

impl Machine<'_> {
    /// Checks the value that `expression` has just been given.
    pub(super) fn check_finite(
        &self,
        frame: Frame<'_>,
        (expression, slot): (&Expression, &Slot),
        (invocation, span): (Invocation, Span),
    ) -> Result<()> {
        let value = |it: Handle<Expression>| self.registers.value(frame.slot(it), invocation);
        let (operands, reach) = match *expression {
            Expression::As { expr, .. } => ([Some(expr), None, None], Reach::Component),
            Expression::Binary { op, left, right } => {
                let is_scalar = |it| value(it).bits.len() == 1;
                let is_product = op == BinaryOperator::Multiply
                    && [left, right].into_iter().any(|it| value(it).columns.is_some())
                    && !is_scalar(left)
                    && !is_scalar(right);
                let reach = if is_product { Reach::Whole } else { Reach::Component };
                ([Some(left), Some(right), None], reach)
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => match reach(fun) {
                Some(reach) => ([Some(arg), arg1, arg2], reach),
                None => return Ok(()),
            },
            // The rest only move bits, or change a sign.
            _ => return Ok(()),
        };
        let operands = operands.into_iter().flatten().map(value);
        let mut results = self.registers.value(slot, invocation).numbers().enumerate();
        results.try_for_each(|(index, result)| match reach {
            Reach::Component => self.check_number(
                result,
                operands.clone().map(|it| it.at(index)),
                (invocation, span),
            ),
            Reach::Whole => self.check_number(
                result,
                operands.clone().flat_map(Value::numbers),
                (invocation, span),
            ),
        })
    }

    /// Checks the result of a call, if the kernel wrote it as a built-in function of an `f64`. What
    /// that makes on the way is no concern of the kernel's.
    pub(super) fn check_call(
        &self,
        (frame, callee): (Frame<'_>, &Function),
        (arguments, result): (&[Handle<Expression>], &Slot),
        span: Span,
        active: &[Invocation],
    ) -> Result<()> {
        if !is_from_f64_library(callee) || is_from_f64_library(frame.function) {
            return Ok(());
        }
        active.iter().try_for_each(|&invocation| {
            let number = |slot| self.registers.value(slot, invocation).at(0);
            let operands = arguments.iter().map(|&it| number(frame.slot(it)));
            self.check_number(number(result), operands, (invocation, span))
        })
    }

    /// Fails if `result` is a NaN and no operand is, or is infinite and every operand is finite.
    pub(super) fn check_number(
        &self,
        result: Number,
        operands: impl Iterator<Item = Number> + Clone,
        site: (Invocation, Span),
    ) -> Result<()> {
        if !self.memory.finds_non_finite() || !result.is_float() || result.float().is_finite() {
            return Ok(());
        }
        let mut floats = operands.clone().filter(|it| it.is_float()).map(Number::float);
        if floats.any(|it| it.is_nan() || (it.is_infinite() && result.float().is_infinite())) {
            return Ok(());
        }
        Err(self.memory.non_finite(result, &operands.collect::<Vec<_>>(), site))
    }
}

/// `None` for a function that only reads bits as floats, or takes a float apart.
fn reach(function: MathFunction) -> Option<Reach> {
    use MathFunction as F;
    match function {
        F::Unpack2x16float | F::Frexp | F::Modf => None,
        F::Dot
        | F::Outer
        | F::Cross
        | F::Distance
        | F::Length
        | F::Normalize
        | F::FaceForward
        | F::Reflect
        | F::Refract
        | F::Inverse
        | F::Transpose
        | F::Determinant => Some(Reach::Whole),
        _ => Some(Reach::Component),
    }
}
