//! Allocations, fills and copies.
//!
//! Each goes through a stream: the plain forms use the default one, for which ours do not wait.

use anygpu_vendor::driver::{Handle, Memories};
use anygpu_vendor::ffi::{Status, output};

use crate::device::Context;

// SAFETY: each method is the driver's function of that meaning.
unsafe impl Memories for Context {
    unsafe fn allocate(&self, bytes: usize) -> Status<u64> {
        // SAFETY: the pointer is valid to write.
        output(|address| unsafe { self.api().cuMemAlloc_v2(address, bytes) })
    }

    unsafe fn free(&self, address: u64) -> Status {
        // SAFETY: the caller vouches for the address.
        unsafe { self.api().cuMemFree_v2(address) }
    }

    unsafe fn allocate_pinned(&self, bytes: usize) -> Status<Handle> {
        // SAFETY: the pointer is valid to write.
        output(|memory| unsafe { self.api().cuMemHostAlloc(memory, bytes, 0) }).map(Handle::new)
    }

    unsafe fn free_pinned(&self, memory: Handle) -> Status {
        // SAFETY: the caller vouches for the memory.
        unsafe { self.api().cuMemFreeHost(memory.get()) }
    }

    unsafe fn free_bytes(&self) -> Status<usize> {
        // SAFETY: both pointers are valid to write.
        output(|free| unsafe { self.api().cuMemGetInfo_v2(free, &mut 0) })
    }

    unsafe fn fill_bytes(&self, stream: Handle, target: u64, value: u8, count: usize) -> Status {
        // SAFETY: the caller vouches for the stream and the range.
        unsafe { self.api().cuMemsetD8Async(target, value, count, stream.get()) }
    }

    unsafe fn fill_words(&self, stream: Handle, target: u64, value: u32, count: usize) -> Status {
        // SAFETY: the caller vouches for the stream and the range.
        unsafe { self.api().cuMemsetD32Async(target, value, count, stream.get()) }
    }

    unsafe fn upload(&self, stream: Handle, target: u64, source: *const u8, len: usize) -> Status {
        // SAFETY: the caller vouches for the stream and both ranges.
        unsafe { self.api().cuMemcpyHtoDAsync_v2(target, source.cast(), len, stream.get()) }
    }

    unsafe fn download(&self, stream: Handle, target: *mut u8, source: u64, len: usize) -> Status {
        // SAFETY: the caller vouches for the stream and both ranges.
        unsafe { self.api().cuMemcpyDtoHAsync_v2(target.cast(), source, len, stream.get()) }
    }

    unsafe fn copy(&self, stream: Handle, target: u64, source: u64, len: usize) -> Status {
        // SAFETY: the caller vouches for the stream and both ranges.
        unsafe { self.api().cuMemcpyDtoDAsync_v2(target, source, len, stream.get()) }
    }
}
