//! Memory at its extremes, on the best device or the one in `ANYGPU_DEVICE`.
//!
//! | Argument | Measures |
//! |---|---|
//! | `launches` | What the process holds over many launches and allocations that never wait. |
//! | `large` | A buffer past 4 GiB. |
//! | `many` | How the time grows with the buffers that are freed, and the tasks on one event. |
//! | `copy=DEVICE` | The host memory that a copy to that device takes. |

use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Instant;
use std::{env, fs};

use anygpu::{Buffer, Device, Grid, Kernel};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const LAUNCHES: u32 = 1_000_000;
const LARGE_BYTES: u64 = 5 << 30;
const COPY_WORDS: usize = 1 << 28;

const COUNTS: [usize; 2] = [4000, 40_000];

const ADD_INDEX: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> extra: u32;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += id.x + extra; }";

fn main() -> Outcome {
    let (device, kernel) = (Device::best()?, Kernel::wgsl(ADD_INDEX)?);
    println!("{}: {}", device.id(), device.info().name);
    let mut chosen: Vec<_> = env::args().skip(1).filter(|it| it != "--bench").collect();
    if chosen.is_empty() {
        chosen = vec!["launches".into(), "large".into(), "many".into()];
    }
    chosen.iter().try_for_each(|name| match (name.as_str(), name.strip_prefix("copy=")) {
        ("launches", _) => many_launches(&device, &kernel),
        ("large", _) => large_buffer(&device, &kernel),
        ("many", _) => many_buffers(&device).and_then(|()| many_tasks(&device)),
        (_, Some(target)) => large_copy(&device, &Device::open(target.parse()?)?),
        _ => Err(format!("`{name}` is not `launches`, `large`, `many` or `copy=DEVICE`").into()),
    })
}

/// Every tenth launch moves the data to a new buffer and another stream.
fn many_launches(device: &Device, kernel: &Kernel) -> Outcome {
    let streams = [device.default_stream(), device.create_stream()?];
    let mut data = device.zeros::<u32>(64)?;
    for launch in 1..=LAUNCHES {
        let stream = &streams[launch as usize / 10 % 2];
        if launch % 10 == 0 {
            let mut next = stream.zeros(data.len())?;
            stream.copy(&mut next, &data)?;
            data = next;
        }
        stream.launch(kernel, Grid::threads(data.len()), (&mut data, 1u32))?;
        if launch % (LAUNCHES / 5) == 0 {
            println!("after {launch:>7} launches: {:.1} MiB resident", mebibytes("VmRSS:")?);
        }
    }
    check_words(&data, |index| LAUNCHES * (index + 1))
}

fn large_buffer(device: &Device, kernel: &Kernel) -> Outcome {
    if device.info().limits.max_binding_bytes < LARGE_BYTES {
        println!("5 GiB is more than this device binds");
        return Ok(());
    }
    let (len, started) = (usize::try_from(LARGE_BYTES / 4)?, Instant::now());
    let mut data = device.zeros::<u32>(len)?;
    device.launch(kernel, Grid::threads(len), (&mut data, 7u32))?;
    check_words(&data, |index| index + 7)?;
    println!("5 GiB zeroed, updated, read back and checked in {:.1?}", started.elapsed());
    Ok(())
}

/// The second size is too large to share a wgpu buffer.
fn many_buffers(device: &Device) -> Outcome {
    for (bytes, count) in [256, 68 << 10].into_iter().flat_map(|it| COUNTS.map(|count| (it, count)))
    {
        drop((0..count).map(|_| device.zeros::<u8>(bytes)).collect::<Result<Vec<_>, _>>()?);
        let started = Instant::now();
        device.trim()?;
        println!("{count:>6} buffers of {bytes} bytes freed in {:.1?}", started.elapsed());
    }
    Ok(())
}

fn many_tasks(device: &Device) -> Outcome {
    struct Task;
    impl Wake for Task {
        fn wake(self: Arc<Self>) {}
    }
    let mut data = device.zeros::<u32>(1 << 26)?;
    for count in COUNTS {
        let wakers: Vec<Waker> = (0..count).map(|_| Arc::new(Task).into()).collect();
        (0..100).try_for_each(|_| data.fill(0))?;
        let (mut event, started) = (device.default_stream().record()?, Instant::now());
        let poll = |waker: &&Waker| {
            Pin::new(&mut event).poll(&mut Context::from_waker(waker)).is_pending()
        };
        let asleep = wakers.iter().filter(poll).count();
        println!("{asleep:>6} tasks fell asleep on one event in {:.1?}", started.elapsed());
        event.wait()?;
    }
    Ok(())
}

/// Both buffers are written first, so where they are in the host's memory they do not count.
fn large_copy(from: &Device, to: &Device) -> Outcome {
    const PIECE: usize = 1 << 16;
    let (mut source, mut target) = (from.zeros::<u32>(COPY_WORDS)?, to.zeros::<u32>(COPY_WORDS)?);
    for start in (0..COPY_WORDS).step_by(PIECE) {
        let words: Vec<_> = (start as u32..).take(PIECE).collect();
        source.slice_mut(start..start + PIECE)?.copy_from_slice(&words)?;
    }
    target.fill(u32::MAX)?;
    from.trim().and(to.trim())?;

    // This sets the peak back to what is resident now.
    fs::write("/proc/self/clear_refs", "5")?;
    let (before, started) = (mebibytes("VmRSS:")?, Instant::now());
    target.copy_from(&source)?;
    to.synchronize()?;
    let (time, extra) = (started.elapsed(), mebibytes("VmHWM:")? - before);
    let route = if to.copies_directly_from(from)? { "directly" } else { "through the host" };
    println!("1 GiB to {} {route} in {time:.1?}, with {extra:.1} MiB more at the peak", to.id());
    check_words(&target, |index| index)
}

fn check_words(data: &Buffer<u32>, expected: impl Fn(u32) -> u32) -> Outcome {
    for start in (0..data.len()).step_by(1 << 24) {
        let piece = data.slice(start..data.len().min(start + (1 << 24)))?.to_vec()?;
        let mut indexed = (start as u32..).zip(piece);
        if let Some(wrong) = indexed.find(|&(index, word)| word != expected(index)) {
            return Err(format!("(index, value) is {wrong:?}").into());
        }
    }
    Ok(())
}

/// A size from Linux's account of this process.
fn mebibytes(field: &str) -> Outcome<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}
