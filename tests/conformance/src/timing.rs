//! Waits that give up, and the profiler. No case depends on how long anything takes.

use std::time::Duration;

use anygpu::{Device, Grid, Kernel, Operation};

use crate::check::{Checked, ensure, same};

cases! { Case:
    a_wait_with_a_timeout_sees_the_work_done,
    a_profile_has_each_launch_on_its_stream,
}

fn counter(name: &str) -> anygpu::Result<Kernel> {
    Kernel::wgsl(&format!(
        "@group(0) @binding(0) var<storage, read_write> count: u32;
         @compute @workgroup_size(1) fn {name}(@builtin(workgroup_id) id: vec3u) {{
             if id.y == 0 {{ count++; }}
         }}"
    ))
}

fn a_wait_with_a_timeout_sees_the_work_done(device: &Device) -> Checked {
    let (stream, mut count) = (device.create_stream()?, device.zeros::<u32>(1)?);
    stream.launch(&counter("main")?, Grid::groups(1), (&mut count,))?;
    let event = stream.record()?;
    ensure(event.wait_timeout(Duration::MAX)?, "a wait with no limit gave up")?;
    ensure(event.wait_timeout(Duration::ZERO)?, "an event that was reached is not any more")?;
    same(&count.to_vec()?, &[1])
}

/// Other cases may be using the device, so this looks only at its own kernel.
fn a_profile_has_each_launch_on_its_stream(device: &Device) -> Checked {
    const BYTES: usize = 12_345;
    let (name, stream) = ("profiled", device.create_stream()?);
    let (kernel, mut count) = (counter(name)?, device.zeros::<u32>(1)?);
    let graph = device.capture(|it| {
        (0..2).try_for_each(|_| it.launch(&kernel, Grid::groups(1), (&mut count,)))
    })?;
    device.replay(&graph)?;

    let profiler = device.profile()?;
    device.replay(&graph)?;
    // However many pieces this takes, it is one launch.
    stream.launch(&kernel, Grid::groups_2d(1, 65_537), (&mut count,))?;
    device.upload(&[1u8; BYTES])?.try_clone()?.to_vec()?;
    let profile = profiler.finish()?;
    same(&count.to_vec()?, &[5])?;

    let launches = profile.records().iter().filter(|it| it.kernel.as_deref() == Some(name));
    let mut on_default: Vec<_> = launches.map(|it| (it.operation, it.stream == Some(0))).collect();
    on_default.sort_by_key(|&(_, it)| !it);
    same(&on_default, &[true, true, false].map(|it| (Operation::Launch, it)))?;
    let moves =
        profile.records().iter().filter(|it| it.bytes == BYTES as u64).map(|it| it.operation);
    let moves: Vec<_> = moves.collect();
    let expected = [Operation::Upload, Operation::Copy, Operation::Download];
    ensure(
        moves.len() == 3 && expected.iter().all(|it| moves.contains(it)),
        format_args!("it has {moves:?}"),
    )?;
    let total = profile.totals().into_iter().find(|it| it.name == name);
    ensure(total.is_some_and(|it| it.calls == 3), format_args!("the table is wrong:\n{profile}"))
}
