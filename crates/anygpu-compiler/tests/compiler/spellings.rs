//! Respelling and repair accept only what is valid, and errors still show the user's own text.

use anygpu_compiler::CompileErrorKind::{self, DivergentBarrier, Invalid, Limit, Unsupported};
use anygpu_compiler::{Options, Program};

use crate::{check, kernel};

/// Checks that the error is of `kind`, and that it quotes and points at the line with `culprit`.
#[track_caller]
fn refuses(source: &str, kind: CompileErrorKind, culprit: &str) {
    let error = check(source).map(drop).expect_err("it was accepted");
    let (text, before) = (error.to_string(), &source[..source.rfind(culprit).expect(culprit)]);
    let (line, column) =
        (before.matches('\n').count() + 1, before.rsplit('\n').next().map_or(0, str::len) + 1);
    assert_eq!(error.kind(), kind, "{text}");
    assert!(text.starts_with(&format!("wgsl:{line}:{column}:")), "{text}");
    assert!(text.contains(culprit), "{text}");
}

#[test]
fn errors_keep_their_place_beside_respelled_text() {
    refuses(&format!("enable subgroups, nonsense; {}", kernel("", "")), Invalid, "nonsense");
    let body = "let r = frexp(f16(t)); if subgroupElect() { out[r.exp] = missing; }";
    let source = format!("enable f16, subgroups; {}", kernel("", body));
    refuses(&source, Invalid, "missing");
    assert!(check(&source).unwrap_err().to_string().contains("frexp(f16(t))"));
}

#[test]
fn source_that_stops_short_does_not_run_into_the_helpers() {
    let source = kernel("", "_ = subgroupElect(); if t == 0u {");
    let error = check(&source).unwrap_err();
    assert_eq!(error.line(), Some(5), "{error}");
}

#[test]
fn a_size_that_alignment_makes_too_small_is_the_error() {
    let structs = "struct Inner { @align(64) a: u32 } struct Middle { a: u32, inner: Inner }
                   struct Outer { @size(100) middle: Middle }";
    let error = check(&kernel(structs, "var outer: Outer;")).unwrap_err().to_string();
    assert!(error.contains("at least 128"), "{error}");
}

#[test]
fn malformed_directives_and_attributes_are_still_errors() {
    for directive in ["enable subgroups f16;", "enable subgroups,,;", "enable ,subgroups;"] {
        assert!(check(&format!("{directive} {}", kernel("", ""))).is_err(), "{directive}");
    }
    assert!(check(&kernel("enable subgroups;", "")).is_err());
    assert!(check(&kernel("", "@diagnostic(loud, subgroup_uniformity) {}")).is_err());
}

#[test]
fn a_module_keeps_its_own_versions_of_builtins() {
    let own = "fn subgroupElect() -> u32 { return 1u; } fn frexp(x: f16) -> u32 { return 2u; }";
    let source = format!("enable f16; {}", kernel(own, "out[t] = subgroupElect() + frexp(1h);"));
    check(&source).unwrap();
    let hiding = "fn subgroupExclusiveAdd(x: u32) -> u32 { return x; }";
    check(&kernel(hiding, "_ = subgroupElect(); _ = subgroupExclusiveAdd(t);")).unwrap();
}

#[test]
fn errors_keep_their_place_beside_constants() {
    let body = "out[1 + 1] = vec4(vec2u(), 7u, 9u).y + missing + (3 * 4);";
    refuses(&kernel("", body), Invalid, "missing");
    refuses(
        &kernel("", "if t == 2 * 2 { let a = 1 + 1; workgroupBarrier(); }"),
        DivergentBarrier,
        "workgroupBarrier",
    );
}

#[test]
fn a_constant_that_has_no_value_is_refused_where_it_fails() {
    for (constant, culprit) in [
        ("2 + 1 / 0", "1 / 0"),
        ("(1 << 62) * 2", "(1 << 62) * 2"),
        ("3u + (1u << 32u)", "(1u << 32u)"),
        ("1.0 + sqrt(-1.0)", "sqrt"),
        ("f32(1e39)", "f32(1e39)"),
        ("u32(-1)", "u32(-1)"),
        ("array(1, 2)[2]", "array(1, 2)"),
        ("clamp(1, 3, 2)", "clamp"),
        ("1u + 1.5f", "1u + 1.5f"),
        ("vec3(vec2u(), vec2u())", "vec3(vec2u"),
        ("select(vec2u(), vec3u(), true)", "select"),
        ("dot(1, 2)", "dot"),
        ("vec2u().z", "vec2u().z"),
        ("1h", "1h"),
        ("1 + count", "count"),
    ] {
        let source = kernel(&format!("override count = 1; const c = {constant};"), "");
        let error = check(&source).map(drop).expect_err(constant);
        assert_eq!((error.kind(), error.line()), (Invalid, Some(2)), "{error}");
        if culprit != "count" {
            refuses(&source, Invalid, culprit);
        }
    }
}

