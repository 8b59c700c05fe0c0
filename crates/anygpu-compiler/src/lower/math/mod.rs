//! WGSL's library, written once from the IR's few primitives.
//!
//! On a GPU those include the hardware's approximations, wherever WGSL's tolerances allow them.

pub(super) mod bits;
pub(super) mod exponential;
pub(super) mod half;
pub(super) mod linear;
pub(super) mod packing;
pub(super) mod remainder;
pub(super) mod roots;
pub(super) mod short;
pub(super) mod trigonometric;

use crate::ir::Number;

/// Applies `function` to matching components of `operands`. A scalar matches every component.
pub(super) fn componentwise<'m>(
    operands: &[Vec<Number<'m>>],
    function: impl Fn(&[Number<'m>]) -> Option<Number<'m>>,
) -> Option<Vec<Number<'m>>> {
    let len = operands.iter().map(Vec::len).max()?;
    let component = |index: usize| {
        let picked = operands.iter().map(|operand| operand.get(index).or(operand.first()).copied());
        function(&picked.collect::<Option<Vec<_>>>()?)
    };
    (0..len).map(component).collect()
}

/// The polynomial in `x` with these coefficients, lowest power first.
fn polynomial<'m>(x: Number<'m>, coefficients: &[f32]) -> Number<'m> {
    let highest_first = coefficients.iter().rev().map(|&coefficient| x.constant(coefficient));
    highest_first.reduce(|sum, next| sum.mul_add(x, next)).unwrap_or(x.constant(0.0))
}
