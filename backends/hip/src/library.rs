//! Where ROCm's libraries are, and whether the runtime is new enough.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anygpu_hal::{Absence, AbsenceKind};
use anygpu_vendor::Library;
use anygpu_vendor::ffi::output;

use crate::api::{Api, VersionApi};
use crate::diagnosis;

pub(crate) const VARIABLE: &str = "ANYGPU_HIP_LIBRARY";
/// Newest first.
pub(crate) const MAJOR_VERSIONS: [c_int; 2] = [7, 6];

/// As 10,000,000 × major + 100,000 × minor + patch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Version(c_int);

impl Version {
    pub(crate) fn major(self) -> c_int {
        self.0 / 10_000_000
    }

    pub(crate) fn minor(self) -> c_int {
        self.0 / 100_000 % 100
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ROCm {}.{}", self.major(), self.minor())
    }
}

/// A runtime that is new enough, and has every function.
#[derive(Debug)]
pub(crate) struct Runtime {
    pub(crate) api: Api,
    pub(crate) version: Version,
}

impl Runtime {
    pub(crate) fn bind(library: &Library) -> Result<Self, Absence> {
        let find = |name: &str| find(library, name);
        let too_old = |age: &dyn fmt::Display| {
            Absence::new(
                AbsenceKind::TooOld,
                format!("{library} is {age}, and anygpu needs ROCm 6"),
            )
            .with_remedy("install ROCm 6 or 7")
        };
        // SAFETY: the library is `libamdhip64`, and is never unloaded.
        let early = unsafe { VersionApi::bind(find) }.map_err(|it| library.lacks(it, "ROCm"))?;
        // SAFETY: the pointer is valid to write.
        let version = match output(|it| unsafe { early.hipRuntimeGetVersion(it) }).map(Version) {
            Ok(version) if version.major() < 6 => return Err(too_old(&version)),
            Ok(version) => version,
            // An old runtime with no card does not even give its version.
            Err(_) if find("hipGetDevicePropertiesR0600").is_none() => {
                return Err(too_old(&"ROCm 5 or older"));
            }
            Err(failure) => return Err(diagnosis::failed(library, failure)),
        };
        // SAFETY: as for the first table.
        let api =
            unsafe { Api::bind(find) }.map_err(|function| library.lacks(function, version))?;
        Ok(Self { api, version })
    }
}

cfg_if::cfg_if! {
    if #[cfg(feature = "linked")] {
        use crate::linked::find;
        pub(crate) use crate::linked::load;
    } else {
        pub(crate) fn load() -> Result<Library, Absence> {
            let (names, last_resorts) = if cfg!(windows) {
                // ROCm 6.0 and 6.1 still have the name of ROCm 5.
                (["amdhip64_7.dll", "amdhip64_6.dll"], &["amdhip64.dll"][..])
            } else {
                let names = ["libamdhip64.so.7", "libamdhip64.so.6"];
                (names, &["libamdhip64.so", "libamdhip64.so.5"][..])
            };
            let search = anygpu_vendor::Search {
                title: "AMD's HIP runtime",
                variable: VARIABLE,
                anchor: "hipInit",
                names: names.map(String::from).into(),
                last_resorts: last_resorts.iter().copied().map(String::from).collect(),
                folders: folders(),
                remedy: "for an AMD card, install ROCm 6 or 7",
            };
            search.load()
        }

        fn find(library: &Library, name: &str) -> Option<*const std::ffi::c_void> {
            library.find(name)
        }
    }
}

/// The library folder of each ROCm that is named or installed, best first.
pub(crate) fn folders() -> Vec<PathBuf> {
    let named = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(env::var_os);
    let named = named.filter(|root| !root.is_empty()).map(PathBuf::from);
    if cfg!(windows) {
        let programs = env::var_os("ProgramFiles").unwrap_or_else(|| r"C:\Program Files".into());
        let installed = newest_first(&Path::new(&programs).join(r"AMD\ROCm"), "");
        named.chain(installed).map(|root| root.join("bin")).collect()
    } else {
        let installed =
            ["/opt/rocm".into()].into_iter().chain(newest_first("/opt".as_ref(), "rocm-"));
        named.chain(installed).map(|root| root.join("lib")).collect()
    }
}

/// The entries of `parent` that are named `prefix` and a dotted version.
fn newest_first(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let versioned = fs::read_dir(parent).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let numbers = name.to_str()?.strip_prefix(prefix)?.split('.').map(|it| it.parse().ok());
        Some((numbers.collect::<Option<Vec<u32>>>()?, entry.path()))
    });
    let mut versioned: Vec<_> = versioned.collect();
    versioned.sort();
    versioned.into_iter().rev().map(|(_, path)| path).collect()
}
