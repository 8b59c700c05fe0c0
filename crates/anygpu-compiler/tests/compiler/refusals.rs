//! What is refused, and what the error says.

use anygpu_compiler::{CompileErrorKind, Feature, Options, OverrideValue, Program};
use insta::assert_snapshot;

use crate::{check, kernel};

#[track_caller]
fn refusal(source: &str, options: Options, kind: CompileErrorKind) -> String {
    let outcome = Program::new(source, options).map(drop);
    assert_eq!(outcome.as_ref().map_err(|error| error.kind()), Err(kind), "{outcome:?}");
    outcome.err().map(|error| error.to_string()).unwrap_or_default()
}

fn with_override(name: &str, value: impl Into<OverrideValue>) -> Options {
    Options { overrides: [(name.to_owned(), value.into())].into(), ..Options::default() }
}

#[test]
fn a_syntax_error_shows_its_line_after_a_byte_order_mark_and_crlf() {
    let source = format!("\u{feff}{}", kernel("", "let größe = t +;").replace('\n', "\r\n"));
    let options = Options { label: Some("a.wgsl".into()), ..Options::default() };
    assert_snapshot!(refusal(&source, options, CompileErrorKind::Invalid));
    assert_eq!(check(&source).unwrap_err().line(), Some(4));
}

#[test]
fn a_type_error_shows_its_line() {
    let source = kernel("", "out[t] = t + 1.5f;");
    assert_snapshot!(refusal(&source, Options::default(), CompileErrorKind::Invalid));
}

#[test]
fn a_texture_is_named_only_where_the_entry_point_uses_it() {
    let texture = "@group(0) @binding(1) var image: texture_2d<u32>;";
    check(&kernel(texture, "")).unwrap();
    let source = kernel(texture, "out[t] = textureLoad(image, vec2(t), 0).x;");
    assert_snapshot!(refusal(&source, Options::default(), CompileErrorKind::Unsupported));
}

#[test]
fn a_feature_is_reported() {
    let source = format!("enable f16; {}", kernel("", "out[t] = u32(f16(t));"));
    assert!(check(&source).unwrap().features().iter().eq([Feature::F16]));
    let source = format!("enable wgpu_int16; {}", kernel("", "out[t] = u32(i16(t));"));
    assert!(check(&source).unwrap().features().iter().eq([Feature::I16]));
}

#[test]
fn an_error_beside_doubles_names_the_function_as_it_is_written() {
    for (name, operands) in
        [("exp", "t"), ("pow", "t, t"), ("atan2", "f64(t), f32(t)"), ("sin", "x, x")]
    {
        let body = format!("let x = f64(t); out[t] = u32({name}({operands}));");
        let error = check(&format!("enable wgpu_f64; {}", kernel("", &body))).unwrap_err();
        let error = error.to_string();
        assert!(error.contains(&format!("`{name}`")), "{error}");
        assert!(!error.contains("inverseSqrt") && !error.contains("step"), "{error}");
    }
}

#[test]
fn a_float_atomic_in_a_workgroup_needs_no_feature_and_has_only_its_own_operations() {
    let source = |body| kernel("var<workgroup> sum: atomic<f32>;", body);
    let program = check(&source("out[t] = u32(atomicAdd(&sum, 1.0));")).unwrap();
    assert_eq!(program.features().iter().count(), 0);
    for body in ["atomicMax(&sum, 1.0);", "atomicAdd(&sum, t);"] {
        assert_eq!(check(&source(body)).unwrap_err().kind(), CompileErrorKind::Invalid, "{body}");
    }
}

#[test]
fn several_entry_points_need_a_name() {
    let source = kernel("@compute @workgroup_size(1) fn other() {}", "");
    assert_snapshot!(refusal(&source, Options::default(), CompileErrorKind::EntryPoint));
}

#[test]
fn overrides_must_be_known_set_and_in_range() {
    let source = kernel("override n: u32; var<workgroup> a: array<u32, n>;", "out[t] = a[t];");
    let options = [
        Options::default(),
        with_override("m", 1.0),
        with_override("n", 1.5),
        with_override("n", 0.0),
    ];
    let texts = options.map(|options| refusal(&source, options, CompileErrorKind::Override));
    assert_snapshot!(texts.join("\n"));
}

#[test]
fn an_override_refuses_what_its_type_cannot_hold() {
    for (ty, value, says) in [
        ("u64", "18446744073709551616", "0 to 18446744073709551615, not 18446744073709551616"),
        ("u64", "-1", "of type `u64` takes an integer from 0"),
        ("i64", "-9223372036854775809", "from -9223372036854775808 to 9223372036854775807"),
        ("i32", "2147483648", "from -2147483648 to 2147483647"),
        ("u32", "NaN", "not NaN"),
        ("bool", "2", "takes `true` or `false`, not 2"),
        ("f16", "65520", "a finite number"),
        ("f32", "1e300", "not 1e300"),
    ] {
        let source = format!("enable f16; {}", kernel(&format!("override n: {ty};"), "_ = n;"));
        let options = with_override("n", value.parse::<OverrideValue>().unwrap());
        let text = refusal(&source, options, CompileErrorKind::Override);
        assert!(text.contains(says), "{text}");
    }
}

