//! Allocation, copies and fills, each with the least synchronisation that CUDA promises.

use anygpu_sim_core::code::{INVALID_VALUE, NOT_SUPPORTED};
use anygpu_sim_core::journal::require;
use anygpu_sim_core::{Handle, Location, Out, Outcome, Pitched, export};

use crate::{Driver, LIBRARY};

/// An address, and whether it must be on a device.
type End = (usize, Option<bool>);

const DEVICE: Option<bool> = Some(true);
const HOST: Option<bool> = Some(false);

const MEMORY_TYPE_DEVICE: u32 = 2;
/// The pitches that the driver itself chooses are multiples of this.
const PITCH_ALIGNMENT: usize = 512;

/// One half of `CUDA_MEMCPY2D`.
#[repr(C)]
struct End2d {
    x: usize,
    y: usize,
    memory_type: u32,
    _host: usize,
    device: usize,
    _array: usize,
    pitch: usize,
}

#[repr(C)]
struct Copy2d {
    from: End2d,
    to: End2d,
    len: usize,
    count: usize,
}

impl End2d {
    fn rows(&self) -> Outcome<Pitched> {
        let start = self.device + self.y * self.pitch + self.x;
        pitched(self.memory_type, start, self.pitch)
    }
}

/// Checks one end of a copy of rows.
pub(crate) fn pitched(memory_type: u32, start: usize, pitch: usize) -> Outcome<Pitched> {
    let is_known = memory_type == MEMORY_TYPE_DEVICE;
    require(is_known, NOT_SUPPORTED, "2D copies are simulated only for device memory")?;
    require(pitch <= i32::MAX as usize, INVALID_VALUE, "the pitch is over the maximum")?;
    // The driver may refuse a pitch that is not its own, so a caller must be ready for that.
    if pitch.is_multiple_of(PITCH_ALIGNMENT) { Ok((start, pitch)) } else { Err(INVALID_VALUE) }
}

impl Driver {
    fn allocate(&mut self, out: Out<usize>, len: usize, kind: fn(usize) -> Location) -> Outcome {
        let device = self.current()?;
        require(len > 0, INVALID_VALUE, "an allocation cannot be empty")?;
        out.set(self.machine.allocate(len, kind(device))?)
    }

    fn free(&mut self, address: usize, kind: fn(usize) -> Location) -> Outcome {
        self.current()?;
        self.machine.free(address, kind)
    }

    /// Queues a copy on `stream`, or without a stream acts as the functions that lack `Async`,
    /// which are partly synchronous.
    fn copy(&mut self, to: End, from: End, len: usize, stream: Option<Handle>) -> Outcome {
        let device = self.current()?;
        if len == 0 {
            return Ok(());
        }
        let machine = &mut self.machine;
        let (to, from) =
            (machine.endpoint(to.0, len, to.1)?, machine.endpoint(from.0, len, from.1)?);
        let is_staged = from.is_pageable() && to.device().is_some();
        if stream.is_none() && is_staged {
            let earlier = machine.stream_work(Handle::NULL, device)?;
            machine.wait(earlier)?;
        }
        // SAFETY: the API asks its caller to keep host memory valid until the copy has been made.
        let copy =
            unsafe { machine.copy((to, from, len), stream.unwrap_or(Handle::NULL), device) }?;
        let involves_host = to.device().is_none() || from.device().is_none();
        if stream.is_none() && involves_host && !is_staged { machine.wait(copy) } else { Ok(()) }
    }

    fn copy_between(
        &mut self,
        ends: [(usize, Handle); 2],
        len: usize,
        stream: Option<Handle>,
    ) -> Outcome {
        let mut devices = vec![self.current()?];
        for (address, context) in ends.into_iter().filter(|_| len > 0) {
            let device = self.active(context)?;
            let is_there = self.machine.endpoint(address, len, DEVICE)?.device() == Some(device);
            require(is_there, INVALID_VALUE, "the memory does not belong to the stated context")?;
            devices.push(device);
        }
        // The form without `Async` is ordered against the work of all three devices.
        if stream.is_none() {
            let earlier = devices.iter().flat_map(|at| self.machine.device_work(*at)).collect();
            self.machine.order(Handle::NULL, devices[0], earlier)?;
        }
        self.copy((ends[0].0, DEVICE), (ends[1].0, DEVICE), len, stream)?;
        if stream.is_none() {
            let copy = self.machine.stream_work(Handle::NULL, devices[0])?;
            devices.iter().try_for_each(|at| self.machine.order(Handle::NULL, *at, vec![copy]))?;
        }
        Ok(())
    }

