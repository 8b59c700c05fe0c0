//! Every built-in function, on every type that it takes, as a scalar and as a vector.
//!
//! The operands are ordinary. Other modules have the edge cases and the exact tolerances.

mod collective;
mod floats;
mod integers;

use anygpu::{Device, Feature, Grid, Kernel, Untyped};
use half::f16;

use crate::check::{Checked, during, needs};
pub(super) use collective::CASES as COLLECTIVE_CASES;

cases! { Case:
    of_i16 = |device| integers::check(device, I16),
    of_u16 = |device| integers::check(device, U16),
    of_i32 = |device| integers::check(device, I32),
    of_u32 = |device| integers::check(device, U32),
    of_i64 = |device| integers::check(device, I64),
    of_u64 = |device| integers::check(device, U64),
    of_f16 = |device| floats::check(device, F16),
    of_f32 = |device| floats::check(device, F32),
    of_f64 = |device| floats::check(device, F64),
    packing,
}

/// A scalar type of WGSL's.
#[derive(Clone, Copy)]
struct Type {
    name: &'static str,
    bytes: usize,
    feature: Option<Feature>,
}

const I32: Type = Type { name: "i32", bytes: 4, feature: None };
const U32: Type = Type { name: "u32", bytes: 4, feature: None };
const F32: Type = Type { name: "f32", bytes: 4, feature: None };
const I16: Type = Type { name: "i16", bytes: 2, feature: Some(Feature::I16) };
const U16: Type = Type { name: "u16", bytes: 2, feature: Some(Feature::I16) };
const I64: Type = Type { name: "i64", bytes: 8, feature: Some(Feature::I64) };
const U64: Type = Type { name: "u64", bytes: 8, feature: Some(Feature::I64) };
const F16: Type = Type { name: "f16", bytes: 2, feature: Some(Feature::F16) };
const F64: Type = Type { name: "f64", bytes: 8, feature: Some(Feature::F64) };

impl Type {
    fn is_float(self) -> bool {
        self.name.starts_with('f')
    }

    /// What a module needs first, and the name `T`.
    fn prelude(self) -> String {
        let directive = match self.feature {
            Some(Feature::F16) => "enable f16;",
            Some(Feature::F64) => "enable wgpu_f64;",
            Some(Feature::I16) => "enable wgpu_int16;",
            _ => "",
        };
        format!("{directive} alias T = {};", self.name)
    }

    /// The bits of `number`, which it holds exactly.
    fn bits(self, number: f64) -> u64 {
        match self.name {
            "f16" => f16::from_f64(number).to_bits().into(),
            "f32" => (number as f32).to_bits().into(),
            "f64" => number.to_bits(),
            _ => self.wrap(number as i128),
        }
    }

    fn number(self, bits: u64) -> f64 {
        match self.name {
            "f16" => f16::from_bits(bits as u16).into(),
            "f32" => f32::from_bits(bits as u32).into(),
            "f64" => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    fn width(self) -> u32 {
        8 * self.bytes as u32
    }

    fn wrap(self, integer: i128) -> u64 {
        integer as u64 & u64::MAX >> (64 - self.width())
    }

    fn integer(self, bits: u64) -> i128 {
        let is_negative = self.name.starts_with('i') && bits >> (self.width() - 1) == 1;
        i128::from(bits) - (i128::from(is_negative) << self.width())
    }

    /// Runs one workgroup of `kernel`, whose `output` has `len` of `element`. Numbers are bits.
    fn launch(
        self,
        device: &Device,
        kernel: &str,
        input: &[u64],
        (element, len): (&str, usize),
    ) -> Checked<Vec<u64>> {
        let input = input.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bytes));
        let input = device.upload(&input.collect::<Vec<u8>>())?;
        let mut output = device.zeros::<u8>(len * self.bytes)?;
        let kernel = Kernel::wgsl(&format!(
            "{}
             @group(0) @binding(0) var<storage, read> input: array<T>;
             @group(0) @binding(1) var<storage, read_write> output: array<{element}>;
             {kernel}",
            self.prelude()
        ))?;
        device.launch(&kernel, Grid::groups(1), (Untyped(&input), Untyped(&mut output)))?;
        let bits =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
        Ok(output.to_vec()?.chunks(self.bytes).map(bits).collect())
    }
}

/// The bits of `a`, `b` and `c`, each with three components.
type Operands = [[u64; 3]; 3];
const SAMPLES: usize = 64;

/// Evaluates each expression over `a`, `b` and `c`, of a type `V` that has `len` components of
/// `ty`. `I` is `i32` in the same shape, and `m` and `n` are `u32`s below 72.
///
/// `check` gets an expression's index, its operands, `[m, n]`, and each component of its result.
fn evaluate(
    device: &Device,
    (ty, len): (Type, usize),
    expressions: &[&str],
    mut operand: impl FnMut() -> u64,
    check: impl Fn(usize, Operands, [u32; 2], usize, u64) -> Checked,
) -> Checked {
    needs(device, ty.feature.as_slice())?;
    let shaped =
        |scalar: &str| if len == 1 { scalar.to_owned() } else { format!("vec{len}<{scalar}>") };
    let load = |first| {
        let components = (first..first + len).map(|at| format!("input[9u * i + {at}u],"));
        format!("V({})", components.collect::<String>())
    };
    let statements = expressions.iter().enumerate().map(|(row, expression)| {
        format!("store({}u + i, vec3<T>(V({expression})));\n", row * SAMPLES)
    });
    let kernel = format!(
        "alias V = {}; alias I = {};
         fn store(at: u32, v: vec3<T>) {{
             for (var k = 0u; k < 3u; k++) {{ output[3u * at + k] = v[k]; }}
         }}
         @compute @workgroup_size({SAMPLES}) fn main(@builtin(local_invocation_index) i: u32) {{
             let a = {}; let b = {}; let c = {};
             let m = i * 7u % 72u; let n = i * 29u % 72u;
             {}
         }}",
        shaped("T"),
        shaped("i32"),
        load(0),
        load(3),
        load(6),
        statements.collect::<String>(),
    );
    let samples = [(); SAMPLES].map(|()| [(); 3].map(|()| [(); 3].map(|()| operand())));
    let input = samples.as_flattened().as_flattened();
    let results = ty.launch(device, &kernel, input, ("T", 3 * SAMPLES * expressions.len()))?;
    results.chunks(3).enumerate().try_for_each(|(at, result)| {
        let (row, i) = (at / SAMPLES, at % SAMPLES);
        let counts = [7, 29].map(|step| i as u32 * step % 72);
        during(format_args!("`{}` on {}", expressions[row], shaped(ty.name)), || {
            (0..len).try_for_each(|k| check(row, samples[i], counts, k, result[k]))
        })
    })
}

fn packing(device: &Device) -> Checked {
    integers::check_packing(device)
}
