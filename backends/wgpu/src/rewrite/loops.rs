//! Making sure that every loop ends.
//!
//! A driver may take an endless loop to be unreachable, and drop the checks that lead to it. wgpu
//! can bound all of a module's loops or none, and a bound stops unrolling, so it is done here
//! instead, and only where it is needed.

use anygpu_compiler::build::{Builder, Value};
use naga::proc::{TypeResolution, any_statement};
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, Module, Scalar, Statement,
    VectorSize,
};

/// A variable with the iterations that a loop has left: 64 bits, as (high, low).
#[derive(Clone, Copy)]
pub(super) struct Bound(Value);

impl Bound {
    /// Goes before the loop.
    pub(super) fn start(new: &mut Builder<'_>) -> Self {
        let size = VectorSize::Bi;
        let ty = new.type_handle(&TypeResolution::Value(Scalar::U32.to_inner_vector(size)));
        let value = new.u32(u32::MAX);
        let all = new.emit(Expression::Splat { size, value });
        Self(new.variable(ty, all))
    }

    /// Goes first in the loop's body.
    pub(super) fn spend(self, new: &mut Builder<'_>) {
        let [high_pointer, low_pointer] = [0, 1].map(|index| new.member(self.0, index));
        let [high, low] = [high_pointer, low_pointer].map(|pointer| new.load(pointer));
        let (zero, one) = (new.u32(0), new.u32(1));
        let is_spent = new.binary(high, BinaryOperator::Equal, zero);
        new.when(is_spent, |new| new.push(Statement::Break));

        let wraps = new.binary(low, BinaryOperator::Equal, zero);
        let borrow = new.convert(wraps, Scalar::U32);
        for (pointer, value, less) in [(high_pointer, high, borrow), (low_pointer, low, one)] {
            let left = new.binary(value, BinaryOperator::Subtract, less);
            new.store(pointer, left);
        }
    }
}

/// Whether the loop is `for (; counter TEST limit; counter STEP= constant)`, with an integer
/// counter that nothing else writes, and that cannot get past the limit by wrapping round.
pub(super) fn provably_ends(
    module: &Module,
    function: &Function,
    body: &Block,
    continuing: &Block,
) -> bool {
    Counted::recognise(module, function, body, continuing).is_some_and(Counted::ends)
}

struct Counted {
    scalar: Scalar,
    test: BinaryOperator,
    /// `None` unless it is a constant.
    limit: Option<i64>,
    step: BinaryOperator,
    by: i64,
}

impl Counted {
    fn recognise(
        module: &Module,
        function: &Function,
        body: &Block,
        continuing: &Block,
    ) -> Option<Self> {
        let expressions = &function.expressions;
        let variable = |pointer: Handle<Expression>| match expressions[pointer] {
            Expression::LocalVariable(local) => Some(local),
            _ => None,
        };
        // `value` as `variable OP operand`, where `emits` read the variable afresh.
        let applied = |value: Handle<Expression>, emits: &[Statement]| {
            let Expression::Binary { op, left, right } = expressions[value] else { return None };
            let Expression::Load { pointer } = expressions[left] else { return None };
            let is_fresh = emits.iter().any(|statement| {
                matches!(statement, Statement::Emit(range) if range.clone().any(|it| it == left))
            });
            is_fresh.then_some((variable(pointer)?, op, constant(module, &expressions[right])))
        };

        let (emits, [Statement::If { condition, reject, .. }, ..]) = split_emits(body) else {
            return None;
        };
        let [Statement::Break] = reject[..] else { return None };
        let (counter, test, limit) = applied(*condition, emits)?;

        let (emits, [Statement::Store { pointer, value }]) = split_emits(continuing) else {
            return None;
        };
        let (stepped, step, by) = applied(*value, emits)?;

        let is_counter = |pointer: &Handle<Expression>| variable(*pointer) == Some(counter);
        let body_writes = any_statement(body, &mut |statement| match statement {
            Statement::Store { pointer, .. } => is_counter(pointer),
            Statement::Call { arguments, .. } => arguments.iter().any(is_counter),
            _ => false,
        });
        let scalar = module.types[function.local_variables[counter].ty].inner.scalar()?;
        (stepped == counter && is_counter(pointer) && !body_writes).then_some(Self {
            scalar,
            test,
            limit,
            step,
            by: by?,
        })
    }

