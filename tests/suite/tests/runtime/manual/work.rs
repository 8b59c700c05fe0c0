//! The manual's snippets on graphs, slices, timeouts and profiles, word for word.

use std::time::Duration;

use anygpu::{Buffer, Device, Grid, Kernel, Launcher, Result};

fn cpu() -> Result<Device> {
    Device::open("cpu".parse()?)
}

/// A kernel over `a` and `b`, of which the second is written unless `is_first_written`.
fn kernel(is_first_written: bool, body: &str) -> Result<Kernel> {
    let [a, b] = if is_first_written { ["read_write", "read"] } else { ["read", "read_write"] };
    Kernel::wgsl(&format!(
        "@group(0) @binding(0) var<storage, {a}> a: array<u32>;
         @group(0) @binding(1) var<storage, {b}> b: array<u32>;
         @compute @workgroup_size(1)
         fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"
    ))
}

#[test]
fn a_graph() -> Result<()> {
    let (device, n) = (cpu()?, 1);
    let (count, advance) = (kernel(false, "b[0] = a[2];")?, kernel(true, "a[i] += b[0];")?);
    let (mut cells, mut groups) = (device.upload(&[0u32, 0, 2])?, device.upload(&[0, 1, 1])?);
    let dt = device.upload(&[3u32])?;
    let step = device.capture(|stream| {
        stream.launch(&count, Grid::threads(n), (&cells, &mut groups))?;
        stream.launch_indirect(&advance, &groups, (&mut cells, &dt))
    })?;
    for _ in 0..1000 {
        device.replay(&step)?; // or stream.replay
    }
    assert_eq!(cells.to_vec()?, [3000, 3000, 2]);
    Ok(())
}

fn padded(on: &impl Launcher, data: &Buffer<f32>, len: usize) -> Result<Buffer<f32>> {
    let mut padded = on.zeros(len)?;
    on.copy(padded.slice_mut(..data.len())?, data)?;
    Ok(padded)
}

#[test]
fn a_library() -> Result<()> {
    let stream = cpu()?.create_stream()?;
    assert_eq!(padded(&stream, &stream.upload(&[1.0])?, 2)?.to_vec()?, [1.0, 0.0]);
    Ok(())
}

#[test]
fn slices_and_vectors() -> Result<()> {
    let (device, data) = (cpu()?, vec![3u32, 1, 2]);
    let mut buffer = Buffer::from_vec(&device, data)?;
    buffer.map_mut()?.sort();
    let first = buffer.map()?[0];
    let data = buffer.into_vec()?;
    assert_eq!((first, data), (1, vec![1, 2, 3]));
    Ok(())
}

#[test]
fn in_place() -> Result<()> {
    let (device, square, grid) = (cpu()?, kernel(false, "b[i] = a[i] * a[i];")?, Grid::threads(2));
    let mut data = device.upload(&[2u32, 3])?;
    let both = data.in_place();
    device.launch(&square, grid, (both, both))?;
    assert_eq!(data.to_vec()?, [4, 9]);
    Ok(())
}

#[test]
fn a_timeout() -> Result<()> {
    let mut device = cpu()?;
    let stream = device.create_stream()?;
    stream.fill(&mut stream.zeros::<u8>(9)?, 1)?;
    if !stream.record()?.wait_timeout(Duration::from_secs(5))? {
        device.abort()?;
        device = Device::open(device.id())?;
    }
    device.health()
}

#[test]
fn a_profile() -> Result<(), Box<dyn std::error::Error>> {
    /// Stands for the standard library's, so that the trace is not left in the source tree.
    struct File;
    impl File {
        fn create(_: &str) -> std::io::Result<std::fs::File> {
            tempfile::tempfile()
        }
    }
    let (gpu, run_a_step) = (anygpu::testing::TestDevice::new()?, |it: &Device| it.upload(&[1u8]));
    let device = gpu.device().clone();
    let profiler = device.profile()?;
    run_a_step(&device)?;
    let profile = profiler.finish()?;
    eprintln!("{profile}");
    profile.write_trace(File::create("trace.json")?)?;
    assert_eq!(profile.totals()[0].name, "(upload)");
    Ok(())
}
