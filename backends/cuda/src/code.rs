//! Modules, which the driver compiles from PTX.

use std::ffi::c_void;
use std::ptr;

use anygpu_compiler::ir;
use anygpu_hal as hal;
use anygpu_vendor::driver::{Handle, Launch, Modules};
use anygpu_vendor::ffi::{self, Status, output};
use anygpu_vendor::{ENTRY_NAME, Signature};
use cudarc::driver::sys::CUjit_option::{
    CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
};

use crate::device::Context;
use crate::{generate_ptx, status};

const LOG_BYTES: usize = 4 << 10;

// SAFETY: each method is the driver's function of that meaning.
unsafe impl Modules for Context {
    fn generate(&self, function: &ir::Function, signature: &Signature) -> hal::Result<Vec<u8>> {
        Ok((generate_ptx(function, signature) + "\0").into_bytes())
    }

    unsafe fn load(&self, ptx: &[u8]) -> hal::Result<Handle> {
        let mut log = vec![0u8; LOG_BYTES];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number is passed in place of its pointer.
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
        let (count, options) = (options.len() as u32, options.as_mut_ptr());
        // SAFETY: the text ends in a NUL, each option has its value, and the log has that size.
        let loaded = output(|module| unsafe {
            self.api().cuModuleLoadDataEx(
                module,
                ptx.as_ptr().cast(),
                count,
                options,
                values.as_mut_ptr(),
            )
        });
        loaded.map(Handle::new).map_err(|failure| match ffi::text(&log) {
            _ if failure.code == status::PTX_TOO_NEW => {
                let ptx = ffi::text(ptx);
                let version = ptx.lines().find_map(|line| line.strip_prefix(".version "));
                let (version, driver) = (version.unwrap_or("?"), self.driver_version());
                failure
                    .explained(format_args!("it is PTX {version}, and the driver is for {driver}"))
            }
            log if log.is_empty() => failure.into(),
            log => failure.explained(log),
        })
    }

    unsafe fn unload(&self, module: Handle) -> Status {
        // SAFETY: the caller vouches for the module.
        unsafe { self.api().cuModuleUnload(module.get()) }
    }

    unsafe fn kernel(&self, module: Handle) -> Status<Handle> {
        let name = format!("{ENTRY_NAME}\0");
        // SAFETY: the caller vouches for the module, and the name ends in a NUL.
        output(|it| unsafe {
            self.api().cuModuleGetFunction(it, module.get(), name.as_ptr().cast())
        })
        .map(Handle::new)
    }

    unsafe fn launch(&self, stream: Handle, kernel: Handle, launch: Launch<'_>) -> Status {
        let Launch { groups: [gx, gy, gz], workgroup_size: [x, y, z], shared_bytes, block } =
            launch;
        let mut parameters = [block.as_mut_ptr().cast::<c_void>()];
        let (kernel, stream) = (kernel.get(), stream.get());
        let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the kernel has one parameter, of the block's size, which the driver copies
        // before it returns. The caller vouches for the rest.
        unsafe {
            self.api().cuLaunchKernel(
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
