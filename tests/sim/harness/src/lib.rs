//! Runs a command against simulated CUDA and HIP drivers, and reports what it did to them.
//!
//! ```no_run
//! use std::process::Command;
//! use anygpu_sim::{Driver, Fault, Simulation};
//!
//! let driver = Driver::cuda(2).version(12, 2).fail(Fault::at("cuMemAlloc_v2", 3, 2));
//! let (output, report) = Simulation::of(driver).output(&mut Command::new("./program"))?;
//! assert!(output.status.success() && report.is_clean(), "{report}");
//! assert!(!report.retained.contains(&0));
//! # std::io::Result::Ok(())
//! ```
//!
//! The drivers exist on Linux only. `docs/simulators.md` says what they model.

#[cfg(target_os = "linux")]
mod binary;
mod driver;
mod install;
mod report;

use std::io;
use std::process::{Command, Output};

#[cfg(target_os = "linux")]
pub use binary::{cubin, fatbin};
pub use driver::{Card, Driver, Fault, Peers};
pub use install::Installation;
pub use report::Report;

/// The drivers of a simulated host. A vendor that is not given has no library.
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    drivers: Vec<Driver>,
}

impl Simulation {
    /// A host with one driver.
    pub fn of(driver: Driver) -> Self {
        Self::default().and(driver)
    }

    /// Adds a driver, in place of any earlier one of the same vendor.
    pub fn and(mut self, driver: Driver) -> Self {
        self.drivers.retain(|earlier| earlier.vendor != driver.vendor);
        self.drivers.push(driver);
        self
    }

    /// Lays the libraries out in a temporary folder, under their real names.
    pub fn install(&self) -> io::Result<Installation> {
        Installation::new(&self.drivers)
    }

    /// Runs `command` to its end against the drivers.
    pub fn output(&self, command: &mut Command) -> io::Result<(Output, Report)> {
        let installation = self.install()?;
        let output = installation.configure(command).output()?;
        Ok((output, installation.report()?))
    }
}

/// Why the simulated hipRTC cannot compile kernels on this host, if it cannot.
pub fn missing_hip_compiler() -> Option<String> {
    let compiler = std::env::var("ANYGPU_SIM_CXX").unwrap_or_else(|_| "g++".into());
    let probe = ["-ftrivial-auto-var-init=pattern", "-fsyntax-only", "-xc++", "/dev/null"];
    let works = Command::new(&compiler).args(probe).output().is_ok_and(|run| run.status.success());
    (!works).then(|| format!("the simulated hipRTC needs GCC 12 or later as `{compiler}`"))
}