#[test]
fn override_values_are_equal_by_their_bits() {
    assert_eq!(with_override("n", f64::NAN), with_override("n", f64::NAN));
    assert_eq!(with_override("n", 3_u8), with_override("n", 3_usize));
    assert_ne!(with_override("n", 0.0), with_override("n", -0.0));
    assert_ne!(with_override("n", u64::MAX), with_override("n", u64::MAX - 1));
    assert_eq!("-0".parse(), Ok(OverrideValue::Float(-0.0)));
}

#[test]
fn an_error_that_an_override_causes_is_of_that_kind() {
    for body in ["out[t] = 1u / n;", "out[t] = t / n;", "var a: array<u32, 2>; out[t] = a[2u - n];"]
    {
        let source = kernel("override n = 1u;", body);
        check(&source).unwrap();
        refusal(&source, with_override("n", 0.0), CompileErrorKind::Override);
    }
    let sized = "override n = 1u; @compute @workgroup_size(n) fn main() {}";
    refusal(sized, with_override("n", 0.0), CompileErrorKind::Override);
}

#[test]
fn a_continue_may_not_skip_what_the_continuing_block_uses() {
    let body = "loop { if t == out[0] { continue; } let step = out[1]; continuing { out[2] = step; break if step > 0u; } }";
    assert_snapshot!(refusal(&kernel("", body), Options::default(), CompileErrorKind::Invalid));
}

#[test]
fn a_continue_may_not_skip_a_subgroup_operation_either() {
    for (skipped, user) in
        [("subgroupAdd(t)", "out[2] = x;"), ("out[1]", "out[2] = subgroupAdd(x);")]
    {
        let body = format!(
            "loop {{ if t == out[0] {{ continue; }} let x = {skipped}; continuing {{ {user} break if t > 0u; }} }}"
        );
        let text = refusal(&kernel("", &body), Options::default(), CompileErrorKind::Invalid);
        assert!(text.contains("a `continue` skips"), "{text}");
    }
}

#[test]
fn a_long_line_is_clipped_around_each_label() {
    let filler = format!("/* \u{1b}{} */", "é".repeat(5000));
    let source = kernel("", &format!("{filler} if t == 0u {{ workgroupBarrier(); }} {filler}"));
    let source = source.replace('\n', &filler);
    let text = refusal(&source, Options::default(), CompileErrorKind::DivergentBarrier);
    let column = |of| source.split(of).next().unwrap().chars().count() + 1;
    assert!(text.starts_with(&format!("wgsl:1:{}: ", column("workgroupBarrier"))), "{text}");
    assert!(text.contains(&format!("wgsl:1:{}\n", column("t: u32"))), "{text}");
    assert!(text.contains("if t == 0u { workgroupBarrier(); }"), "{text}");
    assert!(text.len() < 1200 && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn parameters_are_what_is_statically_used_in_binding_order() {
    let source = kernel(
        "@group(1) @binding(0) var<uniform> late: u32; var<immediate> last: u32;
         @group(0) @binding(5) var<uniform> unused: u32;
         @group(0) @binding(2) var<storage> touched: array<u32>; override on = false;",
        "_ = &touched; if on { out[0] = last + late; }",
    );
    let program = check(&source).unwrap();
    let names: Vec<_> = program.parameters().iter().map(|parameter| parameter.name()).collect();
    assert_eq!(names, ["out", "touched", "late", "last"]);
}

#[test]
fn a_call_may_not_write_through_an_alias() {
    let helpers = "var<private> g: u32; \
        fn copy(to: ptr<function, u32>, source: ptr<function, u32>) { *to = *source; } \
        fn relay(a: ptr<function, u32>, b: ptr<function, u32>) { copy(a, b); } \
        fn sum(a: ptr<function, u32>, b: ptr<function, u32>) -> u32 { return *a + *b; } \
        fn add_g(p: ptr<private, u32>) { *p += g; }";
    check(&kernel(helpers, "var x = t; var y = t; relay(&x, &y); out[0] = sum(&x, &x);")).unwrap();
    for body in ["var x = t; copy(&x, &x);", "var x = t; relay(&x, &x);", "add_g(&g);"] {
        let text = refusal(&kernel(helpers, body), Options::default(), CompileErrorKind::Invalid);
        assert!(text.contains("another name"), "{text}");
    }
}
