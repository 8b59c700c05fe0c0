//! Array constructors with more elements than naga's parser takes.
//!
//! Such an array is written as several shorter ones, and a helper joins them. Where they are all
//! constants, the joining is done once, in naga's module.

use std::fmt::Write;

use naga::{Block, Constant, Expression, Function, Handle, Module, Span, Statement};
use rustc_hash::FxHashMap;

use super::helpers::{self, Helpers};
use super::types::Type;
use crate::walk::visit_mut;

/// The most elements that naga takes in one constructor.
pub(super) const MAX_PIECE: usize = 2047;
const STEM: &str = "join_";

/// Declares the function that makes an array of `len` elements from its pieces, and returns its name.
pub(super) fn join(helpers: &mut Helpers, element: &Type, len: usize, origin: Span) -> String {
    let ty = format!("array<{element}, {len}>");
    helpers.declare(&format!("{STEM}{ty}"), origin, |name| {
        let (whole, i) = (helpers::name("whole"), helpers::name("i"));
        let (mut parameters, mut loops) = (String::new(), String::new());
        for first in (0..len).step_by(MAX_PIECE) {
            let (piece, len) = (helpers::name(&format!("from{first}")), MAX_PIECE.min(len - first));
            let _ = write!(parameters, "{piece}: array<{element}, {len}>,");
            let _ = write!(
                loops,
                "for (var {i} = 0u; {i} < {len}u; {i}++) {{ {whole}[{first}u + {i}] = {piece}[{i}]; }}"
            );
        }
        format!(
            "@must_use fn {name}({parameters}) -> {ty} {{ var {whole}: {ty}; {loops} return {whole}; }}"
        )
    })
}

/// Replaces each call that joins constants by one constant, which all equal calls share.
pub(super) fn join_constants(module: &mut Module) {
    let Module { functions, entry_points, constants, global_expressions, .. } = module;
    let joiners = functions.iter().filter_map(|(handle, function)| {
        function.name.as_ref()?.strip_prefix(STEM)?.strip_suffix(helpers::SUFFIX)?;
        Some((handle, function.result.as_ref()?.ty))
    });
    let joiners: FxHashMap<_, _> = joiners.collect();
    if joiners.is_empty() {
        return;
    }
    let mut joined = FxHashMap::<Vec<Handle<Constant>>, Handle<Constant>>::default();
    let mut join = |pieces: Vec<Handle<Constant>>, ty, span| {
        if let Some(&whole) = joined.get(&pieces) {
            return Some(whole);
        }
        let mut components = Vec::new();
        for &piece in &pieces {
            let Expression::Compose { components: more, .. } =
                &global_expressions[constants[piece].init]
            else {
                return None;
            };
            components.extend(more);
        }
        let init = global_expressions.append(Expression::Compose { ty, components }, span);
        let whole = constants.append(Constant { name: None, ty, init }, span);
        joined.insert(pieces, whole);
        Some(whole)
    };
    let entry_points = entry_points.iter_mut().map(|entry| &mut entry.function);
    for function in functions.iter_mut().map(|(_, it)| it).chain(entry_points) {
        let Function { body, expressions, .. } = function;
        visit_mut(body, &mut |statement, span| {
            let constant = |&argument: &Handle<Expression>| match expressions[argument] {
                Expression::Constant(piece) => Some(piece),
                _ => None,
            };
            if let Statement::Call { function, ref arguments, result: Some(result) } = *statement
                && let Some(&ty) = joiners.get(&function)
                && let Some(pieces) = arguments.iter().map(constant).collect()
                && let Some(whole) = join(pieces, ty, span)
            {
                expressions[result] = Expression::Constant(whole);
                *statement = Statement::Block(Block::new());
            }
        });
    }
}