    fn ends(self) -> bool {
        use BinaryOperator::{Add, Greater, GreaterEqual, Less, LessEqual, ShiftRight, Subtract};
        let (min, max) = match self.scalar {
            Scalar::U32 => (0, u32::MAX.into()),
            Scalar::I32 => (i32::MIN.into(), i32::MAX.into()),
            _ => return false,
        };
        let (highest, lowest) = (self.limit.unwrap_or(max), self.limit.unwrap_or(min));
        // The last value that can pass the test must have room for another step.
        self.by > 0
            && match (self.test, self.step) {
                (Less, Add) => highest - 1 + self.by <= max,
                (LessEqual, Add) => highest + self.by <= max,
                (Greater, Subtract) => lowest + 1 - self.by >= min,
                (GreaterEqual, Subtract) => lowest - self.by >= min,
                (Greater, ShiftRight) => lowest >= 0 && self.by < 32,
                _ => false,
            }
    }
}

/// The `Emit` statements that `block` starts with, and the rest.
fn split_emits(block: &[Statement]) -> (&[Statement], &[Statement]) {
    block.split_at(block.iter().take_while(|it| matches!(it, Statement::Emit(_))).count())
}

fn constant(module: &Module, expression: &Expression) -> Option<i64> {
    match *expression {
        Expression::Literal(Literal::U32(value)) => Some(value.into()),
        Expression::Literal(Literal::I32(value)) => Some(value.into()),
        Expression::Constant(named) => {
            constant(module, &module.global_expressions[module.constants[named].init])
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the first loop in `code` is proved to end.
    fn is_proved(code: &str) -> bool {
        let source =
            format!("fn touch(p: ptr<function, u32>) {{}} fn f(n: u32, m: i32) {{ {code} }}");
        let module = naga::front::wgsl::parse_str(&source).expect("the test's WGSL is valid");
        let (_, function) = module.functions.iter().next_back().expect("there are functions");
        let mut proved = None;
        any_statement(&function.body, &mut |statement| {
            if let Statement::Loop { body, continuing, .. } = statement {
                proved = Some(provably_ends(&module, function, body, continuing));
            }
            proved.is_some()
        });
        proved.expect("there is a loop")
    }

    #[test]
    fn counted_loops_need_no_bound() {
        for code in [
            "for (var i = 0u; i < n; i++) {}",
            "for (var i = 0u; i < n; i++) { if i == 3u { continue; } }",
            "for (var i = m; i > -m; i--) {}",
            "for (var i = m; i >= 0; i -= 3) {}",
            "for (var i = n; i <= 1000u; i += 16u) {}",
            "for (var i = n; i > 0u; i >>= 1u) {}",
        ] {
            assert!(is_proved(code), "{code}");
        }
    }

    #[test]
    fn a_loop_that_might_not_end_is_not_proved() {
        for code in [
            "loop {}",
            "for (var i = 0u; i <= n; i++) {}",
            "for (var i = 0u; i < n; i += 2u) {}",
            "for (var i = 0u; i < n; i += 0u) {}",
            "for (var i = 0u; i < 9u; i += n) {}",
            "for (var i = n; i >= 0u; i--) {}",
            "for (var i = 0; i < 9; i += -1) {}",
            "for (var i = m; i > -2; i >>= 1u) {}",
            "for (var i = 0.0; i < 1e9; i += 1.0) {}",
            "for (var i = 0u; i < n; i++) { if m > 0 { i--; } }",
            "for (var i = 0u; i < n; i++) { touch(&i); }",
            "var j = 0u; for (var i = 0u; i < n; j++) {}",
            "var j = 0u; for (var i = 0u; i < n; i = j + 1u) {}",
            "var i = 0u; let first = i; for (; i < n; i = first + 1u) {}",
            "var i = 0u; let first = i; for (; first < n; i++) {}",
        ] {
            assert!(!is_proved(code), "{code}");
        }
    }
}