#[test]
fn an_error_gives_a_name_as_it_is_declared() {
    let error = check(&kernel("", "let i64 = 1u; let i64 = 2u;")).unwrap_err().to_string();
    assert!(error.contains("`i64`") && !error.contains("i64_"), "{error}");
}

#[test]
fn no_attribute_is_ignored() {
    for (declaration, culprit) in [
        ("@id(1) const c = 1;", "id("),
        ("@group(0) @binding(9) override o = 1;", "group(0) @binding(9)"),
        ("@volatile var<workgroup> w: u32;", "volatile"),
        ("@coherent fn f() {}", "coherent"),
        ("@must_use var<private> p: u32;", "must_use"),
        ("@workgroup_size(2) fn f() {}", "workgroup_size(2)"),
        ("@align(16) struct S { a: u32 }", "align"),
        ("struct In { @align(64) a: u32 } struct Out { @align(16) a: array<In, 2> }", "align(16)"),
    ] {
        refuses(&kernel(declaration, ""), Invalid, culprit);
    }
    let half = "enable f16; @volatile @group(1) @binding(0) var<storage, read_write> h: vec2h;";
    refuses(&format!("{half} {}", kernel("", "")), Unsupported, "var<storage, read_write> h");
}

#[test]
fn an_atomic_needs_writable_storage() {
    let declaration = "struct S { a: atomic<u32> } @group(1) @binding(0) var<storage> s: array<S>;";
    refuses(&kernel(declaration, ""), Invalid, "var<storage> s");
}

#[test]
fn a_pointer_argument_must_have_its_parameter_s_type() {
    let reader = "fn fetch(p: ptr<storage, u32>) -> u32 { return *p; } var<workgroup> w: u32;";
    for argument in ["&out[t]", "&w", "t", ""] {
        let outcome = check(&kernel(reader, &format!("out[0] = fetch({argument});")));
        assert_eq!(outcome.map(drop).map_err(|error| error.kind()), Err(Invalid), "{argument}");
    }
}

#[test]
fn a_repaired_module_is_still_checked() {
    let wait = "fn wait(p: ptr<storage, u32, read_write>) { if *p == 0u { workgroupBarrier(); } }";
    refuses(&kernel(wait, "wait(&out[0]);"), DivergentBarrier, "workgroupBarrier");
    for declaration in [
        "fn f(x: u32) -> u32 { loop { if x > 0u { break; } return 1u; } }",
        "fn f(x: u32) -> u32 { loop { continuing { break if x > 0u; } } }",
        "fn f(x: u32) -> u32 { if x > 0u { return 1u; } }",
        "fn f(x: u32) -> u32 { const zero = 0u; return x / zero; }",
        "fn f(x: u32) -> u32 { return subgroupBroadcast(x, i32(x)); }",
        "@group(0) @binding(1) var<uniform> u: array<u32>; fn f(x: u32) -> u32 { return u[x]; }",
    ] {
        let outcome = check(&kernel(declaration, "out[t] = f(t);"));
        assert_eq!(outcome.map(drop).map_err(|error| error.kind()), Err(Invalid), "{declaration}");
    }
}

#[test]
fn variants_of_a_function_cannot_multiply_without_bound() {
    const COUNT: usize = 12;
    let names: Vec<_> = (0..COUNT).map(|index| format!("p{index}")).collect();
    let parameters: String = names.iter().map(|it| format!("{it}: ptr<workgroup, u32>,")).collect();
    let rotated = [&names[1..], &names[..1]].concat().join(",");
    let swapped = [&names[1..2], &names[..1], &names[2..]].concat().join(",");
    let mut functions = format!("var<workgroup> w: array<u32, {COUNT}>; fn f0({parameters}) {{}}");
    for level in 0..60 {
        let calls = format!("f{level}({rotated}); f{level}({swapped});");
        functions += &format!("fn f{}({parameters}) {{ {calls} }}", level + 1);
    }
    let arguments: String = (0..COUNT).map(|index| format!("&w[{index}],")).collect();
    let error = check(&kernel(&functions, &format!("f60({arguments});"))).unwrap_err();
    assert_eq!(error.kind(), Limit, "{error}");
}

#[test]
fn code_that_the_entry_point_does_not_reach_is_validated_beside_a_repair() {
    let repaired = "@group(1) @binding(0) var<uniform> tight: array<u32, 4>;
        @group(1) @binding(1) var image: texture_2d<u32>;
        fn fetch(p: ptr<storage, u32>) -> u32 {
            let zero = 0u;
            loop { return subgroupShuffle(*p / zero, 1) + textureLoad(image, vec2(0), 0).x; }
        }";
    check(&kernel(repaired, "")).unwrap();
    for (unreached, culprit) in [
        ("fn f(p: ptr<storage, u32>) { *p = 1u; }", "*p = 1u"),
        ("fn f(x: u32) -> u32 { return x / 0u; }", "x / 0u"),
        ("fn f(x: u32) { let n = 1u; if n + x {} }", "n + x"),
        ("fn f() { _ = fetch(&out[0]); }", "fetch(&out"),
        ("fn f(x: i32) { _ = subgroupBroadcast(x, x + 1); }", "x + 1"),
    ] {
        let source = kernel(&format!("{repaired}\n{unreached}"), "");
        let error = check(&source).map(drop).expect_err(unreached);
        assert_eq!((error.kind(), error.line()), (Invalid, Some(8)), "{error}");
        assert!(error.to_string().contains(culprit), "{error}");
    }
}

