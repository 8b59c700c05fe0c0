//! naga gives `frexp` of `f16` a 16-bit exponent, where WGSL has an `i32`.
//!
//! Such calls are redirected to helpers that go through `f32`, which is exact. Only naga knows an
//! argument's type, and a module that uses the exponent does not parse. So each call is first
//! redirected to a function that takes nothing useful, and naga's complaint names the type.

use std::ops::Range;

use naga::Span;
use naga::front::wgsl::parse_str;
use rustc_hash::FxHashMap;

use super::text::Text;
use crate::CompileErrorKind;
use crate::error::Diagnostic;
use crate::limits::FREXP_CALLS_WITH_F16;

const SHAPES: [&str; 4] = ["f16", "vec2<f16>", "vec3<f16>", "vec4<f16>"];
const BUILTINS: [&str; 6] = ["f16", "f32", "i32", "vec2", "vec3", "vec4"];

pub(super) fn respell_for_f16(text: &mut Text<'_>) -> Result<(), Diagnostic> {
    let calls = text.calls_of_builtin("frexp");
    let Some(first) = calls.first().cloned().filter(|_| text.words.contains(&"f16")) else {
        return Ok(());
    };
    if let Some(call) = calls.get(FREXP_CALLS_WITH_F16) {
        let message =
            format!("with `f16`, the limit is {FREXP_CALLS_WITH_F16} calls of `frexp` in a module");
        return Err(Diagnostic::new(CompileErrorKind::Limit, message)
            .at(Span::from(call.clone()), "")
            .note("call it from one function of your own"));
    }
    let stem = unused_stem(text);
    let stem = stem.ok_or_else(|| Diagnostic::unsupported("`frexp`", first.clone().into()))?;
    let mut probes = FxHashMap::default();
    for (index, call) in calls.into_iter().enumerate() {
        let name = format!("{stem}{index:02}");
        let probe = format!("struct {name}_ {{ x: i32 }} fn {name}(x: {name}_) {{}}");
        text.append_helper(&probe, &BUILTINS, call.clone())?;
        text.overwrite(call.clone(), &name);
        probes.insert(format!("{name}_"), call);
    }

    let mut has_helper = [false; SHAPES.len()];
    while let Some((call, ty)) = next_argument_type(text, &mut probes) {
        let Some(shape) = SHAPES.iter().position(|shape| *shape == ty) else {
            text.overwrite(call, "frexp");
            continue;
        };
        let name = format!("{stem}h{shape}");
        text.overwrite(call.clone(), &name);
        if !std::mem::replace(&mut has_helper[shape], true) {
            text.append_helper(&helper(&name, &ty), &[], call)?;
        }
    }
    // Any that remain lie beyond an error of the user's own.
    probes.into_values().for_each(|call| text.overwrite(call, "frexp"));
    Ok(())
}

/// Three bytes that start no word of the source. With two more, they are as long as `frexp`.
fn unused_stem(text: &Text<'_>) -> Option<String> {
    let mut stems = ('A'..='Z').map(|letter| format!("_x{letter}"));
    stems.find(|stem| !text.words.iter().any(|word| word.starts_with(stem)))
}

/// Takes the call that naga reaches first, and gives its argument's type. `probes` has each call
/// under the type that it now expects.
fn next_argument_type(
    text: &Text<'_>,
    probes: &mut FxHashMap<String, Range<usize>>,
) -> Option<(Range<usize>, String)> {
    if probes.is_empty() {
        return None;
    }
    let error = parse_str(text.with_helpers()).err()?;
    let quoted = || error.message().split('`').skip(1).step_by(2);
    let call = quoted().find_map(|ty| probes.remove(ty))?;
    Some((call, quoted().last()?.to_owned()))
}

fn helper(name: &str, half: &str) -> String {
    let [float, integer] = ["f32", "i32"].map(|scalar| half.replace("f16", scalar));
    format!(
        "struct {name}_frexp_result {{ fract: {half}, exp: {integer} }}
         @must_use fn {name}(x: {half}) -> {name}_frexp_result {{
             let wide = frexp({float}(x));
             return {name}_frexp_result({half}(wide.fract), wide.exp);
         }}"
    )
}
