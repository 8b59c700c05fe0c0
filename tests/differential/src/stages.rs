//! An expression gives the same from constants, from overrides, and from values read at run time.

use anygpu::{Device, Feature, Grid, Kernel};
use fastrand::Rng;

use crate::expressions::{Generator, Type};

const EXPRESSIONS: usize = 12;
const DEPTH: u32 = 3;
/// Two for each component.
const WORDS: usize = 8;

/// When a leaf gets its value.
#[derive(Clone, Copy, Debug)]
enum Stage {
    RunTime,
    Constant,
    Override,
    /// At run time in WGSL, though compilers can see its value.
    Let,
    /// Each leaf has one of the others.
    Mixed,
}

const STAGES: [Stage; 5] =
    [Stage::RunTime, Stage::Constant, Stage::Override, Stage::Let, Stage::Mixed];

/// Evaluates the expressions of `seed` on `device`, with their leaves at each stage.
pub fn same_at_every_stage(device: &Device, seed: u64) -> Result<(), String> {
    let features = device.info().features;
    let optional = [
        (Feature::F16, "f16"),
        (Feature::I64, "i64"),
        (Feature::I64, "u64"),
        (Feature::F64, "f64"),
    ];
    let offered = optional.into_iter().filter(|it| features.contains(it.0)).map(|it| it.1);
    let numbers: Vec<_> = ["i32", "u32", "f32"].into_iter().chain(offered).collect();
    let mut generator =
        Generator { random: Rng::with_seed(seed), numbers: &numbers, leaves: Vec::new() };
    let expressions = [(); EXPRESSIONS].map(|()| {
        let ty = generator.any_type();
        (ty, generator.expression(ty, DEPTH))
    });

    let mut first = None;
    for stage in STAGES {
        let source = source(&expressions, &generator.leaves, stage, &mut generator.random);
        let fail = |problem: String| format!("seed {seed}, {stage:?}: {problem}\n{source}");
        let words =
            run(device, &source, &generator.leaves).map_err(|error| fail(error.to_string()))?;
        let expected: &Vec<u32> = first.get_or_insert_with(|| words.clone());
        let mut results = words.chunks(WORDS).zip(expected.chunks(WORDS)).zip(&expressions);
        if let Some(((got, expected), (_, text))) =
            results.find(|((got, expected), _)| got != expected)
        {
            return Err(fail(format!("{text}\nis {got:x?}, and {expected:x?} at run time")));
        }
    }
    Ok(())
}

fn source(
    expressions: &[(Type, String)],
    leaves: &[(&str, i8)],
    stage: Stage,
    random: &mut Rng,
) -> String {
    let mut module = "enable f16, wgpu_f64;
        @group(0) @binding(0) var<storage> input: array<i32>;
        @group(0) @binding(1) var<storage, read_write> output: array<u32>;\n"
        .to_owned();
    let mut body = "let zero = input[0];\n".to_owned();
    for (at, (scalar, value)) in leaves.iter().enumerate() {
        match if let Stage::Mixed = stage { STAGES[random.usize(..4)] } else { stage } {
            Stage::Constant => module += &format!("const leaf{at} = {scalar}({value});\n"),
            Stage::Override => module += &format!("override leaf{at}: {scalar};\n"),
            Stage::Let => body += &format!("let leaf{at} = {scalar}({value});\n"),
            _ => body += &format!("let leaf{at} = {scalar}(input[{}]);\n", at + 1),
        }
    }
    for (row, (ty, text)) in expressions.iter().enumerate() {
        let keyword = if let Stage::Constant = stage { "const" } else { "let" };
        body += &format!("{keyword} result{row} = {text};\n");
        for k in 0..ty.len {
            let (index, at) = (
                if ty.len == 1 { String::new() } else { format!("[zero + {k}]") },
                row * WORDS + 2 * k,
            );
            body += &format!("output[{at}] = u32(i32(result{row}{index}));\n");
            if matches!(ty.scalar, "i64" | "u64") {
                body += &format!("output[{at} + 1] = u32(result{row}{index} >> 32u);\n");
            }
        }
    }
    format!("{module}@compute @workgroup_size(1) fn main() {{\n{body}}}")
}

fn run(device: &Device, source: &str, leaves: &[(&str, i8)]) -> anygpu::Result<Vec<u32>> {
    let named = leaves.iter().enumerate().map(|(at, leaf)| (format!("leaf{at}"), leaf.1));
    let overrides = named.filter(|(name, _)| source.contains(&format!("override {name}:")));
    let kernel =
        overrides.fold(Kernel::builder(source), |it, (name, value)| it.set(name, value)).build()?;
    let input: Vec<i32> = [0].into_iter().chain(leaves.iter().map(|leaf| leaf.1.into())).collect();
    let mut output = device.zeros::<u32>(EXPRESSIONS * WORDS)?;
    device.launch(&kernel, Grid::groups(1), (&device.upload(&input)?, &mut output))?;
    output.to_vec()
}
