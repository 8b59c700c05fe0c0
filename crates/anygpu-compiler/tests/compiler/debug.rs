//! `debugPrintf` and `assert`: what is refused, and what a kernel gains from them.

use anygpu_compiler::{CompileErrorKind, Options, Program};

use crate::{check, kernel};

const DIRECTIVES: &str = "import anygpu::debug::assert; enable f16, wgpu_debug_printf;";

fn source(declarations: &str, body: &str) -> String {
    [DIRECTIVES, &kernel(declarations, body)].concat()
}

#[test]
fn a_format_must_fit_its_arguments() {
    let calls = [
        r#"debugPrintf("%u %u", t);"#,
        r#"debugPrintf("100%%", t);"#,
        r#"debugPrintf("%d", t);"#,
        r#"debugPrintf("%f", t);"#,
        r#"debugPrintf("%u", 1.5);"#,
        r#"debugPrintf("%u", -1);"#,
        r#"debugPrintf("%lu", t);"#,
        r#"debugPrintf("%u", u64(t));"#,
        r#"debugPrintf("%u", group);"#,
        r#"debugPrintf("%v2u", group);"#,
        r#"debugPrintf("%v5u", group);"#,
        r#"debugPrintf("%f", mat2x2f());"#,
        r#"debugPrintf("%u", &out[0]);"#,
        r#"debugPrintf("%s", t);"#,
        r#"debugPrintf("50%");"#,
        r#"debugPrintf("%256u", t);"#,
        r#"debugPrintf("\q");"#,
        "debugPrintf(t);",
        "assert(1.5);",
        "assert();",
    ];
    let refusals = calls.map(|call| {
        let error = check(&source("", call)).expect_err(call);
        assert_eq!((error.kind(), error.line()), (CompileErrorKind::Invalid, Some(4)), "{error}");
        error.to_string()
    });
    insta::assert_snapshot!(refusals.join("\n\n"));
}

#[test]
fn printing_needs_its_extension_and_a_function_that_nothing_calls_is_checked_too() {
    let error = check(&kernel("", r#"debugPrintf("hello");"#)).unwrap_err();
    assert!(error.to_string().contains("wgpu_debug_printf"), "{error}");
    let error = check(&source(r#"fn unused() { debugPrintf("%u"); }"#, "")).unwrap_err();
    assert_eq!(error.line(), Some(2), "{error}");
}

#[test]
fn an_entry_point_that_reaches_neither_is_as_if_they_were_not_there() {
    let other = r#"@compute @workgroup_size(1) fn other() { debugPrintf("!"); assert(false); }"#;
    let options = Options { entry_point: Some("main".into()), ..Options::default() };
    let with = Program::new(&source(other, "out[t] = t;"), options).unwrap();
    let without = check(&kernel("", "out[t] = t;")).unwrap();
    assert!(with.debug_log().is_none());
    assert_eq!(with.parameters().len(), 1);
    let [with, without] = [with, without].map(|it| {
        let (module, _) = it.module();
        let main = &module.entry_points[0].function;
        (module.global_variables.len(), module.functions.len(), main.expressions.len())
    });
    assert_eq!(with, without);
}

#[test]
fn the_log_is_the_last_resource_and_is_small_unless_the_kernel_prints() {
    let size = |call| {
        let body = format!("out[t] = n; {call}");
        let program = check(&source("var<immediate> n: u32;", &body)).unwrap();
        let bindings: Vec<_> = program.parameters().iter().map(|it| it.binding()).collect();
        assert_eq!(bindings, [Some((0, 0)), Some((0, 1)), None]);
        assert!(program.declared_parameters().map(|it| it.name()).eq(["out", "n"]));
        program.debug_log().unwrap().size()
    };
    assert_eq!(size("assert(t < n);"), 28);
    assert_eq!(size(r#"debugPrintf("%u", t);"#), 28 + (256 << 10));
}

#[test]
fn neither_makes_a_later_barrier_divergent() {
    let body = r#"assert(t < 9); if t == 0 { debugPrintf("%u", t); } workgroupBarrier();"#;
    check(&source("", body)).unwrap();
}
