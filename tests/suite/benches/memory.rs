//! Memory at its extremes, on the best device or the one in `ANYGPU_DEVICE`: what the process holds
//! over many launches that never wait, and a buffer past 4 GiB.

use std::error::Error;
use std::time::Instant;

use anygpu::{Device, Grid, Kernel};

const LAUNCHES: u32 = 100_000;
const LARGE_BYTES: u64 = 5 << 30;

const ADD_INDEX: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> extra: u32;
    @compute @workgroup_size(256)
    fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += id.x + extra; }";

fn main() -> Result<(), Box<dyn Error>> {
    let (device, kernel) = (Device::best()?, Kernel::wgsl(ADD_INDEX)?);
    println!("{}: {}", device.id(), device.info().name);
    many_launches(&device, &kernel)?;
    large_buffer(&device, &kernel)
}

fn many_launches(device: &Device, kernel: &Kernel) -> Result<(), Box<dyn Error>> {
    let mut data = device.zeros::<u32>(1024)?;
    for launch in 1..=LAUNCHES {
        device.launch(kernel, Grid::threads(data.len()), (&mut data, 1u32))?;
        if launch % (LAUNCHES / 5) == 0 {
            println!(
                "after {launch:>6} launches: {} resident",
                resident().unwrap_or("unknown".into())
            );
        }
    }
    expect(data.slice(..2)?.to_vec()?, [LAUNCHES, 2 * LAUNCHES])
}

fn large_buffer(device: &Device, kernel: &Kernel) -> Result<(), Box<dyn Error>> {
    if device.info().limits.max_binding_bytes < LARGE_BYTES {
        println!("5 GiB is more than this device binds");
        return Ok(());
    }
    let (len, started) = (usize::try_from(LARGE_BYTES / 4)?, Instant::now());
    let mut data = device.zeros::<u32>(len)?;
    device.launch(kernel, Grid::threads(len), (&mut data, 7u32))?;
    // Every byte offset that 32 bits cannot hold is in the last gibibyte.
    for start in (0..len).step_by(1 << 24) {
        let piece = data.slice(start..len.min(start + (1 << 24)))?.to_vec()?;
        if let Some(wrong) = (start..).zip(piece).find(|&(index, word)| word != index as u32 + 7) {
            return Err(format!("(index, value) is {wrong:?}").into());
        }
    }
    println!("5 GiB zeroed, updated, read back and checked in {:.1?}", started.elapsed());
    Ok(())
}

fn expect(found: Vec<u32>, expected: [u32; 2]) -> Result<(), Box<dyn Error>> {
    if found == expected { Ok(()) } else { Err(format!("{found:?} should be {expected:?}").into()) }
}

/// As Linux reports it.
fn resident() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().to_owned())
}
