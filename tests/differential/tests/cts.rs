//! The expressions of the WebGPU conformance suite, from constants and from overrides.
//!
//! Each result must lie where the suite asks that of a run-time value to. `ANYGPU_CTS` names a
//! folder whose `cases` has an `index.json`, and a file of JSON lines for each expression.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use anygpu::{Device, Grid, Kernel};
use serde::Deserialize;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// What WGSL makes an error before a kernel runs, though it has a result afterwards.
const EARLY_ERRORS: [&str; 6] =
    ["division by zero", "a shift by", "overflows", "the field ends", "the low end", "the edges"];

#[derive(Deserialize)]
struct Index {
    files: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// In terms of `a`, `b`, `c` and `d`.
    expr: String,
    out: String,
}

#[derive(Deserialize)]
struct Case {
    #[serde(rename = "in")]
    operands: Vec<Operand>,
    out: Expected,
}

#[derive(Deserialize)]
struct Operand {
    #[serde(rename = "type")]
    ty: String,
    bits: Vec<u32>,
}

#[derive(Deserialize)]
struct Expected {
    /// Alternatives, each with the bounds of every component.
    accept: Vec<Vec<[serde_json::Value; 2]>>,
}

impl Expected {
    /// A bound that is a string is infinite. Such a case may overflow, which a constant must not.
    fn is_bounded(&self) -> bool {
        let mut bounds = self.accept.iter().flatten().flatten().peekable();
        bounds.peek().is_some() && bounds.all(serde_json::Value::is_number)
    }

    fn allows(&self, result: &[f64]) -> bool {
        let within = |(&x, [low, high]): (_, &[serde_json::Value; 2])| {
            (low.as_f64()..=high.as_f64()).contains(&Some(x))
        };
        self.accept.iter().any(|bounds| result.iter().zip(bounds).all(within))
    }
}

impl Operand {
    /// It depends on `none`, which is zero.
    fn text(&self) -> String {
        let component = |bits: &u32| match self.ty.trim_end_matches('>').rsplit('<').next() {
            Some("bool") => format!("bool({bits}u ^ none),"),
            Some("f16") => format!("bitcast<vec2h>({bits}u ^ none).x,"),
            scalar => format!("bitcast<{}>({bits}u ^ none),", scalar.unwrap_or_default()),
        };
        format!("{}({})", self.ty, self.bits.iter().map(component).collect::<String>())
    }
}

/// A statement on one line, which stores each component of the result as an `f64`.
fn statement(entry: &Entry, case: &Case, first: usize, len: usize) -> String {
    let operand = |word: &str| {
        let position = ["a", "b", "c", "d"].iter().position(|name| *name == word);
        position.map_or(word.to_owned(), |at| case.operands[at].text())
    };
    let words = entry
        .expr
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric());
    let expression: String = words.map(|word| operand(&String::from_utf8_lossy(word))).collect();
    let stores = (0..len).map(|k| {
        let index = match entry.out.as_bytes() {
            [b'v', ..] => format!("[{k}]"),
            [b'm', _, _, _, _, rows, ..] => {
                let rows = usize::from(rows - b'0');
                format!("[{}][{}]", k / rows, k % rows)
            }
            _ => String::new(),
        };
        format!("output[{}] = f64(r{index});", first + k)
    });
    format!("{{ let r = {expression}; {} }}", stores.collect::<String>())
}

/// The number of cases that were evaluated.
fn check(device: &Device, keyword: &str, entry: &Entry, cases: &[Case]) -> Outcome<usize> {
    let Some(len) = cases.first().map(|case| case.out.accept[0].len()) else { return Ok(0) };
    let statements =
        cases.iter().enumerate().map(|(at, case)| statement(entry, case, at * len, len));
    let mut lines: Vec<_> = statements.collect();
    let kernel = loop {
        let source = format!(
            "enable f16, wgpu_f64; {keyword} none = 0u; \
             @group(0) @binding(0) var<storage, read_write> output: array<f64>; \
             @compute @workgroup_size(1) fn main() {{ _ = &output; {}\n}}",
            lines.join("\n")
        );
        match Kernel::wgsl(&source) {
            Err(anygpu::Error::Compile(error))
                if let Some(line) = error.line()
                    && EARLY_ERRORS.iter().any(|it| error.to_string().contains(it)) =>
            {
                lines[line as usize - 1].clear();
            }
            outcome => break outcome?,
        }
    };
    let mut output = device.zeros::<f64>(cases.len() * len)?;
    device.launch(&kernel, Grid::groups(1), (&mut output,))?;
    for ((case, line), result) in cases.iter().zip(&lines).zip(output.to_vec()?.chunks(len)) {
        if !line.is_empty() && !case.out.allows(result) {
            return Err(format!("{result:?} is out of bounds for {line}").into());
        }
    }
    Ok(lines.iter().filter(|line| !line.is_empty()).count())
}

#[test]
#[ignore = "it needs the suite's cases, in ANYGPU_CTS"]
fn constants_and_overrides() -> Outcome<()> {
    let folder = PathBuf::from(env::var("ANYGPU_CTS")?).join("cases");
    let index: Index = serde_json::from_str(&fs::read_to_string(folder.join("index.json"))?)?;
    let device = Device::checker(&[])?;
    let (mut evaluated, mut bounded, mut failures) = (0, 0, Vec::new());
    for (name, entry) in &index.files {
        let text = fs::read_to_string(folder.join(name))?;
        let mut cases: Vec<Case> =
            text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        cases.retain(|case| case.out.is_bounded());
        // Each refusal has the rest of its kernel read again.
        for (keyword, cases) in ["const", "override"]
            .iter()
            .flat_map(|it| cases.chunks(50).map(move |cases| (it, cases)))
        {
            bounded += cases.len();
            match check(&device, keyword, entry, cases) {
                Ok(count) => evaluated += count,
                Err(error) => failures.push(format!("{name}, from `{keyword}`: {error}")),
            }
        }
    }
    println!("{evaluated} of {bounded} bounded cases were evaluated, and WGSL refuses the rest");
    assert!(evaluated > 0 && failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