    fn fill(&mut self, to: usize, element: &[u8], count: usize, stream: Handle) -> Outcome {
        let device = self.current()?;
        self.machine.fill((to, element, count), stream, device)
    }
}

export! {
    Work fn cuMemGetInfo_v2(driver, free: Out<usize>, total: Out<usize>) {
        let device = driver.current()?;
        free.set_optional(driver.machine.available(Location::Device(device)))?;
        total.set_optional(driver.machine.cards[device].memory)
    }

    Work fn cuMemAlloc_v2(driver, address: Out<usize>, len: usize) {
        driver.allocate(address, len, Location::Device)
    }

    Work fn cuMemHostAlloc(driver, address: Out<usize>, len: usize, flags: u32) {
        require(flags < 8, INVALID_VALUE, "unknown flags")?;
        driver.allocate(address, len, Location::Pinned)
    }

    Finish fn cuMemFree_v2(driver, address: usize) {
        driver.free(address, Location::Device)
    }

    Finish fn cuMemFreeHost(driver, address: usize) {
        driver.free(address, Location::Pinned)
    }

    Work fn cuMemcpyHtoD_v2(driver, to: usize, from: usize, len: usize) {
        driver.copy((to, DEVICE), (from, HOST), len, None)
    }

    Work fn cuMemcpyHtoDAsync_v2(driver, to: usize, from: usize, len: usize, stream: Handle) {
        driver.copy((to, DEVICE), (from, HOST), len, Some(stream))
    }

    Work fn cuMemcpyDtoH_v2(driver, to: usize, from: usize, len: usize) {
        driver.copy((to, HOST), (from, DEVICE), len, None)
    }

    Work fn cuMemcpyDtoHAsync_v2(driver, to: usize, from: usize, len: usize, stream: Handle) {
        driver.copy((to, HOST), (from, DEVICE), len, Some(stream))
    }

    Work fn cuMemcpyDtoD_v2(driver, to: usize, from: usize, len: usize) {
        driver.copy((to, DEVICE), (from, DEVICE), len, None)
    }

    Work fn cuMemcpyDtoDAsync_v2(driver, to: usize, from: usize, len: usize, stream: Handle) {
        driver.copy((to, DEVICE), (from, DEVICE), len, Some(stream))
    }

    Work fn cuMemcpy2DAsync_v2(driver, copy: &Copy2d, stream: Handle) {
        let device = driver.current()?;
        let rows = (copy.to.rows()?, copy.from.rows()?, copy.len, copy.count);
        driver.machine.copy_rows(rows, stream, device)
    }

    Work fn cuPointerGetAttribute(driver, value: Out<u32>, number: u32, address: usize) {
        value.set(driver.machine.pointer_attribute(address, number)?)
    }

    Work fn cuMemcpyPeer(
        driver, to: usize, to_context: Handle, from: usize, from_context: Handle, len: usize,
    ) {
        driver.copy_between([(to, to_context), (from, from_context)], len, None)
    }

    Work fn cuMemcpyPeerAsync(
        driver, to: usize, to_context: Handle, from: usize, from_context: Handle, len: usize,
        stream: Handle,
    ) {
        driver.copy_between([(to, to_context), (from, from_context)], len, Some(stream))
    }

    Work fn cuMemsetD8_v2(driver, to: usize, value: u8, count: usize) {
        driver.fill(to, &[value], count, Handle::NULL)
    }

    Work fn cuMemsetD16_v2(driver, to: usize, value: u16, count: usize) {
        driver.fill(to, &value.to_le_bytes(), count, Handle::NULL)
    }

    Work fn cuMemsetD32_v2(driver, to: usize, value: u32, count: usize) {
        driver.fill(to, &value.to_le_bytes(), count, Handle::NULL)
    }

    Work fn cuMemsetD8Async(driver, to: usize, value: u8, count: usize, stream: Handle) {
        driver.fill(to, &[value], count, stream)
    }

    Work fn cuMemsetD32Async(driver, to: usize, value: u32, count: usize, stream: Handle) {
        driver.fill(to, &value.to_le_bytes(), count, stream)
    }
}
