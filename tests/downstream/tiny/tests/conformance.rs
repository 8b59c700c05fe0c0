//! The backend passes the cases that the built-in ones do, and runs someone else's library.

use std::process::ExitCode;

use anygpu::Device;
use anygpu_conformance::{Failure, Outcome, cases, pair_cases};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use tiny::Tiny;

fn main() -> anygpu::Result<ExitCode> {
    let kind = anygpu::register(Tiny)?;
    let device = Device::open(kind.device(0))?;
    let other = Device::checker(&[])?;

    let mut trials = Vec::new();
    for case in cases() {
        let device = device.clone();
        trials.push(trial(case.name(), move || case.run(&device)));
    }
    for case in pair_cases() {
        for [from, to] in [[&device, &other], [&other, &device]].map(|pair| pair.map(Device::clone))
        {
            trials.push(trial(&format!("{}::{}", from.id(), case.name()), move || {
                case.run(&from, &to)
            }));
        }
    }
    trials.push(Trial::test("runs_a_library", move || runs_a_library(&device)));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trial(name: &str, run: impl FnOnce() -> Result<Outcome, Failure> + Send + 'static) -> Trial {
    Trial::ignorable_test(name, || match run()? {
        Outcome::Skipped(reason) => Ok(Completion::ignored_with(reason)),
        _ => Ok(Completion::Completed),
    })
}

fn runs_a_library(device: &Device) -> Result<(), Failed> {
    let mut keys = device.upload(&[300, u32::MAX, 7])?;
    radix_sort::sort(device, &mut keys)?;
    assert_eq!(keys.to_vec()?, [7, 300, u32::MAX]);
    Ok(())
}
