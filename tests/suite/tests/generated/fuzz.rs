//! Damaged copies of the matrix's kernels are refused with a reason, or compile for every backend.

use anygpu::{Device, DeviceKind, Error, Kernel};
use anygpu_compiler::{CompileErrorKind, Options, Program, Target};
use anygpu_vendor::Signature;
use libtest_mimic::Failed;

use crate::{PROGRAMS, generate};

/// Longer kernels take more time and find no more.
const MAX_BYTES: usize = 3000;

pub(crate) fn source() -> Result<(), Failed> {
    let sources = PROGRAMS.as_ref()?.iter().map(|program| program.internal().source());
    let mut samples: Vec<_> = sources.filter(|source| source.len() <= MAX_BYTES).collect();
    samples.sort_unstable();
    samples.dedup();
    let kinds = [DeviceKind::CPU, DeviceKind::WGPU].into_iter();
    let devices: Vec<_> = kinds.filter_map(|kind| Device::open(kind.device(0)).ok()).collect();
    anygpu_testkit::fuzz::text(&samples, 500, |source| compiles(source, &devices));
    Ok(())
}

fn compiles(source: &str, devices: &[Device]) -> bool {
    let lowered = |program: Program| {
        let outcome = anygpu_compiler::on_large_stack(|| {
            program.lower(Target::Simd { converts_halves: false }).map(drop)
        });
        outcome.expect("a thread starts").map(|()| program)
    };
    let program = match Program::new(source, Options::default()).and_then(lowered) {
        Ok(program) => program,
        Err(error) => {
            assert_ne!(error.kind(), CompileErrorKind::Internal, "{error}");
            return false;
        }
    };
    generate(&program, &Signature::usual(&program)).expect("code is generated");
    let kernel = Kernel::wgsl(source).expect("it was accepted before");
    for device in devices {
        match device.prepare(&kernel) {
            Ok(()) | Err(Error::MissingFeature { .. } | Error::Limit { .. }) => {}
            Err(error) => panic!("{error}"),
        }
    }
    true
}

pub(crate) fn device_ids() -> Result<(), Failed> {
    anygpu_testkit::fuzz::text(&["cuda:0", " HIP : 12 ", "wgpu", "cpu:4294967295"], 2000, |text| {
        let Ok(id) = text.parse::<anygpu::DeviceId>() else { return false };
        assert_eq!(id.to_string().parse().ok(), Some(id));
        true
    });
    Ok(())
}
