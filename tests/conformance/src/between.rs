//! Any buffer copies to any other, and nothing else crosses between devices.

use anygpu::{ArgumentProblem, Device, Error, Grid, Kernel};

use crate::bad_input::refuses;
use crate::check::{Checked, during, ensure, long_noise, noise, same};
use crate::streams::{GRID, start, stir};
use crate::transfers::strided_between;

cases! { PairCase:
    a_failed_assertion_follows_a_copy = crate::assertions::follows_a_copy,
    odd_bytes,
    large_odd_copy,
    copies_follow_queued_work,
    strided_between,
    foreign_argument,
    foreign_stream,
    a_stream_waits_for_a_foreign_event,
    a_copy_outlives_its_source,
    foreign_pinned_memory,
}

const TRIPLE: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 3u; }";

fn odd_bytes(from: &Device, to: &Device) -> Checked {
    let bytes = noise::<u8>(1, 16);
    let source = from.upload(&bytes)?;
    let mut model = noise::<u8>(2, 16);
    let mut target = to.upload(&model)?;
    for (start, skew, len) in (0..160).map(|it| (it % 4, it / 4 % 4, it / 16)) {
        target.slice_mut(start..start + len)?.copy_from(source.slice(skew..skew + len)?)?;
        model[start..start + len].copy_from_slice(&bytes[skew..skew + len]);
        during(format_args!("{len} bytes from {skew} to {start}"), || {
            same(&target.to_vec()?, &model)
        })?;
    }
    Ok(())
}

fn large_odd_copy(from: &Device, to: &Device) -> Checked {
    let bytes = long_noise(3, (33 << 20) + 6);
    let copy = from.upload(&bytes)?.slice(3..)?.to_device(to)?;
    ensure(copy.device() == to, format_args!("the copy is on {}", copy.device().id()))?;
    same(&copy.to_vec()?, &bytes[3..])
}

/// A copy sees the work before it, and not the work after it, on both devices.
fn copies_follow_queued_work(from: &Device, to: &Device) -> Checked {
    let kernel = Kernel::wgsl(TRIPLE)?;
    let start = noise::<u32>(4, 5000);
    let grid = Grid::threads(start.len());
    let (mut here, mut there) = (from.upload(&start)?, to.zeros::<u32>(start.len())?);
    for _ in 0..3 {
        from.launch(&kernel, grid, (&mut here,))?;
        there.copy_from(&here)?;
        here.fill(0)?;
        to.launch(&kernel, grid, (&mut there,))?;
        here.copy_from(&there)?;
        there.fill(1)?;
    }
    same(&here.to_vec()?, &start.iter().map(|it| it.wrapping_mul(3u32.pow(6))).collect::<Vec<_>>())
}

fn foreign_argument(from: &Device, to: &Device) -> Checked {
    let kernel = Kernel::wgsl(TRIPLE)?;
    let mut foreign = from.upload(&[1u32, 2])?;
    refuses(
        to,
        || to.launch(&kernel, Grid::groups(1), (&mut foreign,)),
        |error| {
            let Error::Argument { problem, .. } = error else { return false };
            matches!(problem, ArgumentProblem::Device { expected, given, .. }
                if (*expected, *given) == (to.id(), from.id()))
        },
    )?;
    same(&foreign.to_vec()?, &[1, 2])
}

fn foreign_stream(from: &Device, to: &Device) -> Checked {
    let (stream, mut foreign) = (to.create_stream()?, from.upload(&[1u32, 2])?);
    let is_foreign = |error: &Error| {
        matches!(error, Error::WrongDevice { expected, given, .. }
            if (*expected, *given) == (to.id(), from.id()))
    };
    refuses(to, || stream.fill(&mut foreign, 0), is_foreign)?;
    refuses(to, || stream.download_async(&foreign, vec![0; 2]), is_foreign)?;
    let (start, end) = (from.default_stream().record_timed()?, stream.record_timed()?);
    refuses(to, || end.elapsed_since(&start), |it| matches!(it, Error::Untimed { .. }))?;
    same(&foreign.to_vec()?, &[1, 2])
}

fn a_stream_waits_for_a_foreign_event(from: &Device, to: &Device) -> Checked {
    let (first, second) = (from.create_stream()?, to.create_stream()?);
    let mut data = first.upload(&start(5))?;
    first.launch(&stir()?, GRID, (&mut data, 50u32))?;
    let event = first.record()?;
    second.wait(&event)?;
    second.synchronize()?;
    ensure(event.is_done()?, "a stream went past an event that is not reached")
}

/// The source is dropped, and its memory wanted again, while the copy may still be queued.
fn a_copy_outlives_its_source(from: &Device, to: &Device) -> Checked {
    let (stream, kernel) = (to.create_stream()?, stir()?);
    let mut copies = Vec::new();
    for seed in 0..10 {
        let (source, mut copy) = (from.upload(&start(seed))?, stream.upload(&start(99))?);
        stream.launch(&kernel, GRID, (&mut copy, 10u32))?;
        stream.copy(&mut copy, &source)?;
        copies.push(copy);
    }
    from.trim()?;
    (0..).zip(&copies).try_for_each(|(seed, copy)| same(&copy.to_vec()?, &start(seed)))
}

fn foreign_pinned_memory(from: &Device, to: &Device) -> Checked {
    let (stream, mut host) = (to.create_stream()?, from.pinned::<u32>(start(6).len())?);
    host.copy_from_slice(&start(6));
    let mut buffer = stream.zeros(host.len())?;
    drop(stream.upload_async(&mut buffer, host)?);
    same(&stream.download_async(&buffer, from.pinned(buffer.len())?)?.wait()?, &start(6))
}
