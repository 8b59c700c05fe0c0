//! The built-in values of `linear_indexing`, which naga lacks.
//!
//! An entry point that takes one takes the ids and counts instead, and each of its own parameters
//! becomes a `let` that is computed from those.

use std::collections::BTreeSet;

use crate::edits::bytes;
use crate::front::constants::{self, Folding};
use crate::front::helpers;
use crate::front::syntax::{Field, Function, ItemKind, Module};
use crate::front::types::Type;

const INVOCATION_INDEX: &str = "global_invocation_index";
const WORKGROUP_INDEX: &str = "workgroup_index";

pub(super) fn compute_linear_indices<'s>(module: &Module<'s>, folding: &mut Folding<'s>) {
    for item in &module.items {
        match &item.kind {
            ItemKind::Struct(_, fields) => {
                let linear = fields.iter().filter(|it| builtin(it).is_some_and(is_linear));
                let attributes = linear.flat_map(|field| &field.attributes);
                for attribute in attributes.filter(|it| it.name.text == "builtin") {
                    folding.edits.replace(attribute.span, " ".to_owned());
                }
            }
            ItemKind::Function(function) if item.attribute("compute").is_some() => {
                entry_point(module, function, folding);
            }
            _ => {}
        }
    }
}

/// Does nothing, and gives `None`, if `function` takes no linear index or has an invalid signature.
/// naga then reports that.
fn entry_point<'s>(
    module: &Module<'s>,
    function: &Function<'s>,
    folding: &mut Folding<'s>,
) -> Option<()> {
    let Folding { edits, types, workgroup_size, .. } = folding;
    let (mut asked, mut values) = (Vec::new(), Vec::new());
    for parameter in &function.parameters {
        let (constructor, fields) =
            match (types.named(&parameter.ty).ty?, &parameter.attributes[..]) {
                (Type::Struct(it), []) => (it.name.clone(), members(module, &it.name)?),
                (_, [_]) => (String::new(), std::slice::from_ref(parameter)),
                _ => return None,
            };
        let builtins: Vec<_> = fields.iter().map(builtin).collect::<Option<_>>()?;
        let arguments: Vec<_> = builtins.iter().map(|it| value(it, *workgroup_size)).collect();
        values.push(format!("{constructor}({})", arguments.join(", ")));
        asked.extend(builtins);
    }
    let mut taken: BTreeSet<_> = asked.iter().copied().collect();
    if taken.len() < asked.len() || function.result.is_some() {
        return None;
    }
    asked.into_iter().find(|it| is_linear(it))?;
    taken.retain(|it| !is_linear(it));
    taken.extend(["global_invocation_id", "workgroup_id", "num_workgroups"]);

    let declared = taken.into_iter().map(|builtin| {
        let is_vector = matches!(
            builtin,
            "global_invocation_id" | "local_invocation_id" | "workgroup_id" | "num_workgroups"
        );
        let ty = if is_vector { "vec3<u32>" } else { "u32" };
        format!("@builtin({builtin}) {}: {ty},", helpers::name(builtin))
    });
    let mut before = format!("{}) {{", declared.collect::<String>());
    let mut end = bytes(function.parameters.first()?.span).start;
    for (parameter, value) in function.parameters.iter().zip(values) {
        edits.splice(end..bytes(parameter.name.span).start, format!("{before} let "));
        (before, end) = (format!(" = {value};"), bytes(parameter.span).end);
    }
    edits.splice(end..bytes(function.brace).end, before);
    Some(())
}

fn is_linear(builtin: &str) -> bool {
    matches!(builtin, INVOCATION_INDEX | WORKGROUP_INDEX)
}

/// The built-in value that `field` takes, if it takes exactly one.
fn builtin<'s>(field: &Field<'s>) -> Option<&'s str> {
    let mut attributes = field.attributes.iter().filter(|it| it.name.text == "builtin");
    let ([name] | [name, ","]) = attributes.next()?.keywords[..] else { return None };
    attributes.next().is_none().then_some(name)
}

/// The members of the struct that is called `name` in the edited text.
fn members<'m, 's>(module: &'m Module<'s>, name: &str) -> Option<&'m [Field<'s>]> {
    let name = name.trim_end_matches(constants::SUFFIX);
    module.items.iter().find_map(|item| match &item.kind {
        ItemKind::Struct(declared, fields) if declared.text == name => Some(&fields[..]),
        _ => None,
    })
}

/// An expression for `builtin`, in a workgroup of this size. Both indices wrap at 2^32.
fn value(builtin: &str, [width, height, _]: [u32; 3]) -> String {
    let (id, width, height) = match builtin {
        INVOCATION_INDEX => ("global_invocation_id", width, height),
        WORKGROUP_INDEX => ("workgroup_id", 1, 1),
        _ => return helpers::name(builtin),
    };
    let (id, groups) = (helpers::name(id), helpers::name("num_workgroups"));
    format!("{id}.x + {groups}.x * {width}u * ({id}.y + {groups}.y * {height}u * {id}.z)")
}
