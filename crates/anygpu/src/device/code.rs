//! Each kernel's code on one device, compiled on first use.

use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::{Device, Held};
use crate::kernel::KernelId;
use crate::{Kernel, Operation, Result, hal, launch};

pub(super) type CodeTable = RwLock<FxHashMap<KernelId, Arc<Held<hal::Code>>>>;

impl Device {
    /// `kernel`'s code, which stays loaded until the kernel is dropped and its work is done.
    pub(crate) fn code(&self, kernel: &Kernel) -> Result<Arc<Held<hal::Code>>> {
        self.driver().check(Operation::Compile)?;
        let table = &self.0.code;
        if let Some(code) = table.read().get(&kernel.id()) {
            return Ok(Arc::clone(code));
        }
        // Threads that race here each compile, so that no launch waits on another kernel's turn.
        let code = Arc::new(self.driver().hold(self.compile(kernel)?));
        kernel.note_compiled_on(self);
        Ok(Arc::clone(table.write().entry(kernel.id()).or_insert(code)))
    }

    fn compile(&self, kernel: &Kernel) -> Result<hal::Code> {
        launch::check_fit(self, kernel)?;
        tracing::debug!(device = %self.id(), kernel = kernel.name(), "compiling");
        self.driver().call(Operation::Compile, |raw| {
            anygpu_compiler::on_large_stack(|| raw.compile(kernel.program()))
                .map_err(|cause| hal::Error::new(hal::ErrorKind::Other, cause.to_string()))?
        })
    }

    pub(crate) fn unload(&self, kernel: KernelId) {
        if self.driver().is_inherited() {
            return;
        }
        let Some(code) = self.0.code.write().remove(&kernel) else { return };
        for lane in self.0.lanes.all() {
            lane.keep(lane.submitted(), Box::new(Arc::clone(&code)), 0);
        }
    }
}
