//! Modules, which hipRTC compiles for each card's own architecture.

use std::ffi::c_void;
use std::ptr;

use anygpu_compiler::ir;
use anygpu_hal as hal;
use anygpu_vendor::driver::{Handle, Launch, Modules};
use anygpu_vendor::ffi::{Status, output};
use anygpu_vendor::{ENTRY_NAME, Signature};

use crate::device::Gpu;
use crate::{api, generate_source, status};

// SAFETY: each method is the runtime's function of that meaning.
unsafe impl Modules for Gpu {
    fn generate(&self, function: &ir::Function, signature: &Signature) -> hal::Result<Vec<u8>> {
        self.compiler.compile(&generate_source(function, signature), &self.architecture)
    }

    unsafe fn load(&self, image: &[u8]) -> hal::Result<Handle> {
        let Self { compiler, architecture, .. } = self;
        // SAFETY: the image is a whole code object, and outlives the module.
        let loaded =
            output(|it| unsafe { self.api().hipModuleLoadData(it, image.as_ptr().cast()) });
        loaded.map(Handle::new).map_err(|failure| match failure.code {
            status::NO_BINARY_FOR_GPU => failure.explained(format_args!(
                "{} compiled it for `{architecture}`, and {}",
                compiler.library,
                compiler.known()
            )),
            _ => failure.into(),
        })
    }

    unsafe fn unload(&self, module: Handle) -> Status {
        // SAFETY: the caller vouches for the module.
        unsafe { self.api().hipModuleUnload(module.get()) }
    }

    unsafe fn kernel(&self, module: Handle) -> Status<Handle> {
        let name = format!("{ENTRY_NAME}\0");
        // SAFETY: the name ends in a NUL. The module's card is current, or ROCm 6 would abort.
        output(|it| unsafe {
            self.api().hipModuleGetFunction(it, module.get(), name.as_ptr().cast())
        })
        .map(Handle::new)
    }

    unsafe fn launch(&self, stream: Handle, kernel: Handle, launch: Launch<'_>) -> Status {
        let Launch { groups: [gx, gy, gz], workgroup_size: [x, y, z], shared_bytes, block } =
            launch;
        let mut bytes = block.len();
        // The one way that AMD documents for a module's kernel. The order is fixed.
        let mut extra: [*mut c_void; 5] = [
            ptr::without_provenance_mut(api::LAUNCH_BUFFER_POINTER),
            block.as_mut_ptr().cast(),
            ptr::without_provenance_mut(api::LAUNCH_BUFFER_SIZE),
            (&raw mut bytes).cast(),
            ptr::without_provenance_mut(api::LAUNCH_END),
        ];
        let (kernel, stream) = (kernel.get(), stream.get());
        let (parameters, extra) = (ptr::null_mut(), extra.as_mut_ptr());
        // SAFETY: the block is all of the kernel's parameters, which the runtime copies before it
        // returns. The caller vouches for the rest.
        unsafe {
            self.api().hipModuleLaunchKernel(
                kernel,
                gx,
                gy,
                gz,
                x,
                y,
                z,
                shared_bytes,
                stream,
                parameters,
                extra,
            )
        }
    }
}
