//! Every device against the checker, on random kernels.
//!
//! `ANYGPU_DIFFERENTIAL_KERNELS` sets how many each device runs, and `ANYGPU_DIFFERENTIAL_SEED` the
//! first seed.

use std::env;
use std::process::ExitCode;

use anygpu::{Device, DeviceId};
use anygpu_differential::Subject;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// Shrinking is slow, and further failures are likely to be the same.
const MOST_FAILURES: usize = 3;

fn main() -> ExitCode {
    let trial = |(id, _): (DeviceId, _)| Trial::ignorable_test(id.to_string(), move || agrees(id));
    let trials = anygpu::devices().into_iter().map(trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn agrees(id: DeviceId) -> Result<Completion, Failed> {
    let device = Device::open(id)?;
    if let Some(defect) = device.defect() {
        return Ok(Completion::ignored_with(defect));
    }
    let subject = Subject::new(device)?;
    let first = setting("ANYGPU_DIFFERENTIAL_SEED", 0)?;
    let seeds = first..first.saturating_add(setting("ANYGPU_DIFFERENTIAL_KERNELS", 12)?);
    let failures: Vec<_> =
        seeds.filter_map(|seed| subject.test(seed).err()).take(MOST_FAILURES).collect();
    if failures.is_empty() { Ok(Completion::Completed) } else { Err(failures.join("\n").into()) }
}

fn setting(name: &str, default: u64) -> Result<u64, Failed> {
    let parse = |text: String| text.parse().map_err(|_| format!("{name} is not a number").into());
    env::var(name).map_or(Ok(default), parse)
}