#[test]
fn errors_keep_their_place_in_swizzle_assignments() {
    for body in [
        "v.xy = vec2(missing);",
        "v.zyx[missing]++;",
        "for (v.xy = vec2(0); v.x < missing; v.yx += vec2(1)) {}",
        "for (; v.x < 4; v.yx += vec2(missing)) { out[t] = 1u; }",
        "for (; v.x < 4; v.yx += vec2(1)) { out[t] = missing; }",
        "for (; v.x < 4; v.yx += vec2(1)) {}missing = 1;",
    ] {
        refuses(&kernel("", &format!("var v: vec3i; {body}")), Invalid, "missing");
    }
}

#[test]
fn a_swizzle_must_name_distinct_components_of_a_variable() {
    for body in [
        "v.xx = vec2(1);",
        "v.xw = vec2(1);",
        "v.xy.z = 1;",
        "v.xg = vec2(1);",
        "v.xy = vec3(1);",
        "v.xy = vec2(t);",
        "v.xy++;",
        "let w = v; w.xy = vec2(1);",
    ] {
        let error = check(&kernel("", &format!("var v: vec3i; {body}"))).map(drop).expect_err(body);
        assert_eq!((error.kind(), error.line()), (Invalid, Some(4)), "{error}");
        assert!(!error.to_string().contains("supplied"), "{error}");
    }
}

#[test]
fn a_vector_that_is_partly_constant_is_not_a_constant() {
    let body = "let d = vec2(t, 0u); let n = 1u; out[t] = (d / d + d % vec2(n, 0u) + (d << vec2(t, 40u))).y;";
    check(&kernel("", body)).unwrap();
    assert!(check(&kernel("", "out[t] = (vec2(t) / vec2(1u, 0u)).x;")).is_err());
}

#[test]
fn a_linear_index_is_one_u32() {
    for parameters in [
        "@builtin(workgroup_index) a: i32",
        "@builtin(workgroup_index) a: u32, @builtin(workgroup_index) b: u32",
        "@builtin(workgroup_index) a: u32, b: u32",
        "@builtin(workgroup_index) a: u32, @builtin(workgroup_id) b: u32",
    ] {
        let source = format!("@compute @workgroup_size(1) fn main({parameters}) {{}}");
        assert_eq!(check(&source).map(drop).map_err(|it| it.kind()), Err(Invalid), "{parameters}");
    }
    let guarded = |builtin| {
        format!(
            "@compute @workgroup_size(2) fn main(@builtin({builtin}) i: u32) {{
                 if i == 0u {{ workgroupBarrier(); }}
             }}"
        )
    };
    check(&guarded("workgroup_index")).unwrap();
    refuses(&guarded("global_invocation_index"), DivergentBarrier, "workgroupBarrier");
}

#[test]
fn only_an_operand_that_is_never_evaluated_may_have_an_error() {
    refuses(&kernel("", "_ = true && 1 / 0 > t;"), Invalid, "1 / 0");
    refuses(&kernel("", "_ = (false && t > 0u) || 1 / 0 > t;"), Invalid, "1 / 0");
    refuses(&kernel("", "_ = false && missing > t;"), Invalid, "missing");
}

#[test]
fn an_override_needs_no_value_where_the_entry_point_does_not_go() {
    let declarations = "override n: u32; var<workgroup> w: array<vec2f, n>;
        var<private> parts = modf(f32(1u / n));
        @compute @workgroup_size(u32(frexp(f32(n)).exp)) fn other() { w[0].yx = vec2(parts.whole); }";
    let options = Options { entry_point: Some("main".into()), ..Options::default() };
    Program::new(&kernel(declarations, ""), options).unwrap();
}

#[test]
fn every_use_of_a_long_array_shares_one_constant() {
    let table = format!("const TABLE = array({});", "7u,".repeat(20_000));
    let program = check(&kernel(&table, "out[t] = TABLE[t] + TABLE[t + 1u];")).unwrap();
    assert_eq!(program.module().0.constants.len(), 1);
}

#[test]
fn a_long_constructor_may_have_run_time_elements() {
    let long = |ty: &str, last: &str| {
        kernel("", &format!("out[t] = {ty}({}\n{last},)[t];", "t,".repeat(2047)))
    };
    check(&long("array", "1")).unwrap();
    check(&long("array<u32, 2048>", "t + 1u")).unwrap();
    refuses(&long("array<u32, 2048>", "missing"), Invalid, "missing");
    assert!(check(&long("array<u32, 2049>", "t")).is_err());
}
