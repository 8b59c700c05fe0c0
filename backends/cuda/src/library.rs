//! Where `libcuda` is, and whether it is new enough.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs};

use anygpu_hal::{Absence, AbsenceKind};
use anygpu_vendor::ffi::output;
use anygpu_vendor::{Library, Search};

use crate::api::{Api, VersionApi};
use crate::compiler::Compiler;
use crate::diagnosis;

pub(crate) const VARIABLE: &str = "ANYGPU_CUDA_LIBRARY";
const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
/// It came with driver 525.
const OLDEST: Version = Version(12_000);

/// Where a driver may be without the loader's knowing.
const LINUX_FOLDERS: &[&str] = &[
    "/usr/lib/wsl/lib",
    // Kubernetes, NixOS, Debian and Jetson.
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
    "/usr/lib/x86_64-linux-gnu/nvidia/current",
    "/usr/lib/aarch64-linux-gnu/tegra",
];
const SYSTEM_FOLDERS: &[&str] =
    &["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// The newest CUDA that a driver serves, as 1000 × major + 10 × minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(c_int);

impl Version {
    pub(crate) fn new(major: c_int, minor: c_int) -> Self {
        Self(1000 * major + 10 * minor)
    }

    pub(crate) fn major(self) -> c_int {
        self.0 / 1000
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}.{}", self.major(), self.0 % 1000 / 10)
    }
}

/// A driver that is new enough, and has every function.
#[derive(Debug)]
pub(crate) struct Driver {
    pub(crate) api: Api,
    pub(crate) version: Version,
    compiler: OnceLock<Result<Compiler, Absence>>,
}

impl Driver {
    pub(crate) fn bind(library: &Library) -> Result<Self, Absence> {
        let find = |name: &str| library.find(name);
        // SAFETY: the library is `libcuda`, and is never unloaded.
        let early = unsafe { VersionApi::bind(find) }.map_err(|it| library.lacks(it, "CUDA"))?;
        // SAFETY: the pointer is valid to write, and this call needs no `cuInit`.
        let version = output(|version| unsafe { early.cuDriverGetVersion(version) })
            .map(Version)
            .map_err(|failure| diagnosis::failed(library, failure))?;
        if version < OLDEST {
            let reason = format!("{library} is a driver for {version}, and anygpu needs {OLDEST}");
            return Err(Absence::new(AbsenceKind::TooOld, reason)
                .with_remedy("install NVIDIA driver 525 or later"));
        }
        // SAFETY: as for the first table.
        let api =
            unsafe { Api::bind(find) }.map_err(|function| library.lacks(function, version))?;
        Ok(Self { api, version, compiler: OnceLock::new() })
    }

    /// NVRTC, which the first call looks for.
    pub(crate) fn compiler(&self) -> Result<&Compiler, &Absence> {
        self.compiler.get_or_init(|| Compiler::load(self.version)).as_ref()
    }
}

pub(crate) fn load() -> Result<Library, Absence> {
    let on_linux =
        |items: &'static [&str]| items.iter().copied().filter(|_| cfg!(target_os = "linux"));
    let search = Search {
        title: "NVIDIA's driver",
        variable: VARIABLE,
        anchor: "cuInit",
        names: vec![NAME.to_owned()],
        // The toolkit's stub has this name.
        last_resorts: on_linux(&["libcuda.so"]).map(String::from).collect(),
        folders: on_linux(LINUX_FOLDERS).map(PathBuf::from).collect(),
        remedy: "for an NVIDIA card, install driver 525 or later (give a container `--gpus all`)",
    };
    search.load()
}

/// A driver that would have been found but for `stub`. It is judged by its file, and not loaded.
pub(crate) fn shadowed_by(stub: &Path) -> Option<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let known = SYSTEM_FOLDERS.iter().chain(LINUX_FOLDERS).map(PathBuf::from);
    let stub = fs::canonicalize(stub).ok()?;
    let is_other_driver = |file: &PathBuf| {
        fs::canonicalize(file).is_ok_and(|it| it != stub && !it.iter().any(|part| part == "stubs"))
    };
    env::split_paths(&path).chain(known).map(|folder| folder.join(NAME)).find(is_other_driver)
}
