//! File tests. Each kernel in `tests/files` says in its comments what its vector IR must hold, for the
//! instruction set that its `isa:` line names.

use std::fs;
use std::sync::atomic::AtomicU32;

use anygpu_compiler::{Options, Program, Target};
use filecheck::{CheckerBuilder, NO_VARIABLES};

use crate::isa::Isa;
use crate::plan::{Plan, Variant, can_pack};
use crate::{emit, vector, x86};

pub(crate) fn vector_ir(source: &str, isa: Isa) -> vector::Function {
    let program = Program::new(source, Options::default()).unwrap();
    let function = program.lower(Target::Simd { converts_halves: isa.is_x86() }).unwrap();
    let variant = Variant {
        privatises: source.contains("// privatised"),
        ..Variant::usual(isa, can_pack(&function))
    };
    emit::emit(&function, &Plan::new(&function, variant), &AtomicU32::new(0))
}

#[test]
fn each_file_gives_the_code_that_it_describes() {
    let mut failures = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files")).unwrap() {
        let path = entry.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let checker = CheckerBuilder::new().text(&source).unwrap().finish();
        let mut checked = 0;
        // Every back end must take it, whether or not this processor could run the result.
        for isa in [Isa::Portable, Isa::Avx2, Isa::Avx512] {
            let function = vector_ir(&source, isa);
            assert_eq!(function.verify(), Ok(()), "{}", path.display());
            assert!(!isa.is_x86() || x86::compile(&function).is_ok(), "{}", path.display());
            if source
                .lines()
                .any(|line| line.starts_with("// isa:") && line.contains(&format!("{isa:?}")))
            {
                let (passes, explanation) =
                    checker.explain(&function.to_string(), NO_VARIABLES).unwrap();
                failures.extend((!passes).then(|| format!("{}:\n{explanation}", path.display())));
                checked += 1;
            }
        }
        assert!(checked > 0 && !checker.is_empty(), "{} checks nothing", path.display());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
