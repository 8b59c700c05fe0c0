//! What the driver says about its cards.

use anygpu_sim_core::code::NOT_SUPPORTED;
use anygpu_sim_core::journal::violation;
use anygpu_sim_core::{Card, Out, OutText, Outcome, export};

use crate::LIBRARY;

pub(crate) const MAX_THREADS: u32 = 1024;
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub(crate) const STATIC_SHARED_BYTES: u32 = 48 << 10;
pub(crate) const MULTIPROCESSORS: u32 = 4;
/// The threads that the whole card can hold at once.
pub(crate) const RESIDENT_THREADS: u32 = MULTIPROCESSORS * 2 * MAX_THREADS;

/// The compute capability, such as 86.
pub(crate) fn capability(card: &Card) -> u32 {
    card.architecture.trim_start_matches("sm_").parse().unwrap_or(0)
}

/// The shared memory that a kernel can opt in to.
pub(crate) fn max_shared_bytes(card: &Card) -> u32 {
    let kibibytes = match capability(card) {
        ..70 => 48,
        75 => 64,
        70..80 => 96,
        80 | 87 => 163,
        90..120 => 227,
        _ => 99,
    };
    kibibytes << 10
}

fn pci_bus(card: &Card) -> u32 {
    0x10 + card.index as u32
}

fn attribute(card: &Card, number: usize) -> Outcome<u32> {
    Ok(match number {
        1 => MAX_THREADS,
        2..=4 => MAX_BLOCK[number - 2],
        5..=7 => MAX_GRID[number - 5],
        8 => STATIC_SHARED_BYTES,
        9 => 64 << 10, // constant memory
        10 => card.lanes,
        12 | 82 => 64 << 10,  // registers of a block, and of a multiprocessor
        13 | 36 => 1_000_000, // clock rates
        16 => MULTIPROCESSORS,
        17 => card.display.into(),
        18 => card.integrated.into(),
        33 => pci_bus(card),
        37 => 256,     // memory bus width
        38 => 4 << 20, // L2 cache
        39 => RESIDENT_THREADS / MULTIPROCESSORS,
        75 => capability(card) / 10,
        76 => capability(card) % 10,
        81 | 97 => max_shared_bytes(card),
        // Overlap, mapped host memory, concurrent kernels, copy engines, unified addresses.
        15 | 19 | 31 | 40 | 41 => 1,
        // No compute mode, ECC, PCI device or domain, TCC, managed memory or pools.
        20 | 32 | 34 | 50 | 35 | 83 | 115 => 0,
        _ => return Err(violation(NOT_SUPPORTED, format!("attribute {number} is not simulated"))),
    })
}

export! {
    Query fn cuDeviceGetCount(driver, count: Out<i32>) {
        count.set(driver.machine.cards.len() as i32)
    }

    Query fn cuDeviceGet(driver, device: Out<i32>, ordinal: i32) {
        driver.machine.device(ordinal).and_then(|_| device.set(ordinal))
    }

    Query fn cuDeviceGetName(driver, name: OutText, capacity: i32, device: i32) {
        let text = format!("Simulated NVIDIA {}", driver.machine.card(device)?.architecture);
        // SAFETY: the caller states the buffer's capacity.
        unsafe { name.set(&text, capacity.max(0) as usize) }
    }

    Query fn cuDeviceGetPCIBusId(driver, id: OutText, capacity: i32, device: i32) {
        let text = format!("0000:{:02X}:00.0", pci_bus(driver.machine.card(device)?));
        // SAFETY: the caller states the buffer's capacity.
        unsafe { id.set(&text, capacity.max(0) as usize) }
    }

    Query fn cuDeviceGetAttribute(driver, value: Out<u32>, number: u32, device: i32) {
        value.set(attribute(driver.machine.card(device)?, number as usize)?)
    }

    Query fn cuDeviceTotalMem_v2(driver, bytes: Out<usize>, device: i32) {
        bytes.set(driver.machine.card(device)?.memory)
    }
}
