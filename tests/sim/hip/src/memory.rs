//! Allocation, copies and fills.

use anygpu_sim_core::code::NOT_SUPPORTED;
use anygpu_sim_core::journal::require;
use anygpu_sim_core::{Handle, Location, Out, Outcome, export};

use crate::error::{INVALID_MEMCPY_DIRECTION, INVALID_PITCH_VALUE};
use crate::{LIBRARY, Runtime};

/// Whether the destination and the source must be on a device. `None` leaves it to the address.
type Direction = [Option<bool>; 2];

const UPLOAD: Direction = [Some(true), Some(false)];
const DOWNLOAD: Direction = [Some(false), Some(true)];
const WITHIN: Direction = [Some(true); 2];
/// A larger upload from pageable memory waits.
const STAGING_BYTES: usize = 1 << 20;
/// Coherent, mapped and NUMA. Pinned memory is coherent with one of these flags, or with none at all.
const COHERENT_FLAGS: u32 = 0x6000_0002;

fn direction(kind: u32) -> Outcome<Direction> {
    let kinds = [[Some(false); 2], UPLOAD, DOWNLOAD, WITHIN, [None; 2]];
    kinds.get(kind as usize).copied().ok_or(INVALID_MEMCPY_DIRECTION)
}

/// Checks the direction and the pitches of a copy of rows.
pub(crate) fn check_rows(kind: u32, pitches: [usize; 2]) -> Outcome {
    let is_known = direction(kind)? == WITHIN;
    require(is_known, NOT_SUPPORTED, "this copy is simulated only for device memory")?;
    let fits = pitches.into_iter().all(|pitch| pitch <= i32::MAX as usize);
    require(fits, INVALID_PITCH_VALUE, "a pitch is over the maximum")
}

impl Runtime {
    fn allocate(&mut self, len: usize, kind: fn(usize) -> Location) -> Outcome<usize> {
        let location = kind(self.current());
        if len == 0 { Ok(0) } else { self.machine.allocate(len, location) }
    }

    /// Waits for the device that owns the memory, but for no other that may be using it.
    fn free(&mut self, address: usize, kind: fn(usize) -> Location) -> Outcome {
        if address == 0 {
            return Ok(());
        }
        self.machine.wait_for_device(self.machine.owner(address, kind)?)?;
        self.machine.free(address, kind)
    }

    /// Queues a copy on `stream`, or without a stream acts as the functions that lack `Async`.
    fn copy(
        &mut self,
        (to, from, len): (usize, usize, usize),
        direction: Direction,
        stream: Option<Handle>,
    ) -> Outcome {
        if len == 0 {
            return Ok(());
        }
        let (queue, device) = self.stream(stream.unwrap_or(Handle::NULL))?;
        let machine = &mut self.machine;
        let (to, from) =
            (machine.endpoint(to, len, direction[0])?, machine.endpoint(from, len, direction[1])?);
        // SAFETY: the caller vouches for host memory, and a pageable destination is waited for.
        let copy = unsafe { machine.copy((to, from, len), queue, device) }?;
        let waits = match stream {
            None => to.device().is_none() || from.device().is_none(),
            Some(_) => to.is_pageable() || from.is_pageable() && len > STAGING_BYTES,
        };
        if waits { machine.wait(copy).map(|()| machine.flush()) } else { Ok(()) }
    }

    /// The devices are only checked to exist.
    fn copy_between(
        &mut self,
        copy: (usize, usize, usize),
        devices: [i32; 2],
        stream: Option<Handle>,
    ) -> Outcome {
        devices.into_iter().try_for_each(|device| self.machine.device(device).map(drop))?;
        self.copy(copy, WITHIN, stream)
    }

    fn fill(&mut self, to: usize, element: &[u8], count: usize, stream: Handle) -> Outcome {
        let (stream, device) = self.stream(stream)?;
        self.machine.fill((to, element, count), stream, device)
    }
}

