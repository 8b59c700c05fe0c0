//! Comparing a device with the checker.

use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};

use anygpu::{Args, Device, DeviceKind, Feature, Grid, Kernel, ParameterKind, Result, Untyped};

use crate::sample::Sample;
use crate::{generate, oracle, shrink};

/// A device under test.
#[derive(Debug)]
pub struct Subject {
    device: Device,
    oracle: Device,
    subgroup_size: u32,
    abilities: Vec<String>,
}

enum Verdict {
    Agreed,
    Differed(String),
    /// The kernel does not compile, or the checker refuses it.
    Invalid(anygpu::Error),
}

impl Subject {
    /// Learns what `device` can run.
    pub fn new(device: Device) -> Result<Self> {
        // Where the driver picks a size for each kernel, the checker cannot know which to match.
        let sizes = device.info().subgroup_sizes.clone().map(RangeInclusive::into_inner);
        let only_size = sizes.and_then(|(least, most)| (least == most).then_some(least));
        let is_usable = |it: &Feature| *it != Feature::Subgroups || only_size.is_some();
        let features = device.info().features.iter().filter(is_usable);
        let mut abilities: Vec<_> = features.map(|it| it.to_string()).collect();
        if only_size.is_some() && device.id().kind() != DeviceKind::WGPU {
            abilities.push("stray_lanes".into());
        }
        let subgroup_size = only_size.unwrap_or(32);
        Ok(Self { device, oracle: oracle::open(subgroup_size)?, subgroup_size, abilities })
    }

    /// Runs the kernel of `seed`. The error has the smallest kernel found that still fails.
    pub fn test(&self, seed: u64) -> Result<(), String> {
        let mut sample = generate::sample(seed, &self.abilities);
        let problem = match self.judge(&sample) {
            Verdict::Agreed => return Ok(()),
            Verdict::Invalid(error) => format!("the generator made a bad kernel: {error}"),
            Verdict::Differed(mut problem) => {
                shrink::shrink(&mut sample, |smaller| {
                    // A lost device would fail every kernel.
                    let verdict = self.device.health().map(|()| self.judge(smaller));
                    let Ok(Verdict::Differed(still)) = verdict else { return false };
                    problem = still;
                    true
                });
                problem
            }
        };
        let ([x, y], source) = (sample.groups, sample.source(self.subgroup_size));
        Err(format!("seed {seed}, in {x} by {y} workgroups: {problem}\n{source}"))
    }

    fn judge(&self, sample: &Sample) -> Verdict {
        let reference = Kernel::wgsl(&sample.source(self.subgroup_size))
            .and_then(|kernel| Ok((outputs(&self.oracle, &kernel, sample)?, kernel)));
        let (expected, kernel) = match reference {
            Ok(both) => both,
            Err(error) => return Verdict::Invalid(error),
        };
        match panic::catch_unwind(AssertUnwindSafe(|| outputs(&self.device, &kernel, sample))) {
            Ok(Ok(got)) => {
                difference(&kernel, &got, &expected).map_or(Verdict::Agreed, Verdict::Differed)
            }
            Ok(Err(error)) => Verdict::Differed(error.to_string()),
            Err(_) => Verdict::Differed("the backend panicked".into()),
        }
    }
}

/// The bytes of each of the kernel's arguments after it has run.
fn outputs(device: &Device, kernel: &Kernel, sample: &Sample) -> Result<Vec<Vec<u8>>> {
    let inputs: Vec<_> = kernel.parameters().iter().map(|it| sample.input(it)).collect();
    let mut buffers = inputs.iter().map(|it| device.upload(it)).collect::<Result<Vec<_>>>()?;
    let mut arguments = Args::new();
    for ((parameter, input), buffer) in kernel.parameters().iter().zip(&inputs).zip(&mut buffers) {
        arguments = match parameter.kind() {
            ParameterKind::Uniform | ParameterKind::Immediate => {
                arguments.positional(Untyped(input.as_slice()))
            }
            _ => arguments.positional(Untyped(buffer)),
        };
    }
    device.launch(kernel, Grid::groups_2d(sample.groups[0], sample.groups[1]), arguments)?;
    buffers.iter().map(|buffer| buffer.to_vec()).collect()
}

fn difference(kernel: &Kernel, got: &[Vec<u8>], expected: &[Vec<u8>]) -> Option<String> {
    kernel.parameters().iter().zip(got.iter().zip(expected)).find_map(
        |(parameter, (got, expected))| {
            let mut words = got.chunks(4).zip(expected.chunks(4)).enumerate();
            let (word, (got, expected)) = words.find(|(_, (got, expected))| got != expected)?;
            let name = parameter.name();
            Some(format!(
                "word {word} of `{name}` is {got:02x?}, and {expected:02x?} on the checker"
            ))
        },
    )
}
