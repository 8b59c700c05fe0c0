//! Variants of a kernel, whose parameters share a buffer or have less alignment.

use anygpu_compiler::Passing::{self, Aligned, AsDeclared, SameAs};
use anygpu_compiler::{CompileError, Program, Target, Variant, on_large_stack};

use crate::{check, kernel};

const INPUT: &str = "@group(0) @binding(1) var<storage> input: array<u32>;";

fn variant(declarations: &str, body: &str, passing: &[Passing]) -> Result<Program, CompileError> {
    let declared = check(&kernel(declarations, body))?;
    declared.with_variant(Variant { passing: passing.to_vec(), ..Variant::default() })
}

#[test]
fn an_alias_leaves_the_parameters_and_the_module() {
    let declarations = format!("{INPUT} @group(0) @binding(2) var<uniform> scale: vec4u;");
    let passing = [Aligned(1), SameAs(0), Aligned(4)];
    let program = variant(&declarations, "out[t] = input[t] * scale.x;", &passing).unwrap();
    let parameters: Vec<_> =
        program.parameters().iter().map(|it| (it.name(), it.alignment())).collect();
    assert_eq!(parameters, [("out", 1), ("scale", 4)]);
    assert_eq!(program.module().0.global_variables.len(), 2);
}

#[test]
fn a_write_is_seen_through_the_other_name() {
    let helper = "fn first(all: ptr<storage, array<u32>>) -> u32 { return all[0]; }";
    let body = "let old = first(&input); out[0] = old + 1; out[1] = first(&input);";
    let loads = |passing: &[Passing]| {
        let program = variant(&format!("{INPUT} {helper}"), body, passing).unwrap();
        let lower = || program.lower(Target::Simd { converts_halves: true }).unwrap().to_string();
        on_large_stack(lower).unwrap().matches("load").count()
    };
    assert_eq!((loads(&[]), loads(&[AsDeclared, SameAs(0)])), (1, 2));
}

#[test]
fn an_input_that_is_written_cannot_decide_a_barrier() {
    let body = "if input[0] > 0 { workgroupBarrier(); } out[t] = 0;";
    let error = variant(INPUT, body, &[AsDeclared, SameAs(0)]).unwrap_err().to_string();
    assert!(error.contains("uniform"), "{error}");
}

#[test]
fn only_a_writable_parameter_of_the_same_type_can_be_shared() {
    let refusal = |input: &str, passing: &[Passing]| {
        variant(input, "out[t] = u32(input[t]);", passing).unwrap_err().to_string()
    };
    let floats = INPUT.replace("u32", "f32");
    assert!(refusal(&floats, &[AsDeclared, SameAs(0)]).contains("different types"));
    for passing in [[SameAs(1), AsDeclared], [SameAs(0), AsDeclared], [AsDeclared, SameAs(2)]] {
        assert!(refusal(INPUT, &passing).contains("`read_write`"), "{passing:?}");
    }
    assert!(refusal(INPUT, &[AsDeclared]).contains("2 parameters"));
}
