//! The PTX and HIP source that anygpu generates: snapshots of it, and whether the vendors' real
//! compilers accept it for every kernel of the matrix.
//!
//! `ANYGPU_TEST_PTXAS` is the path of `ptxas`, and `ANYGPU_TEST_HIPRTC` that of `libhiprtc`. A test
//! whose tool is absent is ignored, unless `ANYGPU_REQUIRE` names `ptxas` or `hiprtc`.

mod fuzz;
mod recorder;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::LazyLock;
use std::{env, fs};

use anygpu_compiler::limits::STATEMENT_DEPTH;
use anygpu_compiler::{Options, Program, Target, on_large_stack};
use anygpu_vendor::{ENTRY_NAME, Signature};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// hipRTC takes most of a second to start, so kernels share a translation unit.
const KERNELS_PER_UNIT: usize = 100;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Generated {
    ptx: String,
    hip: String,
    /// For wavefronts of 32.
    narrow_hip: String,
}

static PROGRAMS: LazyLock<Result<Vec<anygpu::hal::Program>, String>> =
    LazyLock::new(recorder::programs_of_the_matrix);

/// Each kernel of the matrix, with its uniforms as plain data, and in memory for a split grid.
static MATRIX: LazyLock<Result<Vec<Generated>, String>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for program in PROGRAMS.as_ref()? {
        let (program, parameters) = (program.internal(), program.parameters());
        let in_memory = Signature::new(parameters, true, |at| parameters[at].binding().is_none());
        for signature in [Signature::usual(parameters), in_memory] {
            all.push(generate(program, &signature)?);
        }
    }
    all.sort();
    all.dedup();
    if all.is_empty() { Err("the matrix compiled no kernel".to_owned()) } else { Ok(all) }
});

fn main() -> ExitCode {
    if let Some(library) = env::var_os("ANYGPU_TEST_HIPRTC") {
        // SAFETY: no other thread has been started.
        unsafe { env::set_var("ANYGPU_HIPRTC_LIBRARY", library) };
    }
    let arguments = Arguments::from_args();
    let is_alone = arguments.exact;
    let mut trials = vec![
        Trial::test("snapshots", snapshots),
        Trial::test("unchecked_code_has_its_own_key", unchecked_key),
        Trial::test("accesses_are_as_wide_as_their_alignment", vector_accesses),
        // It loads lavapipe, whose LLVM shares symbols with hipRTC's and makes that crash.
        Trial::test("fuzz::source", move || {
            if is_alone { fuzz::source() } else { run_alone("fuzz::source") }
        }),
        Trial::test("fuzz::device_ids", fuzz::device_ids),
    ];
    trials.extend(
        ["sm_75", "sm_90", "sm_120"]
            .map(|card| needing("ptxas", card, move |tool| ptxas_accepts(tool, card))),
    );
    trials
        .extend(["gfx90a", "gfx942", "gfx1100"].map(|card| {
            needing("hiprtc", card, move |_| on_large_stack(|| hiprtc_accepts(card))?)
        }));
    trials.push(needing("hiprtc", "an_unknown_architecture_is_an_error", |_| {
        unknown_architectures()
    }));
    trials.push(needing("hiprtc", "the_deepest_nesting", |_| deepest_nesting()));
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn run_alone(test: &str) -> Result<(), Failed> {
    let run = Command::new(env::current_exe()?).args(["--exact", test]).output()?;
    let printed = [run.stdout, run.stderr].concat();
    if run.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&printed).into()) }
}

fn needing(
    tool: &'static str,
    name: &str,
    test: impl FnOnce(&Path) -> Result<(), Failed> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(format!("{tool}::{name}"), move || {
        let variable = format!("ANYGPU_TEST_{}", tool.to_uppercase());
        match env::var_os(&variable).map(PathBuf::from) {
            Some(path) => test(&path).map(|()| Completion::Completed),
            None if anygpu_suite::is_required(tool) => {
                Err(format!("{tool} is required, and {variable} is not set").into())
            }
            None => Ok(Completion::ignored_with(format!("{variable} is not set"))),
        }
    })
}

