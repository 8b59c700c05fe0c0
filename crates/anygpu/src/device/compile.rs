//! Compiling a kernel, or a variant of it, when a device first needs it.

use std::time::SystemTime;

use anygpu_compiler::Variant;

use super::code::{Code, Entry, Loaded};
use super::fit;
use super::handle::Device;
use super::queue::Activity;
use super::split::Split;
use crate::kernel::{Native, Versions};
use crate::sync::Mutex;
use crate::{Error, Kernel, Operation, Result, hal};

impl Device {
    /// Compiles `kernel` for this device now, rather than at its first launch.
    pub fn prepare(&self, kernel: &Kernel) -> Result<()> {
        self.runs_natively(kernel).map(drop)
    }

    /// [Prepares](Self::prepare) `kernel`, and says whether this device runs one of its
    /// [native](Kernel::native) versions rather than its WGSL.
    pub fn runs_natively(&self, kernel: &Kernel) -> Result<bool> {
        self.driver().check(Operation::Compile)?;
        Ok(self.code(kernel)?.native_shared_bytes.is_some())
    }

    /// `kernel`'s code, which stays loaded at least until the kernel is dropped and its work is
    /// done. A forked child must not ask.
    #[inline(always)]
    pub(crate) fn code(&self, kernel: &Kernel) -> Result<Entry> {
        self.0.code.get(kernel).map_or_else(|| self.load(kernel), Ok)
    }

    /// The code for a variant of `kernel`'s WGSL, or `None` if the device cannot run that. It stays
    /// loaded as long as `loaded`, which is the kernel's [code](Self::code).
    pub(crate) fn variant(
        &self,
        kernel: &Kernel,
        loaded: &Loaded,
        variant: Variant,
    ) -> Result<Option<Code>> {
        let mut variants = loaded.variants.lock();
        if let Some((_, code)) = variants.iter().find(|(known, _)| *known == variant) {
            return Ok(code.clone());
        }
        let compile = || self.compile_variant(kernel, &variant);
        let raw = self.retry_on_oom(|| self.observe(kernel, compile))?;
        let code = raw.map(|raw| Code { raw, name: loaded.code.name.clone() });
        variants.push((variant, code.clone()));
        Ok(code)
    }

    #[cold]
    fn load(&self, kernel: &Kernel) -> Result<Entry> {
        self.0.code.get_or_insert(kernel, || {
            self.0.code.unload_unused(&self.0.queues);
            let (raw, native_shared_bytes) =
                self.retry_on_oom(|| self.observe(kernel, || self.compile(kernel)))?;
            let wgsl = kernel.wgsl_program().map(|it| it.for_features(self.info().features));
            let logging = wgsl.and_then(|it| Some((it.internal().debug_log()?.size(), it)));
            Ok(self.driver().own(Loaded {
                code: Code { raw, name: kernel.name().into() },
                native_shared_bytes,
                needs_adapting: native_shared_bytes.is_some() || logging.is_some(),
                logging,
                split: Split::new(kernel.workgroup_size(), &self.info().limits),
                variants: Mutex::default(),
            }))
        })
    }

    /// Runs `compile` in a span, and tells the profiler of it.
    fn observe<T>(&self, kernel: &Kernel, compile: impl FnOnce() -> Result<T>) -> Result<T> {
        let (name, start) = (kernel.name(), SystemTime::now());
        let span = tracing::debug_span!("compile", device = %self.id(), kernel = name).entered();
        let code = compile();
        // End the span first: a subscriber that panicked during the return would leak `code`.
        drop(span);
        let activity =
            Activity { operation: Operation::Compile, kernel: Some(name.into()), bytes: 0 };
        self.queue().timer().add_on_host(activity, start);
        code
    }

    /// The code, and for native code the most dynamic shared memory that it may have.
    fn compile(&self, kernel: &Kernel) -> Result<(hal::Code, Option<u32>)> {
        fit::check_fit(self, kernel)?;
        let compile_wgsl = |wgsl: &hal::Program| {
            let wgsl = &wgsl.for_features(self.info().features);
            fit::check_wgsl(self, kernel, wgsl)?;
            Ok((self.call_compiler(|raw| raw.compile(wgsl))?, None))
        };
        match kernel.versions() {
            Versions::Wgsl(wgsl) => compile_wgsl(wgsl),
            Versions::Native(native, wgsl) => match (self.compile_native(kernel, native), wgsl) {
                (Err(Error::NoVersion { cause, .. }), Some(wgsl)) => {
                    tracing::info!(device = %self.id(), kernel = kernel.name(), %cause, "runs WGSL");
                    compile_wgsl(wgsl)
                }
                (outcome, _) => outcome.map(|it| (it.code, Some(it.max_shared_bytes))),
            },
        }
    }

    fn compile_native(&self, kernel: &Kernel, native: &Native) -> Result<hal::NativeCode> {
        // SAFETY: `check_fit` held the workgroup to the limits, and whoever built the kernel
        // vouched for its code.
        match self.call_compiler(|raw| unsafe { raw.compile_native(&native.program) }) {
            Err(Error::Backend { device, cause, .. }) if is_unsupported(&cause) => {
                let mut formats: Vec<_> =
                    native.program.images.iter().map(|it| format!("{it:?}")).collect();
                formats.dedup();
                let (kernel, formats) = (kernel.name().to_owned(), formats.join(", "));
                Err(Error::NoVersion { kernel, device, formats, cause })
            }
            outcome => outcome,
        }
    }

    fn compile_variant(&self, kernel: &Kernel, variant: &Variant) -> Result<Option<hal::Code>> {
        let Some(wgsl) = kernel.wgsl_program() else { return Ok(None) };
        let wgsl = &wgsl.for_features(self.info().features);
        fit::check_wgsl(self, kernel, wgsl)?;
        let cause = match wgsl.internal().with_variant(variant.clone()).map(hal::Program::new) {
            Ok(program) => match self.call_compiler(|raw| raw.compile_variant(&program)) {
                Err(Error::Backend { cause, .. }) if is_unsupported(&cause) => cause.to_string(),
                outcome => return outcome.map(Some),
            },
            Err(cause) => cause.to_string(),
        };
        let (device, kernel) = (self.id(), kernel.name());
        tracing::warn!(%device, kernel, ?variant, cause, "such launches need a copy or a wait");
        Ok(None)
    }

    fn call_compiler<T: Send>(
        &self,
        compile: impl FnOnce(&dyn hal::Device) -> hal::Result<T> + Send,
    ) -> Result<T> {
        // The compiler runs on another thread, whose events should belong to the current span.
        let span = tracing::Span::current();
        self.driver().call(Operation::Compile, |raw| {
            anygpu_compiler::on_large_stack(|| span.in_scope(|| compile(raw)))
                .map_err(|cause| hal::Error::new(hal::ErrorKind::Other, cause.to_string()))?
        })
    }
}

fn is_unsupported(cause: &hal::Error) -> bool {
    cause.kind() == hal::ErrorKind::Unsupported
}
