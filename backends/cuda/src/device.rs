//! A card's primary context, which it shares with any other CUDA code in the process.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;
use std::sync::Arc;

use anygpu_hal::Ambient;
use anygpu_vendor::api::Api;
use anygpu_vendor::driver::{Card, Rows};
use anygpu_vendor::ffi::{Handle, Status, output};

use crate::driver::Driver;
use crate::status;
use crate::types::{CU_MEMHOSTALLOC_PORTABLE, CU_MEMORYTYPE_DEVICE, CUDA_MEMCPY2D};

/// Threads in a warp, on every NVIDIA card.
pub(crate) const WARP_SIZE: u32 = 32;

pub(crate) struct Context {
    pub(crate) driver: Arc<Driver>,
    /// The 86 of `sm_86`.
    pub(crate) architecture: u32,
    device: c_int,
    pub(crate) primary: Handle,
    /// Whether the system ends long kernels, as it does on a card that drives a display.
    has_watchdog: bool,
}

impl Context {
    /// Retaining a context does not make it current.
    pub(crate) fn retain(
        driver: &Arc<Driver>,
        device: c_int,
        architecture: u32,
        has_watchdog: bool,
    ) -> Status<Self> {
        // SAFETY: the pointer is valid to write.
        let primary = output(|it| unsafe { driver.cuda.cuDevicePrimaryCtxRetain(it, device) })?;
        Ok(Self { driver: Arc::clone(driver), architecture, device, primary, has_watchdog })
    }
}

// SAFETY: an `Ambient` is a raw context, which may be null. Setting one creates nothing, as
// setting a device through the runtime API would.
unsafe impl Card for Context {
    const PINNED_FLAGS: c_uint = CU_MEMHOSTALLOC_PORTABLE;

    fn api(&self) -> &Api {
        &self.driver.api
    }

    fn device(&self) -> c_int {
        self.device
    }

    fn ambient(&self) -> Ambient {
        Ambient(self.primary.get::<c_void>().expose_provenance())
    }

    fn current(&self) -> Status<Ambient> {
        // SAFETY: the pointer is valid to write.
        let context = output(|context| unsafe { self.driver.cuda.cuCtxGetCurrent(context) })?;
        Ok(Ambient(context.expose_provenance()))
    }

    unsafe fn make_current(&self, Ambient(context): Ambient) -> Status {
        // SAFETY: the driver gave this context. It replaces the top of the thread's stack, and
        // null pops what an earlier call put on an empty one.
        unsafe { self.driver.cuda.cuCtxSetCurrent(ptr::with_exposed_provenance_mut(context)) }
    }

    fn raw_context(&self) -> Option<Handle> {
        Some(self.primary)
    }

    /// Windows resets the card behind the driver's back, which then reports only a failure.
    fn may_be_watchdog(&self, code: c_int) -> bool {
        self.has_watchdog && matches!(code, status::LAUNCH_FAILED | status::UNKNOWN)
    }

    unsafe fn exchange_capture_mode(&self, mut mode: u32) -> Status<u32> {
        // SAFETY: the pointer is valid to read and write.
        unsafe { self.driver.cuda.cuThreadExchangeStreamCaptureMode(&raw mut mode) }.map(|()| mode)
    }

    unsafe fn copy_rows(&self, stream: Handle, rows: Rows) -> Status<bool> {
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CU_MEMORYTYPE_DEVICE,
            srcDevice: rows.source,
            srcPitch: rows.source_pitch,
            dstMemoryType: CU_MEMORYTYPE_DEVICE,
            dstDevice: rows.target,
            dstPitch: rows.target_pitch,
            WidthInBytes: rows.len,
            Height: rows.count,
            ..CUDA_MEMCPY2D::default()
        };
        // SAFETY: the caller vouches for the stream and the rows.
        match unsafe { self.driver.cuda.cuMemcpy2DAsync_v2(&raw const copy, stream) } {
            // It may refuse any pitch that it did not choose itself.
            Err(failure) if failure.code == status::INVALID_VALUE => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    unsafe fn connect(&self, peer: &Self) -> Status<bool> {
        // SAFETY: the peer's context is retained, and the flags must be zero.
        let enabled = unsafe { self.driver.cuda.cuCtxEnablePeerAccess(peer.primary, 0) };
        enabled.map(|()| true).or_else(|failure| match failure.code {
            status::PEER_ACCESS_ENABLED => Ok(true),
            status::NO_PEER_ACCESS | status::TOO_MANY_PEERS => Ok(false),
            _ => Err(failure),
        })
    }

    unsafe fn copy_from_peer(
        &self,
        stream: Handle,
        target: u64,
        (peer, source): (&Self, u64),
        len: usize,
    ) -> Status {
        let (here, there) = (self.primary, peer.primary);
        // SAFETY: the caller vouches for the stream and both ranges.
        unsafe { self.driver.cuda.cuMemcpyPeerAsync(target, here, source, there, len, stream) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes the one retain, and everything created in the context kept `self`
        // alive.
        if let Err(failure) = unsafe { self.driver.cuda.cuDevicePrimaryCtxRelease_v2(self.device) }
        {
            tracing::debug!(%failure, "cannot release the context");
        }
    }
}