export! {
    Work fn hipMemGetInfo(runtime, free: Out<usize>, total: Out<usize>) {
        let device = runtime.current();
        free.set_optional(runtime.machine.available(Location::Device(device)))?;
        total.set_optional(runtime.machine.cards[device].memory)
    }

    Work fn hipMalloc(runtime, address: Out<usize>, len: usize) {
        address.set(runtime.allocate(len, Location::Device)?)
    }

    Work fn hipHostMalloc(runtime, address: Out<usize>, len: usize, flags: u32) {
        let start = runtime.allocate(len, Location::Pinned)?;
        if flags != 0 && flags & COHERENT_FLAGS == 0 {
            runtime.machine.make_noncoherent(start);
        }
        address.set(start)
    }

    Finish fn hipFree(runtime, address: usize) {
        runtime.free(address, Location::Device)
    }

    Finish fn hipHostFree(runtime, address: usize) {
        runtime.free(address, Location::Pinned)
    }

    Work fn hipMemcpy(runtime, to: usize, from: usize, len: usize, kind: u32) {
        runtime.copy((to, from, len), direction(kind)?, None)
    }

    Work fn hipMemcpyAsync(runtime, to: usize, from: usize, len: usize, kind: u32, stream: Handle) {
        runtime.copy((to, from, len), direction(kind)?, Some(stream))
    }

    Work fn hipMemcpyHtoD(runtime, to: usize, from: usize, len: usize) {
        runtime.copy((to, from, len), UPLOAD, None)
    }

    Work fn hipMemcpyHtoDAsync(runtime, to: usize, from: usize, len: usize, stream: Handle) {
        runtime.copy((to, from, len), UPLOAD, Some(stream))
    }

    Work fn hipMemcpyDtoH(runtime, to: usize, from: usize, len: usize) {
        runtime.copy((to, from, len), DOWNLOAD, None)
    }

    Work fn hipMemcpyDtoHAsync(runtime, to: usize, from: usize, len: usize, stream: Handle) {
        runtime.copy((to, from, len), DOWNLOAD, Some(stream))
    }

    Work fn hipMemcpyDtoD(runtime, to: usize, from: usize, len: usize) {
        runtime.copy((to, from, len), WITHIN, None)
    }

    Work fn hipMemcpyDtoDAsync(runtime, to: usize, from: usize, len: usize, stream: Handle) {
        runtime.copy((to, from, len), WITHIN, Some(stream))
    }

    Work fn hipMemcpy2DAsync(
        runtime, to: usize, to_pitch: usize, from: usize, from_pitch: usize, len: usize,
        count: usize, kind: u32, stream: Handle,
    ) {
        check_rows(kind, [to_pitch, from_pitch])?;
        let (stream, device) = runtime.stream(stream)?;
        runtime.machine.copy_rows(((to, to_pitch), (from, from_pitch), len, count), stream, device)
    }

    Work fn hipPointerGetAttribute(runtime, value: Out<u32>, number: u32, address: usize) {
        let is_known = runtime.config.version.0 >= 6;
        require(is_known, NOT_SUPPORTED, "ROCm 5's sorts of memory are not simulated")?;
        value.set(runtime.machine.pointer_attribute(address, number)?)
    }

    Work fn hipMemcpyPeer(
        runtime, to: usize, to_device: i32, from: usize, from_device: i32, len: usize,
    ) {
        runtime.copy_between((to, from, len), [to_device, from_device], None)
    }

    Work fn hipMemcpyPeerAsync(
        runtime, to: usize, to_device: i32, from: usize, from_device: i32, len: usize,
        stream: Handle,
    ) {
        runtime.copy_between((to, from, len), [to_device, from_device], Some(stream))
    }

    Work fn hipMemsetD8(runtime, to: usize, value: u8, count: usize) {
        runtime.fill(to, &[value], count, Handle::NULL)
    }

    Work fn hipMemsetD16(runtime, to: usize, value: u16, count: usize) {
        runtime.fill(to, &value.to_le_bytes(), count, Handle::NULL)
    }

    Work fn hipMemsetD32(runtime, to: usize, value: u32, count: usize) {
        runtime.fill(to, &value.to_le_bytes(), count, Handle::NULL)
    }

    Work fn hipMemsetD8Async(runtime, to: usize, value: u8, count: usize, stream: Handle) {
        runtime.fill(to, &[value], count, stream)
    }

    Work fn hipMemsetD32Async(runtime, to: usize, value: u32, count: usize, stream: Handle) {
        runtime.fill(to, &value.to_le_bytes(), count, stream)
    }
}
