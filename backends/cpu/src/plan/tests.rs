//! Which loops poll for an abort.

use anygpu_compiler::ir::Inst;
use anygpu_compiler::{Options, Program, Target};

use super::Poll::{self, EachIteration, OnEntry};
use super::{Plan, Variant, can_pack};
use crate::isa::Isa;

/// The polls of `loops`, outermost first. Each `@` in it stands for a small body.
fn polls(loops: &str) -> Vec<Poll> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
         @group(0) @binding(1) var<storage> rows: array<u32>;
         @group(0) @binding(2) var<uniform> n: u32;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {{
             var x = rows[t] + n; {} out[t] = x;
         }}",
        loops.replace('@', "x = x * x + u32(i);")
    );
    let program = Program::new(&source, Options::default()).unwrap();
    let function = program.lower(Target::Simd { converts_halves: true }).unwrap();
    let plan = Plan::new(&function, Variant::usual(Isa::Avx2, can_pack(&function)));
    let mut found = Vec::new();
    function.body.walk(&mut |inst| {
        if let Inst::Construct(construct) = inst {
            found.extend(plan.polls.of(construct.label));
        }
    });
    found
}

#[test]
fn a_short_loop_does_not_poll() {
    for loops in [
        "for (var i = 0; i < 1000; i++) { @ }",
        "for (var i = t; i < 4096; i += 64) { @ }",
        "for (var i = 1000; i > -1000; i -= 3) { @ }",
        "var i = 0u; while x != 1 && i < 200 { @ i++; }",
    ] {
        assert_eq!(polls(loops), [], "{loops}");
    }
}

#[test]
fn a_small_loop_that_ends_polls_only_before_it_starts() {
    for (loops, count) in [
        ("for (var i = 0u; i < n; i++) { @ }", 1),
        ("for (var i = i32(t); i < i32(x); i++) { @ }", 1),
        ("for (var i = n; i > 0; i--) { @ }", 1),
        ("for (var i = 0u; i < n; i++) { if x == 7 { continue; } out[i] = x; @ }", 1),
        ("var i = 0u; while i < n && f32(x) * f32(x) + f32(i) * f32(i) <= 4 { @ i++; }", 1),
        ("var i = 0u; loop { @ continuing { i++; break if i >= n; } }", 1),
        ("for (var j = 0u; j < n; j++) { for (var i = 0u; i < n; i++) { @ } }", 2),
        // These run in strips, and the loop that does the rest is short.
        ("for (var i = 0u; i < n; i++) { x += rows[t * n + i]; }", 1),
        ("for (var i = 0; i < i32(n); i++) { x += rows[i32(t * n) + i]; }", 1),
    ] {
        assert_eq!(polls(loops), vec![OnEntry; count], "{loops}");
    }
}

#[test]
fn any_other_loop_polls_in_each_iteration() {
    for loops in [
        "var i = 0; while x != 1 { @ }",
        "for (var i = 0u; i <= n; i++) { @ }",
        "for (var i = 0u; i < n; i += 2) { @ }",
        "for (var i = 0u; i < n; i += t) { @ }",
        "for (var i = t; i < 0xffffffff; i += 2) { @ }",
        "for (var i = n; i > 0; i -= 2) { @ }",
        "for (var i = 0u; i < n; i++) { @ i -= x & 1; }",
        "for (var i = 0u; i < n || x > 0; i++) { @ }",
        "for (var i = 0u; ; i++) { if x == 7 { continue; } if i >= n { break; } @ out[i] = x; }",
        "for (var i = 0lu; i < u64(n) << 30; i++) { @ }",
        "for (var i = 0; i < 1000000000; i++) { @ }",
        "for (var i = 0u; i < n; i++) { @ out[t] = x; storageBarrier(); }",
    ] {
        assert_eq!(polls(loops), [EachIteration], "{loops}");
    }
}
