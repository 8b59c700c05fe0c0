//! Each backend that this build picked works without the others, which say how to get them.

use std::process::{Command, ExitCode};

use anygpu::{AbsenceKind, Device, DeviceKind};
use anygpu_conformance::{Case, Outcome, cases};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

fn main() -> Result<ExitCode, anygpu::Error> {
    let backends = [
        (DeviceKind::CUDA, cfg!(feature = "cuda")),
        (DeviceKind::HIP, cfg!(feature = "hip")),
        (DeviceKind::WGPU, cfg!(feature = "wgpu")),
        (DeviceKind::CPU, cfg!(feature = "cpu")),
    ];
    let mut trials = Vec::new();
    for (kind, is_picked) in backends {
        if !is_picked {
            trials.push(Trial::test(format!("{kind}::is_left_out"), move || is_left_out(kind)));
            continue;
        }
        let device = Device::open(kind.device(0))?;
        trials.extend(cases().map(|case| conforms(device.clone(), case)));
        trials.push(Trial::test(format!("{kind}::sorts_views"), move || sorts_views(&device)));
        trials.push(Trial::test(format!("{kind}::runs_the_program"), move || runs_program(kind)));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn is_left_out(kind: DeviceKind) -> Result<(), Failed> {
    assert_eq!(anygpu::device_count(kind), 0);
    let cause = anygpu::diagnose(kind).absence().map(|absence| absence.kind());
    assert_eq!(cause, Some(AbsenceKind::CompiledOut));
    let error = Device::open(kind.device(0)).err().ok_or("it opens")?.to_string();
    assert!(error.contains(&format!("`{kind}` feature")), "{error}");
    Ok(())
}

fn conforms(device: Device, case: &'static Case) -> Trial {
    let name = format!("{}::{}", device.id(), case.name());
    Trial::ignorable_test(name, move || match case.run(&device)? {
        Outcome::Skipped(reason) => Ok(Completion::ignored_with(reason)),
        _ => Ok(Completion::Completed),
    })
}

fn sorts_views(device: &Device) -> Result<(), Failed> {
    let stream = device.create_stream()?;
    // The longest needs three levels of prefix sums, and the mask makes many keys equal.
    for (len, mask) in [(0, !0), (1, !0), (65, !0), (1000, 0x8000_0101), (20_001, !0)] {
        let key = |i: usize| (i as u32 + 1).wrapping_mul(0x9e37_79b9) & mask;
        let mut expected: Vec<_> = (0..len + 5).map(key).collect();
        let mut keys = stream.upload(&expected)?;
        radix_sort::sort(&stream, keys.slice_mut(3..3 + len)?)?;
        expected[3..3 + len].sort_unstable();
        assert!(keys.to_vec()? == expected, "{len} keys");
    }
    Ok(())
}

fn runs_program(kind: DeviceKind) -> Result<(), Failed> {
    let mut program = Command::new(env!("CARGO_BIN_EXE_sorter"));
    program.env("ANYGPU_DEVICE", kind.name()).args(["300", "4294967295", "7"]);
    let printed = String::from_utf8(program.output()?.stdout)?;
    assert_eq!(printed, format!("[7, 300, 4294967295] on {kind}:0\n"));
    Ok(())
}
