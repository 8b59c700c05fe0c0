//! Operators, built-in functions and constructors that naga lacks.

use naga::{BinaryOperator, Scalar, Span, UnaryOperator};

use crate::edits::bytes;
use crate::front::constants::Folding;
use crate::front::helpers::Helpers;
use crate::front::long_arrays::{self, MAX_PIECE};
use crate::front::split;
use crate::front::syntax::{Expression, ExpressionKind, Name};
use crate::front::types::{Shape, Type};

/// The elected lane is the first active one, which is the only one whose exclusive sum is zero.
const ELECT: &str = "() -> bool { return subgroupExclusiveAdd(1u) == 0u; }";

/// Respells `expression`, and every expression inside it.
pub(super) fn respell<'s>(expression: &Expression<'s>, folding: &mut Folding<'s>) {
    if folding.types.of_constant(expression).is_some() {
        return;
    }
    let operands = expression.operands();
    match (&expression.kind, operands) {
        // naga reads `--` as one token, even in `a--b`.
        (
            ExpressionKind::Binary(BinaryOperator::Subtract, _)
            | ExpressionKind::Unary(UnaryOperator::Negate, _),
            [.., last],
        ) => folding.edits.insert(bytes(last.span).start, " "),
        (ExpressionKind::Call(name, _), _) if operands.len() > MAX_PIECE => {
            long_array(expression, name, folding);
        }
        (ExpressionKind::Call(name, _), _) if folding.types.is_predeclared(name) => {
            builtin(expression, name, folding);
        }
        _ => {}
    }
    operands.iter().for_each(|operand| respell(operand, folding));
}

/// Redirects a call to a helper, if naga lacks that overload.
fn builtin<'s>(call: &Expression<'s>, name: &Name<'s>, folding: &mut Folding<'s>) {
    let Folding { edits, helpers, types, .. } = folding;
    match (name.token.text, &name.arguments[..], call.operands()) {
        ("subgroupElect", [], _) => {
            let declaration = |name: &str| format!("@must_use fn {name}{ELECT}");
            edits
                .replace(name.token.span, helpers.declare("subgroupElect", call.span, declaration));
        }
        ("modf" | "frexp", [], _) => {
            if let Some(ty @ Type::Split(split, scalar, shape)) = types.of(call) {
                split::declare(helpers, &ty, call.span);
                edits.replace(name.token.span, split::function(split, scalar, shape));
            }
        }
        ("bitcast", [_], [operand]) => {
            if let Some((from, to)) = types.numeric(operand).zip(types.numeric(call))
                && let Some(helper) = wide_bitcast(helpers, from, to, call.span)
            {
                let callee = bytes(name.token.span).start..bytes(operand.span).start;
                edits.splice(callee, format!("{helper}("));
            }
        }
        _ => {}
    }
}

/// The helper for a `bitcast` between 64-bit scalars and narrower ones, if this is one. It goes by
/// way of 32-bit words, the low one first.
fn wide_bitcast(
    helpers: &mut Helpers,
    from: (Scalar, Shape),
    to: (Scalar, Shape),
    origin: Span,
) -> Option<String> {
    let size = |(scalar, shape): (Scalar, Shape)| {
        (!shape.is_matrix()).then(|| usize::from(scalar.width) * shape.len())
    };
    let (is_from_wide, is_to_wide) = (from.0.width == 8, to.0.width == 8);
    if is_from_wide == is_to_wide || size(from)? != size(to)? {
        return None;
    }
    let count = size(to)? / 8;
    let longs = Type::Numeric(Scalar::U64, Shape::with_len(count));
    let words = Type::Numeric(Scalar::U32, Shape::Vector(2 * count));
    let part = |index: usize| match (is_from_wide, count) {
        (true, 1) => "u32(bits), u32(bits >> 32u)".to_owned(),
        (true, _) => format!("u32(bits[{index}]), u32(bits[{index}] >> 32u)"),
        (false, _) => format!("u64(bits[{}]) | (u64(bits[{}]) << 32u)", 2 * index, 2 * index + 1),
    };
    let parts = (0..count).map(part).collect::<Vec<_>>().join(", ");
    let (read, made) = if is_from_wide { (longs, words) } else { (words, longs) };
    let (from, to) = (Type::Numeric(from.0, from.1), Type::Numeric(to.0, to.1));
    Some(helpers.declare(&format!("bitcast {from} to {to}"), origin, |name| {
        format!(
            "@must_use fn {name}(x: {from}) -> {to} {{
                 let bits = bitcast<{read}>(x);
                 return bitcast<{to}>({made}({parts}));
             }}"
        )
    }))
}

/// Cuts the constructor of a long array into pieces, which a helper joins.
fn long_array<'s>(call: &Expression<'s>, name: &Name<'s>, folding: &mut Folding<'s>) {
    let (elements, Folding { edits, helpers, types, .. }) = (call.operands(), folding);
    let Some(Type::Array(element, Some(len))) = types.of(call) else { return };
    if len as usize != elements.len() {
        return;
    }
    let join = long_arrays::join(helpers, &element, elements.len(), call.span);
    let (mut before, mut end) = (format!("{join}("), bytes(name.token.span).start);
    for piece in elements.chunks(MAX_PIECE) {
        let (first, last) = (&piece[0], &piece[piece.len() - 1]);
        let opening = format!("{before}array<{element}, {}>(", piece.len());
        edits.splice(end..bytes(first.span).start, opening);
        (before, end) = ("), ".to_owned(), bytes(last.span).end);
    }
    edits.insert(end, ")");
}
