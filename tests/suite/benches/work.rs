//! What graphs, indirect launches, variants and shared memory gain, on each device of this host.
//!
//! Each line times two ways to do one job, in turn, and gives the ratio of their best times.

use std::hint::black_box;
use std::mem;
use std::time::{Duration, Instant};

use anygpu::{Buffer, Device, DeviceKind, Grid, Kernel, Result, Untyped};

const ROUNDS: usize = 30;
const SMALL: usize = 256;
const LARGE: usize = 1 << 22;

fn main() -> Result<()> {
    let cpu = Device::open(DeviceKind::CPU.device(0))?;
    for (id, info) in anygpu::devices() {
        println!("\n{id}: {}\n{:>10} {:>10} {:>7}", info.name, "this (us)", "that (us)", "ratio");
        let device = Device::open(id)?;
        replay(&device)?;
        indirect(&device)?;
        misaligned(&device)?;
        shared_memory(&device)?;
        if device != cpu {
            between_backends(&device, &cpu)?;
        }
    }
    Ok(())
}

/// `job` is told whether to take the first way, and returns the time that counts.
fn compare(what: &str, mut job: impl FnMut(bool) -> Result<Duration>) -> Result<()> {
    let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        (ours, theirs) = (ours.min(job(true)?), theirs.min(job(false)?));
    }
    let [ours, theirs] = [ours, theirs].map(|it| it.as_secs_f64() * 1e6);
    println!("{ours:10.1} {theirs:10.1} {:7.3}  {what}", ours / theirs);
    Ok(())
}

/// The time until `queue` returns.
fn until_return<T>(device: &Device, queue: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    let outcome = black_box(queue()?);
    let time = start.elapsed();
    drop(outcome);
    device.synchronize().map(|()| time)
}

/// The time until what `queue` queues is done.
fn until_done(device: &Device, queue: impl FnOnce() -> Result<()>) -> Result<Duration> {
    until_return(device, || queue().and_then(|()| device.synchronize()))
}

fn axpy(element: &str) -> Result<Kernel> {
    Kernel::wgsl(&format!(
        "@group(0) @binding(0) var<storage> x: array<{element}>;
         @group(0) @binding(1) var<storage, read_write> y: array<{element}>;
         @compute @workgroup_size(256)
         fn main(@builtin(global_invocation_id) id: vec3u) {{ y[id.x] += 2 * x[id.x]; }}"
    ))
}

fn replay(device: &Device) -> Result<()> {
    let (kernel, x, mut y) =
        (axpy("f32")?, device.zeros::<f32>(SMALL)?, device.zeros::<f32>(SMALL)?);
    let mut step =
        || (0..100).try_for_each(|_| device.launch(&kernel, Grid::groups(1), (&x, &mut y)));
    let graph = device.capture(|_| step())?;
    compare("a replay of 100 small launches, to the launches", |is_replayed| {
        until_done(device, || if is_replayed { device.replay(&graph) } else { step() })
    })
}

fn indirect(device: &Device) -> Result<()> {
    let (kernel, groups) = (axpy("f32")?, device.upload(&[(LARGE / 256) as u32, 1, 1])?);
    let (x, mut y) = (device.zeros::<f32>(LARGE)?, device.zeros::<f32>(LARGE)?);
    let mut step = |is_indirect| {
        device.launch(&kernel, Grid::threads(LARGE), (&x, &mut y))?;
        if is_indirect {
            return device.launch_indirect(&kernel, &groups, (&x, &mut y));
        }
        device.launch(&kernel, Grid::groups(groups.to_vec()?[0] as usize), (&x, &mut y))
    };
    let what = "the host's time in an indirect launch behind other work, to reading the count back";
    compare(what, |is_indirect| until_return(device, || step(is_indirect)))?;
    compare("the whole time of the same", |is_indirect| until_done(device, || step(is_indirect)))
}

fn misaligned(device: &Device) -> Result<()> {
    let (x, mut y) = (device.zeros::<u8>(4 * LARGE + 16)?, device.zeros::<u8>(4 * LARGE + 16)?);
    // An offset that is not a whole scalar is the worst case, so it is tried on the input alone too.
    for (element, bytes, offsets) in [("vec4f", 16, [4, 4]), ("u32", 4, [1, 0]), ("u32", 4, [1, 1])]
    {
        let kernel = axpy(element)?;
        let mut run = |[from, to]: [usize; 2]| {
            let views = (
                Untyped(x.slice(from..from + 4 * LARGE)?),
                Untyped(y.slice_mut(to..to + 4 * LARGE)?),
            );
            until_done(device, || device.launch(&kernel, Grid::threads(4 * LARGE / bytes), views))
        };
        let what = format!(
            "{element} read from byte {} and written from {}, to aligned",
            offsets[0], offsets[1]
        );
        compare(&what, |is_misaligned| run(if is_misaligned { offsets } else { [0; 2] }))?;
    }
    Ok(())
}

fn shared_memory(device: &Device) -> Result<()> {
    let [mut large, mut small] = [device.zeros::<f32>(LARGE)?, device.zeros(SMALL)?];
    compare("lending 16 MiB as a slice, to 1 KiB", |is_large| {
        until_return(device, || if is_large { &mut large } else { &mut small }.map_mut()?.unmap())
    })?;
    let mut vectors = [vec![1.0f32; SMALL], vec![1.0; LARGE]];
    compare("a Vec of 16 MiB to a buffer and back, to 1 KiB", |is_large| {
        let data = &mut vectors[usize::from(is_large)];
        until_return(device, || {
            Buffer::from_vec(device, mem::take(data))?.into_vec().map(|it| *data = it)
        })
    })
}

fn between_backends(device: &Device, other: &Device) -> Result<()> {
    let (kernel, x, mut y) =
        (axpy("f32")?, device.zeros::<f32>(LARGE)?, device.zeros::<f32>(LARGE)?);
    let mut copy = other.zeros(LARGE)?;
    compare(
        "the host's time in a launch and a copy of 16 MiB to cpu:0, to the whole time",
        |returns| {
            until_return(other, || {
                device.launch(&kernel, Grid::threads(LARGE), (&x, &mut y))?;
                copy.copy_from(&y)?;
                if returns { Ok(()) } else { other.synchronize() }
            })
        },
    )
}
