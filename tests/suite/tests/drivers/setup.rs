//! A host for one child process: its drivers, its files and its environment.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anygpu_sim::{Driver, Installation, Report, Simulation};
use tempfile::TempDir;

use crate::case;
use crate::vendor::Vendor;

const SCRATCH: &str = "ANYGPU_DIAGNOSIS_ROOT";

/// What the host that runs the tests must not pass on.
const CLEARED: &[&str] = &[
    "ANYGPU_CACHE_BYTES",
    "ANYGPU_CPU_DEVICES",
    "ANYGPU_CUDA_LIBRARY",
    "ANYGPU_DEVICE",
    "ANYGPU_HIP_LIBRARY",
    "ANYGPU_HIPRTC_LIBRARY",
    "ANYGPU_NVRTC_LIBRARY",
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "LD_LIBRARY_PATH",
    "ROCR_VISIBLE_DEVICES",
];

/// Prepares files, given the folder of the simulated libraries and [`scratch`].
type Arrange = Box<dyn Fn(&Path, &Path, &mut Command)>;

/// A host with no Vulkan adapter, whose device nodes are those in [`scratch`].
#[derive(Default)]
pub(crate) struct Setup {
    simulation: Simulation,
    variables: Vec<(&'static str, OsString)>,
    arrange: Option<Arrange>,
    may_print: bool,
}

impl Setup {
    /// With one simulated driver. The other vendor has none, even if the real host has.
    pub(crate) fn of(vendor: Vendor, driver: Driver) -> Self {
        let other = vendor.pick(Vendor::Hip, Vendor::Cuda);
        Self { simulation: Simulation::of(driver), ..Self::default() }
            .env(other.library_variable(), "/nonexistent")
    }

    pub(crate) fn cards(vendor: Vendor, count: usize) -> Self {
        Self::of(vendor, vendor.driver(count))
    }

    pub(crate) fn both(cuda: Driver, hip: Driver) -> Self {
        Self { simulation: Simulation::of(cuda).and(hip), ..Self::default() }
    }

    /// With the real libraries in `folder`, and the real host's device nodes.
    pub(crate) fn real(folder: &Path) -> Self {
        Self::default().env("LD_LIBRARY_PATH", folder).env(SCRATCH, "")
    }

    pub(crate) fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    pub(crate) fn arrange(self, files: impl Fn(&Path, &Path, &mut Command) + 'static) -> Self {
        Self { arrange: Some(Box::new(files)), ..self }
    }

    pub(crate) fn may_print(self) -> Self {
        Self { may_print: true, ..self }
    }

    /// Runs `body` in a child, which must succeed, print nothing, leak nothing and keep the
    /// drivers' contracts.
    #[track_caller]
    pub(crate) fn run(&self, body: impl FnOnce()) -> Ran {
        let Some(child) = case::child(body) else { return Ran(None) };
        let (output, report) = self.output(&mut child());
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(self.may_print || printed.is_empty(), "it printed: {printed}");
        Ran(Some(report))
    }

    /// Runs a program, which must succeed, leak nothing and keep the drivers' contracts.
    #[track_caller]
    pub(crate) fn output(&self, command: &mut Command) -> (Output, Report) {
        self.install().output(command, &[])
    }

    pub(crate) fn install(&self) -> Host<'_> {
        let (installation, scratch) = (self.simulation.install().unwrap(), TempDir::new().unwrap());
        Host { setup: self, installation, scratch }
    }

    fn configure(&self, command: &mut Command, installation: &Installation, scratch: &Path) {
        for name in CLEARED {
            command.env_remove(name);
        }
        command
            .env(SCRATCH, scratch)
            .env("VK_ICD_FILENAMES", "/nonexistent")
            .env_remove("VK_DRIVER_FILES");
        installation.configure(command.envs(self.variables.iter().cloned()));
        if let Some(arrange) = &self.arrange {
            arrange(installation.folder(), scratch, command);
        }
    }
}

/// A setup whose files are in place, for any number of runs.
pub(crate) struct Host<'a> {
    setup: &'a Setup,
    installation: Installation,
    scratch: TempDir,
}

impl Host<'_> {
    /// The folder of the simulated libraries.
    pub(crate) fn libraries(&self) -> &Path {
        self.installation.folder()
    }

    pub(crate) fn configure<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        self.setup.configure(command, &self.installation, self.scratch.path());
        command
    }

    /// What the programs that have ended since the last report did to the drivers.
    pub(crate) fn take_report(&self) -> Report {
        self.installation.take_report().unwrap()
    }

    /// As [`Setup::output`], with some variables set over the setup's.
    #[track_caller]
    pub(crate) fn output(&self, command: &mut Command, over: &[(&str, &str)]) -> (Output, Report) {
        let output = self.configure(command).envs(over.iter().copied()).output().unwrap();
        let report = self.take_report();
        let (status, stderr) = (output.status, String::from_utf8_lossy(&output.stderr));
        assert!(
            status.success() && report.is_clean(),
            "{status} with {:?} {over:?}, where {:?}\n{stderr}{report}",
            self.setup.variables,
            report.injected
        );
        (output, report)
    }
}

/// What a child did to the drivers. It is known only to the parent.
pub(crate) struct Ran(Option<Report>);

impl Ran {
    pub(crate) fn then(self, check: impl FnOnce(&Report)) {
        if let Some(report) = &self.0 {
            check(report);
        }
    }
}

/// In a child: a folder of its own, which stands for `/` in a diagnosis.
pub(crate) fn scratch() -> PathBuf {
    env::var_os(SCRATCH).unwrap().into()
}

/// Writes a file, and the folders above it.
pub(crate) fn put(file: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}
