//! Copies and fills. Their memory is checked when they are queued, and again when they run.

use std::{ptr, slice};

use crate::code::{ILLEGAL_ADDRESS, INVALID_VALUE};
use crate::journal::{require, violation};
use crate::memory::Memory;
use crate::queue::Work;
use crate::{Fault, Handle, Location, Machine, Outcome, Peers, QueuePosition};

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    address: usize,
    /// `None` for pageable host memory.
    location: Option<Location>,
}

impl Endpoint {
    /// The device, if this is device memory.
    pub fn device(self) -> Option<usize> {
        self.location.filter(|at| matches!(at, Location::Device(_))).map(Location::device)
    }

    /// Whether this is host memory that the driver did not allocate.
    pub fn is_pageable(self) -> bool {
        self.location.is_none()
    }

    fn open(self, memory: &mut Memory) -> Result<*mut u8, Fault> {
        if !self.is_pageable() && memory.open(self.address).is_none() {
            let message = format!("a queued transfer uses {:#x}, which was freed", self.address);
            return Err(Fault { code: ILLEGAL_ADDRESS, message });
        }
        Ok(self.address as *mut u8)
    }
}

/// One end of a copy of rows: the address of the first, and the bytes from one to the next.
pub type Pitched = (usize, usize);

#[derive(Clone)]
pub(crate) struct Transfer {
    to: Endpoint,
    len: usize,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// Read as late as possible.
    Memory(Endpoint),
    /// Repeated to fill the destination. An upload from pageable memory is kept as a pattern that
    /// is as long as the destination.
    Pattern(Vec<u8>),
}

impl Transfer {
    pub(crate) fn run(self, memory: &mut Memory) -> Result<(), Fault> {
        let to = self.to.open(memory)?;
        match self.source {
            Source::Memory(from) => {
                let from = from.open(memory)?;
                if let Some(writes) = memory.unflushed(self.to.address) {
                    // SAFETY: the source is an open allocation that was checked to be long enough.
                    let bytes = unsafe { slice::from_raw_parts(from, self.len) };
                    writes.push((self.to.address, bytes.into()));
                    return Ok(());
                }
                // SAFETY: each endpoint is an open allocation that was checked to be long enough,
                // or pageable memory that the caller of `copy` vouched for.
                unsafe { ptr::copy(from, to, self.len) };
            }
            Source::Pattern(pattern) => {
                // SAFETY: as above.
                let to = unsafe { slice::from_raw_parts_mut(to, self.len) };
                to[..pattern.len()].copy_from_slice(&pattern);
                let mut done = pattern.len();
                while done < to.len() {
                    let more = done.min(to.len() - done);
                    to.copy_within(..more, done);
                    done += more;
                }
            }
        }
        Ok(())
    }
}

impl Machine {
    /// Classifies `len` bytes at `address`, which must be device memory if `on_device` is
    /// `Some(true)`, and host memory if it is `Some(false)`.
    pub fn endpoint(
        &self,
        address: usize,
        len: usize,
        on_device: Option<bool>,
    ) -> Outcome<Endpoint> {
        let refuse =
            |why| Err(violation(INVALID_VALUE, format!("{len} bytes at {address:#x} {why}")));
        let endpoint = match self.memory.find(address) {
            Some((range, _)) if len > range.end - address => {
                return refuse("overrun an allocation");
            }
            Some((_, location)) => Endpoint { address, location: Some(location) },
            None if address == 0 || self.memory.was_freed(address) => {
                return refuse("do not exist");
            }
            None => Endpoint { address, location: None },
        };
        match on_device {
            Some(true) if endpoint.is_pageable() => refuse("are not device memory"),
            Some(false) if endpoint.device().is_some() => refuse("are not host memory"),
            _ => Ok(endpoint),
        }
    }

    /// Queues a copy of a positive length. A pageable source is read at once.
    ///
    /// # Safety
    /// Both endpoints were classified with `len`. A pageable source is readable now, and a pageable
    /// destination stays writable until the copy has been waited for.
    pub unsafe fn copy(
        &mut self,
        copy: (Endpoint, Endpoint, usize),
        stream: Handle,
        current: usize,
    ) -> Outcome<QueuePosition> {
        let queue = self.queue(stream, current)?;
        // SAFETY: the caller's promise is the same.
        let work = unsafe { self.copy_work(copy) }?;
        Ok(self.submit(queue, work, Vec::new()))
    }

    /// Queues a copy of `count` rows of `len` bytes within device memory, the last row first.
    pub fn copy_rows(
        &mut self,
        rows: (Pitched, Pitched, usize, usize),
        stream: Handle,
        current: usize,
    ) -> Outcome {
        let queue = self.queue(stream, current)?;
        for work in self.rows_work(rows)? {
            self.submit(queue, work, Vec::new());
        }
        Ok(())
    }

    /// Queues a fill of `count` elements with `element`.
    pub fn fill(
        &mut self,
        fill @ (_, _, count): (usize, &[u8], usize),
        stream: Handle,
        current: usize,
    ) -> Outcome {
        let queue = self.queue(stream, current)?;
        if count > 0 {
            let work = self.fill_work(fill, self.queues[queue].device)?;
            self.submit(queue, work, Vec::new());
        }
        Ok(())
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn copy_work(&self, (to, from, len): (Endpoint, Endpoint, usize)) -> Outcome<Work> {
        require(to.address.abs_diff(from.address) >= len, INVALID_VALUE, "the ranges overlap")?;
        let is_peer = to.device().zip(from.device()).is_some_and(|(to, from)| to != from);
        if is_peer && self.peers == Peers::Lossy {
            return Ok(Work::Nothing);
        }
        let source = if from.is_pageable() {
            // SAFETY: the caller vouches for a pageable source.
            Source::Pattern(unsafe { slice::from_raw_parts(from.address as *const u8, len) }.into())
        } else {
            Source::Memory(from)
        };
        Ok(Work::Transfer(Transfer { to, len, source }))
    }

    pub(crate) fn rows_work(
        &self,
        (to, from, len, count): (Pitched, Pitched, usize, usize),
    ) -> Outcome<Vec<Work>> {
        require(len <= to.1.min(from.1), INVALID_VALUE, "a row is longer than its pitch")?;
        let copy = |row: usize| {
            let endpoint = |(start, pitch): Pitched| {
                // All the rows so far are in one allocation.
                self.endpoint(start, row.saturating_mul(pitch).saturating_add(len), Some(true))?;
                self.endpoint(start + row * pitch, len, Some(true))
            };
            let copy = (endpoint(to)?, endpoint(from)?, len);
            // SAFETY: both were classified with `len`, and neither is pageable.
            unsafe { self.copy_work(copy) }
        };
        (0..count).rev().filter(|_| len > 0).map(copy).collect()
    }

    /// A fill of a positive `count`, which `device` is to run.
    pub(crate) fn fill_work(
        &self,
        (address, element, count): (usize, &[u8], usize),
        device: usize,
    ) -> Outcome<Work> {
        require(address.is_multiple_of(element.len()), INVALID_VALUE, "the address is misaligned")?;
        let len = count.saturating_mul(element.len());
        let to = self.endpoint(address, len, Some(true))?;
        let is_local = to.device().is_none_or(|owner| owner == device);
        require(is_local, INVALID_VALUE, "the memory and the stream are on different devices")?;
        Ok(Work::Transfer(Transfer { to, len, source: Source::Pattern(element.into()) }))
    }
}
