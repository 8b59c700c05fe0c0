//! Barriers are accepted and refused as WGSL's uniformity analysis says.

use anygpu_compiler::CompileErrorKind;
use insta::assert_snapshot;

use crate::{check, kernel};

const DECLARATIONS: &str = "@group(0) @binding(1) var<uniform> n: u32; \
    @group(0) @binding(2) var<storage> input: array<u32>; \
    var<workgroup> common_word: u32; var<workgroup> words: array<u32, 4>; \
    var<workgroup> counter: atomic<u32>; var<private> own: u32; \
    fn wait() { workgroupBarrier(); } \
    fn wait_if(x: u32) { if x > 0u { workgroupBarrier(); } } \
    fn wait_if_pointee(p: ptr<function, u32>) { if *p > 0u { storageBarrier(); } } \
    fn second(a: u32, b: u32) -> u32 { return b; } \
    fn sign_of(x: u32) -> u32 { if x > 0u { return 1u; } return 0u; } \
    fn assign_first(p: ptr<function, u32>, unused: ptr<function, u32>, x: u32) { *p = x; } \
    fn assign(p: ptr<function, u32>, x: u32) { *p = x; }";

fn outcome(body: &str) -> Result<(), CompileErrorKind> {
    check(&kernel(DECLARATIONS, body)).map(drop).map_err(|error| error.kind())
}

#[test]
fn uniform_barriers_are_accepted() {
    for body in [
        "if n > 0u { wait(); }",
        "if group.x > input[n] { return; } wait();",
        "if arrayLength(&out) > 1u { wait(); }",
        "if t > 0u { out[t] = 1u; } wait();",
        "for (var i = t; i < n; i += 64u) { if i == 3u { break; } } wait();",
        "for (var i = 0u; i < n; i++) { if t < i { out[t] = i; } wait(); }",
        "switch t { case 0u { break; } default { out[0] = 1u; } } wait();",
        "var x = t; x = n; wait_if(x);",
        "wait_if(second(t, n));",
        "let ignored = sign_of(t); wait();",
        "var x = t; assign(&x, n); wait_if_pointee(&x);",
        "wait_if(workgroupUniformLoad(&common_word));",
        "loop { wait(); continuing { break if n > 0u; } }",
        "var x = n; if n > 1u { x = t; return; } wait_if(x);",
    ] {
        assert_eq!(outcome(body), Ok(()), "{body}");
    }
}

#[test]
fn divergent_barriers_are_refused() {
    for body in [
        "if t > 0u { workgroupBarrier(); }",
        "if t > 0u { return; } wait();",
        "if input[t] > 0u { wait(); }",
        "wait_if(out[0]);",
        "wait_if(common_word);",
        "wait_if(own);",
        "wait_if(atomicAdd(&counter, 1u));",
        "wait_if(second(n, t));",
        "wait_if(sign_of(t));",
        "switch t { case 0u { wait(); } default {} }",
        "for (var i = t; i < n; i++) { wait(); }",
        "loop { wait(); if t > 0u { break; } }",
        "loop { wait(); continuing { break if t > 0u; } }",
        "for (var i = 0u; i < n; i++) { if t > i { continue; } wait(); }",
        "for (var i = 0u; i < n; i++) { if t > i { return; } } wait();",
        "var x = 0u; if t > 0u { x = 1u; } wait_if(x);",
        "var x = 0u; for (var i = 0u; i < n; i++) { wait_if(x); x = t; }",
        "var x = 0u; while x < t { x++; } wait_if(x);",
        "var x = vec2(t); x.y = 0u; wait_if(x.y);",
        "var x: array<u32, 2>; x[t] = 1u; wait_if(x[0]);",
        "var x = n; assign(&x, t); wait_if_pointee(&x);",
        "var x = n; assign_first(&x, &x, t); wait_if(x);",
        "var x = n; if t > 0u { assign(&x, n); } wait_if(x);",
        "let loaded = t > 0u && workgroupUniformLoad(&common_word) > 0u;",
        "let loaded = workgroupUniformLoad(&words[t]);",
    ] {
        assert_eq!(outcome(body), Err(CompileErrorKind::DivergentBarrier), "{body}");
    }
}

#[test]
fn the_error_shows_the_barrier_and_the_cause() {
    let source = kernel("", "if out[0] > 0u { return; }\nworkgroupBarrier();");
    assert_snapshot!(check(&source).unwrap_err());
    assert_snapshot!(check(&kernel("", "if t > 0u { workgroupBarrier(); }")).unwrap_err());
}
