//! Every conformance case on `cpu:0`. `.ci/emulated` runs them on other platforms.

use std::env::consts::{ARCH, OS};
use std::process::ExitCode;

use anygpu::{Device, DeviceKind};
use anygpu_conformance::{Outcome, cases};
use libtest_mimic::{Arguments, Completion, Trial};

fn main() -> anygpu::Result<ExitCode> {
    let device = Device::open(DeviceKind::CPU.device(0))?;
    println!("{} on {ARCH}-{OS}: {}", device.id(), device.info().driver);
    let trials = cases().map(|case| {
        let device = device.clone();
        Trial::ignorable_test(case.name(), move || match case.run(&device)? {
            Outcome::Skipped(reason) => Ok(Completion::ignored_with(reason)),
            _ => Ok(Completion::Completed),
        })
    });
    Ok(libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code())
}
