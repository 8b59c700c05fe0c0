//! `assert`, and the log that it shares with `debugPrintf`.

use std::fmt::Debug;

use anygpu::{Device, Error, Grid, Kernel, Untyped};

use crate::check::{Checked, Stop, during, ensure, same};

cases! { Case:
    those_that_hold_change_nothing,
    a_failure_has_its_place_and_count,
    failed_work_cannot_be_read,
    in_graphs,
    in_indirect_launches_and_variants,
}

/// Adds 1 to each element, and asserts on line 5 that it was not 0.
fn increment() -> anygpu::Result<Kernel> {
    let source = "import anygpu::debug::assert;
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x >= arrayLength(&data) { return; }
            assert(data[id.x] != 0);
            data[id.x] += 1;
        }";
    Kernel::builder(source).label("increment.wgsl").build()
}

/// The line, the invocation and the count of the failure that `outcome` must be.
fn failure(outcome: anygpu::Result<impl Debug>) -> Checked<(u32, [u32; 3], u64)> {
    match outcome {
        Err(Error::Assertion { line, invocation, failures, .. }) => {
            Ok((line, invocation, failures))
        }
        other => Err(Stop::Failed(format!("expected a failed assertion, and got {other:?}"))),
    }
}

fn poisoned(outcome: anygpu::Result<impl Debug>) -> Checked {
    let is_poisoned = matches!(&outcome,
        Err(Error::Poisoned { cause, .. }) if matches!(**cause, Error::Assertion { .. }));
    ensure(is_poisoned, format_args!("expected poison, and got {outcome:?}"))
}

fn those_that_hold_change_nothing(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        r#"import anygpu::debug::assert;
        enable wgpu_debug_printf;
        @group(0) @binding(0) var<storage, read_write> data: array<u32, 8>;
        @group(1) @binding(3) var<uniform> limit: u32;
        var<immediate> step: u32;
        var<workgroup> tile: array<u32, 8>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) t: u32) {
            tile[t] = data[t];
            assert(tile[t] < limit);
            if tile[t] >= limit { debugPrintf("%u is %v2f", t, vec2(f32(tile[t]))); }
            workgroupBarrier();
            data[t] = tile[7 - t] + step;
        }"#,
    )?;
    same(&[kernel.parameters().len()], &[3])?;
    let mut data = device.upload(&[0u32, 1, 2, 3, 4, 5, 6, 7])?;
    for _ in 0..3 {
        device.launch(&kernel, Grid::groups(1), (&mut data, 99u32, 10u32))?;
    }
    same(&data.to_vec()?, &[37, 36, 35, 34, 33, 32, 31, 30])
}

fn a_failure_has_its_place_and_count(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "import anygpu::debug::assert;
        struct Place { @builtin(workgroup_id) group: vec3u, @builtin(global_invocation_id) id: vec3u }
        fn check(id: vec3u) { for (var i = 0; i < 3; i++) { assert(any(id != vec3u(5, 2, 1))); } }
        @compute @workgroup_size(4, 2) fn main(place: Place) { assert(true); check(place.id); }",
    )?;
    device.launch(&kernel, Grid::groups_3d(2, 2, 2), ())?;
    same(&[failure(device.synchronize())?], &[(3, [5, 2, 1], 3)])?;
    device.synchronize()?;

    let mut data = device.zeros::<u32>(1001)?;
    device.launch(&increment()?, Grid::threads(1001), (&mut data,))?;
    same(&[failure(device.synchronize())?.2], &[1001])
}

fn failed_work_cannot_be_read(device: &Device) -> Checked {
    let (kernel, stream) = (increment()?, device.create_stream()?);
    for way in ["to_vec", "map", "a transfer", "a copy", "an event"] {
        during(way, || {
            let (mut data, other) = (device.upload(&[1u32, 0, 1])?, device.upload(&[7u32])?);
            stream.launch(&kernel, Grid::threads(3), (&mut data,))?;
            let found = match way {
                "to_vec" => failure(data.to_vec()),
                "map" => failure(data.map()),
                "a transfer" => {
                    failure(device.default_stream().download_async(&data, vec![0; 3])?.wait())
                }
                "a copy" => failure(data.try_clone()?.to_vec()),
                _ => failure(stream.record()?.wait()),
            };
            same(&[found?], &[(5, [1, 0, 0], 1)])?;
            poisoned(data.to_vec())?;
            device.synchronize()?;
            same(&other.to_vec()?, &[7])?;
            data.fill(4)?;
            stream.launch(&kernel, Grid::threads(3), (&mut data,))?;
            same(&data.to_vec()?, &[5; 3])
        })?;
    }
    Ok(())
}

fn in_graphs(device: &Device) -> Checked {
    let (kernel, mut data) = (increment()?, device.upload(&[u32::MAX - 2, 1])?);
    let once = device.capture(|it| it.launch(&kernel, Grid::threads(2), (&mut data,)))?;
    let twice = device.capture(|it| it.replay(&once).and_then(|()| it.replay(&once)))?;
    device.replay(&once)?;
    device.replay(&twice)?;
    same(&data.to_vec()?, &[0, 4])?;
    // Only the first of its two launches fails.
    device.replay(&twice)?;
    same(&[failure(data.to_vec())?], &[(5, [0; 3], 1)])?;
    poisoned(device.replay(&once))?;
    data.fill(1)?;
    device.replay(&twice)?;
    same(&data.to_vec()?, &[3, 3])
}

fn in_indirect_launches_and_variants(device: &Device) -> Checked {
    let (groups, mut data) =
        (device.upload(&[3u32, 1, 1])?, device.upload(&[1u32, 1, 1, 1, 1, 0, 0])?);
    device.launch_indirect(&increment()?, &groups, (&mut data,))?;
    same(&[failure(device.synchronize())?], &[(5, [5, 0, 0], 1)])?;

    let kernel = Kernel::wgsl(
        "import anygpu::debug::assert;
        @group(0) @binding(0) var<storage, read_write> b: array<vec2u>;
        @group(0) @binding(1) var<storage> a: array<vec2u>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
            assert(a[t].y != 4);
            b[t] = a[t].yx;
        }",
    )?;
    let mut data = device.upload(&[0u32, 1, 2, 3, 4])?;
    let mut view = data.slice_mut(1..)?;
    let both = view.in_place();
    device.launch(&kernel, Grid::groups(1), (Untyped(both), Untyped(both)))?;
    same(&[failure(device.synchronize())?], &[(5, [1, 0, 0], 1)])?;
    same(&data.slice(..1)?.to_vec()?, &[0])?;
    poisoned(data.to_vec())
}

pub(crate) fn follows_a_copy(first: &Device, second: &Device) -> Checked {
    let (mut source, mut target) = (first.upload(&[1u32, 1])?, second.zeros::<u32>(2)?);
    first.launch(&increment()?, Grid::threads(2), (&mut source,))?;
    target.copy_from(&source)?;
    same(&target.to_vec()?, &[2, 2])?;

    source.fill(0)?;
    first.launch(&increment()?, Grid::threads(2), (&mut source,))?;
    target.copy_from(&source)?;
    same(&[failure(target.to_vec())?.2], &[2])?;
    poisoned(source.to_vec())?;
    Ok(first.synchronize()?)
}