fn generate(program: &Program, signature: &Signature) -> Result<Generated, String> {
    let generated = on_large_stack(|| {
        let [narrow, wide] =
            [32, 64].map(|subgroup_size| program.lower(Target::Gpu { subgroup_size }));
        narrow.and_then(|narrow| {
            Ok(Generated {
                ptx: anygpu_cuda::generate_ptx(&narrow, signature),
                hip: anygpu_hip::generate_source(&wide?, signature),
                narrow_hip: anygpu_hip::generate_source(&narrow, signature),
            })
        })
    });
    generated.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

fn sample(source: &str) -> Result<Generated, Failed> {
    let program = Program::new(source, Options::default())?;
    Ok(generate(&program, &Signature::usual(program.parameters()))?)
}

const TRIAD: &str = include_str!("../../../conformance/kernels/triad.wgsl");
const HISTOGRAM: &str = include_str!("../../../conformance/kernels/histogram.wgsl");

fn snapshots() -> Result<(), Failed> {
    // Its loop is unrolled, and two rounds are enough to read.
    let histogram = HISTOGRAM.replace("64u", "2u");
    for (name, source) in [("triad", TRIAD), ("histogram", &histogram)] {
        let Generated { ptx, hip, .. } = sample(source)?;
        insta::assert_snapshot!(format!("{name}_ptx"), ptx);
        insta::assert_snapshot!(format!("{name}_hip"), hip);
    }
    Ok(())
}

fn vector_accesses() -> Result<(), Failed> {
    let elements =
        [("vec4f", ".v4.f32", 2), ("array<vec2f, 2>", ".v2.f32", 4), ("array<f32, 4>", ".f32", 8)];
    for (element, ty, count) in elements {
        let Generated { ptx, .. } = sample(&format!(
            "@group(0) @binding(0) var<storage, read_write> a: array<{element}>;
             @compute @workgroup_size(1) fn main() {{ a[0] = a[1]; }}"
        ))?;
        if ptx.matches(&format!(".global{ty}")).count() != count {
            return Err(format!("expected {count} accesses of {ty} in\n{ptx}").into());
        }
    }
    Ok(())
}

fn unchecked_key() -> Result<(), Failed> {
    let key = |unchecked| {
        Program::new(TRIAD, Options { unchecked, ..Options::default() })
            .map(|program| anygpu::hal::Program::new(program).cache_key())
    };
    if key(false)? == key(true)? { Err("the keys are equal".into()) } else { Ok(()) }
}

fn ptxas_accepts(ptxas: &Path, card: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let [input, output] = ["kernel.ptx", "kernel.cubin"].map(|name| folder.path().join(name));
    for Generated { ptx, .. } in MATRIX.as_ref()? {
        fs::write(&input, ptx)?;
        let mut command = Command::new(ptxas);
        let run = command
            .args(["--warning-as-error", "--gpu-name", card, "-o"])
            .args([&output, &input])
            .output()?;
        if !run.status.success() {
            return Err(format!("{}\n{ptx}", String::from_utf8_lossy(&run.stderr)).into());
        }
    }
    Ok(())
}

fn hiprtc_accepts(card: &str) -> Result<(), Failed> {
    for kernels in MATRIX.as_ref()?.chunks(KERNELS_PER_UNIT) {
        let name = |index| format!("kernel_{index}_of_unit");
        let renamed = kernels.iter().enumerate().map(|(index, kernel)| {
            let source = if anygpu_hip::wavefront_size(card) == 32 {
                &kernel.narrow_hip
            } else {
                &kernel.hip
            };
            format!("namespace k{index} {{\n{}}}\n", source.replace(ENTRY_NAME, &name(index)))
        });
        let object = anygpu_hip::compile_code_object(&renamed.collect::<String>(), card)?;
        let (text, last) = (String::from_utf8_lossy(&object), name(kernels.len() - 1));
        if !text.contains(card) || !text.contains(&last) {
            return Err(format!("the code object does not name {card} and {last}").into());
        }
    }
    Ok(())
}

fn unknown_architectures() -> Result<(), Failed> {
    let source = sample(TRIAD)?.hip;
    for card in ["gfx9999", "gfx", "gfx942:nonsense+"] {
        match anygpu_hip::compile_code_object(&source, card) {
            Err(error) if error.to_string().contains(card) => {}
            other => {
                return Err(format!("{card} gave {:?}", other.map(|object| object.len())).into());
            }
        }
    }
    Ok(())
}

fn deepest_nesting() -> Result<(), Failed> {
    let arms =
        (1..STATEMENT_DEPTH - 10).map(|arm| format!("else if a[0] == {arm} {{ a[{arm}] = 1; }}"));
    let declaration = "@group(0) @binding(0) var<storage, read_write> a: array<u32>;";
    let arms: String = arms.collect();
    let source = sample(&format!(
        "{declaration} @compute @workgroup_size(1) fn main() {{ if a[0] == 0 {{}} {arms} }}"
    ))?
    .hip;
    on_large_stack(|| anygpu_hip::compile_code_object(&source, "gfx942"))??;
    Ok(())
}
