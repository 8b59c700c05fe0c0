//! The cases that every anygpu device must pass.
//!
//! Each uses only anygpu's public API, and works out what to expect in plain Rust. A backend that
//! lives in another crate can run them as the built-in ones do:
//!
//! ```no_run
//! let device = anygpu::Device::best()?;
//! for case in anygpu_conformance::cases() {
//!     println!("{}: {:?}", case.name(), case.run(&device));
//! }
//! # Ok::<(), anygpu::Error>(())
//! ```

/// Lists a module's cases, each a function or `name = closure`, under its path.
macro_rules! cases {
    ($kind:ident: $($name:ident $(= $body:expr)?),+ $(,)?) => {
        pub(crate) const CASES: &[$crate::$kind] = &[$($crate::$kind {
            path: concat!(module_path!(), "::", stringify!($name)),
            body: cases!(@first $($body,)? $name),
        }),+];
    };
    (@first $body:expr $(, $name:expr)?) => {
        $body
    };
}

mod assertions;
mod bad_input;
mod between;
mod buffers;
mod check;
mod features;
mod graphs;
mod language;
mod launch;
mod memory;
mod modules;
mod out_of_bounds;
mod source;
mod spellings;
mod streams;
mod timing;
mod transfers;
#[doc(hidden)]
pub mod workloads;

use std::sync::{PoisonError, RwLock};
use std::{error, fmt};

use anygpu::Device;

use check::{Checked, Stop};
use out_of_bounds::device_for;

/// The cases that take one device.
pub fn cases() -> impl Iterator<Item = &'static Case> {
    let groups = [memory::CASES, buffers::CASES, streams::CASES, transfers::CASES]
        .into_iter()
        .chain(launch::GROUPS)
        .chain([graphs::CASES, timing::CASES, assertions::CASES, bad_input::CASES]);
    groups
        .chain(language::GROUPS)
        .chain(modules::GROUPS)
        .chain([source::CASES, spellings::CASES, features::CASES, workloads::CASES])
        .flatten()
}

/// The cases that take two devices.
pub fn pair_cases() -> impl Iterator<Item = &'static PairCase> {
    between::CASES.iter()
}

/// A check of one device. Any number may run on it at once.
#[derive(Debug)]
pub struct Case {
    path: &'static str,
    body: fn(&Device) -> Checked,
}

impl Case {
    /// Its name, such as `memory::odd_bytes`.
    pub fn name(&self) -> &'static str {
        without_crate(self.path)
    }

    /// Runs it.
    pub fn run(&self, device: &Device) -> Result<Outcome, Failure> {
        take_turn(self.name(), || {
            conclude(device_for(device, self.name()).and_then(|device| (self.body)(&device)))
        })
    }
}

/// A check of two different devices. Their order matters.
#[derive(Debug)]
pub struct PairCase {
    path: &'static str,
    body: fn(&Device, &Device) -> Checked,
}

impl PairCase {
    /// Its name, such as `between::odd_bytes`.
    pub fn name(&self) -> &'static str {
        without_crate(self.path)
    }

    /// Runs it. Data moves from `first` to `second`.
    pub fn run(&self, first: &Device, second: &Device) -> Result<Outcome, Failure> {
        let [first, second] = [first, second].map(|device| device_for(device, self.name()));
        take_turn(self.name(), || conclude(first.and_then(|first| (self.body)(&first, &second?))))
    }
}

/// How a case ended, if it did not fail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The device did what it should.
    Passed,
    /// The case cannot be set up on this device, for this reason.
    Skipped(String),
}

/// What a device did wrong.
#[derive(Clone, Debug)]
pub struct Failure(String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for Failure {}

/// Runs a case, alone if it fails assertions: another's `Device::synchronize` would report those.
fn take_turn<T>(name: &str, run: impl FnOnce() -> T) -> T {
    static TURN: RwLock<()> = RwLock::new(());
    if name.contains("assertion") {
        let _alone = TURN.write().unwrap_or_else(PoisonError::into_inner);
        return run();
    }
    let _shared = TURN.read().unwrap_or_else(PoisonError::into_inner);
    run()
}

fn without_crate(path: &str) -> &str {
    path.split_once("::").map_or(path, |(_, name)| name)
}

fn conclude(checked: Checked) -> Result<Outcome, Failure> {
    match checked {
        Ok(()) => Ok(Outcome::Passed),
        Err(Stop::Skipped(reason)) => Ok(Outcome::Skipped(reason)),
        Err(Stop::Failed(message)) => Err(Failure(message)),
    }
}
