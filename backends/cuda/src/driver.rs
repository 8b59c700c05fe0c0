//! A loaded `libcuda`, checked to be new enough.

use std::sync::OnceLock;

use anygpu_hal::{Absence, AbsenceKind};
use anygpu_vendor::Library;
use anygpu_vendor::api::{Api, GraphApi, VersionApi};
use anygpu_vendor::ffi::{Dialect::Cuda, output};

use crate::api::{CudaApi, NodeApi};
use crate::compiler::Compiler;
use crate::diagnosis;
use crate::library::Version;
use crate::status::CODES;

/// CUDA 12.0, which came with driver 525.
const MIN_VERSION: Version = Version(12_000);

/// A driver that is new enough, and has every function that is required.
#[derive(Debug)]
pub(crate) struct Driver {
    pub(crate) api: Api,
    pub(crate) cuda: CudaApi,
    pub(crate) graphs: Option<(GraphApi, NodeApi)>,
    pub(crate) version: Version,
    compiler: OnceLock<Result<Compiler, Absence>>,
}

impl Driver {
    pub(crate) fn bind(library: &Library) -> Result<Self, Absence> {
        let find = |name: &str| library.find(name);
        // SAFETY: the library is `libcuda`, and is never unloaded.
        let early = unsafe { VersionApi::bind(Cuda, CODES, find) };
        let early = early.map_err(|function| library.lacks(function, "CUDA"))?;
        // SAFETY: the pointer is valid to write, and this call needs no `cuInit`.
        let version = output(|version| unsafe { early.version(version) })
            .map(Version)
            .map_err(|failure| diagnosis::failed(library, failure))?;
        if version < MIN_VERSION {
            let reason =
                format!("{library} is a driver for {version}, and anygpu needs {MIN_VERSION}");
            return Err(Absence::new(AbsenceKind::TooOld, reason)
                .with_remedy("install NVIDIA driver 525 or later"));
        }
        let lacks = |function| library.lacks(function, version);
        // SAFETY: as for the first table.
        let (api, cuda) =
            unsafe { (Api::bind(Cuda, CODES, find), CudaApi::bind(Cuda, CODES, find)) };
        let (api, cuda) = (api.map_err(lacks)?, cuda.map_err(lacks)?);
        // SAFETY: as for the first table.
        let graphs = unsafe {
            GraphApi::bind(Cuda, CODES, find).ok().zip(NodeApi::bind(Cuda, CODES, find).ok())
        };
        Ok(Self { api, cuda, graphs, version, compiler: OnceLock::new() })
    }

    /// NVRTC, which the first call looks for.
    pub(crate) fn compiler(&self) -> Result<&Compiler, &Absence> {
        self.compiler.get_or_init(|| Compiler::load(self.version)).as_ref()
    }
}
