//! Each kernel's code on one device. Once its kernel is gone, it is unloaded when the device next
//! compiles, or is trimmed.

use std::sync::{Arc, Weak};

use anygpu_compiler::Variant;
use rustc_hash::FxHashMap;

use super::driver::Resource;
use super::queue::QueuePool;
use super::split::Split;
use crate::kernel::{self, Definition, KernelId};
use crate::sync::Mutex;
use crate::sync::atomic::{self, Ordering};
use crate::{Kernel, Result, hal};

/// Something that a backend can launch, and the name of its kernel.
#[derive(Clone)]
pub(crate) struct Code {
    pub(crate) raw: hal::Code,
    pub(super) name: Arc<str>,
}

/// All that a device has compiled for one kernel.
pub(crate) struct Loaded {
    pub(crate) code: Code,
    /// For native code, the most dynamic shared memory that a launch may ask for. `None` for WGSL.
    pub(crate) native_shared_bytes: Option<u32>,
    /// Whether no launch can give the code just its own arguments: it is native, or has a debug log.
    pub(crate) needs_adapting: bool,
    /// If its WGSL prints or asserts, the size of the log, and the form of it that this device runs.
    pub(crate) logging: Option<(u64, hal::Program)>,
    pub(crate) split: Split,
    /// The variants that launches have asked for, with `None` for one that the device lacks.
    pub(super) variants: Mutex<Vec<(Variant, Option<Code>)>>,
}

pub(super) type Entry = Arc<Resource<Loaded>>;

/// One thread holds the lock while it compiles, and the threads that wait for it share the outcome.
type Compilation = Mutex<Option<Result<Entry>>>;

#[derive(Default)]
pub(super) struct CodeTable {
    loaded: Mutex<FxHashMap<KernelId, (Weak<Definition>, Entry)>>,
    compiling: Mutex<FxHashMap<KernelId, Arc<Compilation>>>,
}

impl CodeTable {
    /// `kernel`'s code, if it has been compiled.
    #[inline(always)]
    pub(super) fn get(&self, kernel: &Kernel) -> Option<Entry> {
        self.loaded.lock().get(&kernel.id()).map(|(_, code)| Arc::clone(code))
    }

    /// `kernel`'s code, from `compile` unless another thread gets there first.
    pub(super) fn get_or_insert(
        &self,
        kernel: &Kernel,
        compile: impl FnOnce() -> Result<Resource<Loaded>>,
    ) -> Result<Entry> {
        let compilation = Arc::clone(self.compiling.lock().entry(kernel.id()).or_default());
        let insert = || {
            let code = Arc::new(compile()?);
            self.loaded.lock().insert(kernel.id(), (kernel.downgrade(), Arc::clone(&code)));
            Ok(code)
        };
        let mut outcome = compilation.lock();
        let first = || {
            let code = self.get(kernel).map_or_else(insert, Ok);
            self.compiling.lock().remove(&kernel.id());
            code
        };
        outcome.get_or_insert_with(first).clone()
    }

    /// Unloads the code of every kernel that the program has dropped, cached or not.
    pub(super) fn trim(&self, queues: &QueuePool) {
        let kernels: Vec<_> = self.loaded.lock().keys().copied().collect();
        kernel::evict_unused(&kernels);
        self.unload_unused(queues);
    }

    /// Unloads the code of the kernels that are gone, once the work that is queued now is done.
    pub(super) fn unload_unused(&self, queues: &QueuePool) {
        let unused: Vec<_> =
            self.loaded.lock().extract_if(|_, (kernel, _)| kernel.strong_count() == 0).collect();
        if !unused.is_empty() {
            // `strong_count` is a relaxed load, and we must see the tickets of the last launches.
            atomic::fence(Ordering::Acquire);
            queues.retire(Arc::new(unused));
        }
    }
}
