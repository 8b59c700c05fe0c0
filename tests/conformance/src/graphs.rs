//! A replay does what its commands would, and is ordered like them.

use std::thread;

use anygpu::{Buffer, Device, Error, Grid, Kernel, Launcher, Operation, Result, Strided};

use crate::bad_input::refused;
use crate::check::{Checked, Stop, ensure, noise, same};

cases! { Case:
    nothing_runs_until_a_replay,
    a_hundred_launches,
    fills_copies_and_writes,
    an_empty_graph,
    replays_are_ordered_across_streams,
    a_graph_keeps_its_buffers_and_code,
    scratch_memory_is_zeroed_in_each_replay,
    graphs_nest,
    a_split_grid,
    large_plain_data,
    waiting_and_reading_are_refused,
    a_failed_capture_leaves_nothing_behind,
    a_lent_or_resized_buffer_is_refused,
    threads_replay_while_another_reads,
}

/// Multiplies each element by 3, and adds `salt`. So the order of launches shows.
const STIR: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> salt: u32;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = data[id.x] * 3 + salt; }";

fn stir(on: &impl Launcher, data: &mut Buffer<u32>, salt: u32) -> Result<()> {
    on.launch(&Kernel::wgsl(STIR)?, Grid::threads(data.len()), (data, salt))
}

fn stirred(model: &[u32], salts: impl IntoIterator<Item = u32> + Clone) -> Vec<u32> {
    let stir = |value: u32, salt| value.wrapping_mul(3).wrapping_add(salt);
    model.iter().map(|&value| salts.clone().into_iter().fold(value, stir)).collect()
}

fn nothing_runs_until_a_replay(device: &Device) -> Checked {
    let model = noise::<u32>(1, 100);
    let mut data = device.upload(&model)?;
    let graph = device.capture(|stream| {
        // The buffer's own methods and the device's are recorded too, in call order.
        data.slice_mut(..1)?.fill(5)?;
        stir(stream, &mut data, 1).and_then(|()| stir(device, &mut data, 2))
    })?;
    same(&data.to_vec()?, &model)?;
    device.replay(&graph)?;
    same(&data.to_vec()?, &stirred(&[&[5], &model[1..]].concat(), [1, 2]))
}

fn a_hundred_launches(device: &Device) -> Checked {
    let mut data = device.zeros(70)?;
    let graph =
        device.capture(|stream| (0..100).try_for_each(|salt| stir(stream, &mut data, salt)))?;
    (0..3).try_for_each(|_| device.replay(&graph))?;
    same(&data.to_vec()?, &stirred(&[0; 70], (0..300).map(|it| it % 100)))
}

fn fills_copies_and_writes(device: &Device) -> Checked {
    let mut model = noise::<u8>(2, 400);
    let (mut bytes, mut triples) = (device.upload(&model)?, device.zeros::<[u32; 3]>(7000)?);
    let graph = device.capture(|stream| {
        bytes.copy_within(..301, 3)?;
        stream.fill(bytes.slice_mut(1..6)?, 0xAB)?;
        stream.fill(bytes.slice_mut(8..16)?.cast()?, 0x0403_0201u32)?;
        stream.write(bytes.slice_mut(21..24)?, &[1, 2, 3])?;
        let (head, tail) = bytes.split_at_mut(350)?;
        stream.copy_strided(
            tail,
            &head,
            Strided::rows(3, 5).source_row_stride(50).target_row_stride(7),
        )?;
        stream.fill(&mut triples, [1, 2, 3])
    })?;
    for _ in 0..2 {
        device.replay(&graph)?;
        model.copy_within(..301, 3);
        model[1..6].fill(0xAB);
        model[8..16].copy_from_slice(&[1, 2, 3, 4, 1, 2, 3, 4]);
        model[21..24].copy_from_slice(&[1, 2, 3]);
        (0..5).for_each(|row| model.copy_within(50 * row..50 * row + 3, 350 + 7 * row));
        same(&bytes.to_vec()?, &model)?;
        same(&triples.to_vec()?, &vec![[1, 2, 3]; 7000])?;
        triples.fill([0; 3])?;
    }
    Ok(())
}

fn an_empty_graph(device: &Device) -> Checked {
    let (mut empty, mut data) = (device.zeros(0)?, device.upload(&[4u32])?);
    let graph = device.capture(|stream| {
        stream.launch(&Kernel::wgsl(STIR)?, Grid::groups(0), (&mut data, 1u32))?;
        stream.fill(&mut empty, 1u32)
    })?;
    device.replay(&graph)?;
    same(&data.to_vec()?, &[4])
}

fn replays_are_ordered_across_streams(device: &Device) -> Checked {
    let (first, second) = (device.create_stream()?, device.create_stream()?);
    let (mut input, mut output) = (device.zeros::<u32>(2000)?, device.zeros(2000)?);
    let graph = device
        .capture(|it| it.copy(&mut output, &input).and_then(|()| stir(it, &mut output, 1)))?;
    let mut seen = Vec::new();
    for round in 0..6 {
        let (one, other) = if round % 2 == 0 { (&first, &second) } else { (&second, &first) };
        one.fill(&mut input, round)?;
        other.replay(&graph)?;
        seen.push(one.download_async(&output, vec![0; 2000])?);
    }
    (0..).zip(seen).try_for_each(|(round, it)| same(&it.wait()?, &[3 * round + 1; 2000]))
}

fn a_graph_keeps_its_buffers_and_code(device: &Device) -> Checked {
    let (model, mut output) = (noise::<u32>(3, 500), device.zeros::<u32>(500)?);
    let mut input = device.upload(&model)?;
    let graph = device.capture(|stream| {
        let kernel = Kernel::wgsl(&format!("{STIR} // No other case has this kernel."))?;
        stream.launch(&kernel, Grid::threads(500), (&mut input, 1u32))?;
        stream.copy(&mut output, &input)
    })?;
    drop(input);
    device.trim()?;
    let _would_reuse_its_block = device.upload(&[0u32; 500])?;
    device.replay(&graph)?;
    drop(graph);
    device.upload(&[0u32; 500]).and_then(|_| device.trim())?;
    same(&output.to_vec()?, &stirred(&model, [1]))
}

fn scratch_memory_is_zeroed_in_each_replay(device: &Device) -> Checked {
    let mut output = device.zeros::<u32>(10)?;
    let graph = device.capture(|stream| {
        let mut scratch = stream.zeros(10)?;
        stir(stream, &mut scratch, 2).and_then(|()| stream.copy(&mut output, &scratch))
    })?;
    (0..3).try_for_each(|_| device.replay(&graph))?;
    same(&output.to_vec()?, &[2; 10])
}

fn graphs_nest(device: &Device) -> Checked {
    let mut data = device.zeros(10)?;
    let outer = device.capture(|stream| {
        let inner = device.capture(|stream| stir(stream, &mut data, 1))?;
        stream.replay(&inner).and_then(|()| stir(stream, &mut data, 2))?;
        stream.replay(&inner)
    })?;
    device.replay(&outer)?;
    same(&data.to_vec()?, &stirred(&[0; 10], [1, 2, 1]))
}

/// No GPU takes this many workgroups in y at once.
fn a_split_grid(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> rows: array<u32>;
         @compute @workgroup_size(1)
         fn main(@builtin(workgroup_id) id: vec3u) { if id.y >= 65530 { rows[id.y - 65530] += id.y; } }",
    )?;
    let mut rows = device.zeros::<u32>(10)?;
    device.replay(
        &device.capture(|it| it.launch(&kernel, Grid::groups_2d(1, 65_540), (&mut rows,)))?,
    )?;
    same(&rows.to_vec()?, &Vec::from_iter(65_530..65_540))
}

fn large_plain_data(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> total: u32;
         @group(0) @binding(1) var<uniform> table: array<vec4u, 256>;
         @compute @workgroup_size(1) fn main() { total += table[255].w; }",
    )?;
    let (mut total, table) = (device.zeros::<u32>(1)?, [[0u32, 0, 0, 21]; 256]);
    let graph =
        device.capture(|stream| stream.launch(&kernel, Grid::groups(1), (&mut total, table)))?;
    (0..2).try_for_each(|_| device.replay(&graph))?;
    same(&total.to_vec()?, &[42])
}

fn waiting_and_reading_are_refused(device: &Device) -> Checked {
    let (mut data, earlier) = (device.upload(&[1u32, 2])?, device.default_stream().record()?);
    macro_rules! inside {
        (|$stream:pat_param| $attempt:expr, $operation:ident) => {
            refused!(
                device,
                device.capture(|$stream| $attempt.map(drop)),
                Error::Capturing { operation: Operation::$operation, .. }
            )
        };
    }
    inside!(|_| data.to_vec(), Download)?;
    inside!(|stream| stream.read(&data, &mut [0; 2]), Download)?;
    inside!(|stream| stream.download_async(&data, vec![0; 2]), Download)?;
    inside!(|stream| stream.upload_async(&mut data, vec![0; 2]), Upload)?;
    inside!(|_| data.map(), Map)?;
    inside!(|_| data.resize(9, 0), Resize)?;
    inside!(|stream| stream.synchronize(), Wait)?;
    inside!(|_| device.synchronize(), Wait)?;
    inside!(|_| earlier.wait(), Wait)?;
    inside!(|stream| stream.wait(&earlier), Wait)?;
    inside!(|stream| stream.record(), Record)?;
    same(&data.to_vec()?, &[1, 2])
}

fn a_failed_capture_leaves_nothing_behind(device: &Device) -> Checked {
    let (mut data, mut kept) = (device.upload(&[1u32])?, None);
    let attempt = device.capture(|stream| {
        kept = Some(stream.clone());
        stir(stream, &mut data, 1)?;
        stream.launch(&Kernel::wgsl(STIR)?, Grid::groups(1), (&mut data,))
    });
    refused!(device, attempt, Error::ArgumentCount { .. })?;
    // A stream that outlives its capture is an ordinary one.
    kept.iter().try_for_each(|stream| stir(stream, &mut data, 2))?;
    same(&data.to_vec()?, &[5])
}

fn a_lent_or_resized_buffer_is_refused(device: &Device) -> Checked {
    let (mut input, mut output) = (device.upload(&[7u32; 4])?, device.zeros::<u32>(4)?);
    let graph = device.capture(|stream| stream.copy(&mut output, &input))?;
    let lent = output.map()?;
    refused!(device, device.replay(&graph), Error::Unavailable { .. })?;
    same(&lent, &[0; 4])?;
    drop(lent);
    let mut lent = input.map_mut()?;
    refused!(device, device.replay(&graph), Error::Unavailable { .. })?;
    lent[0] = 1;
    drop(lent);
    // Two readers do not conflict.
    input.map().and_then(|_lent| device.replay(&graph))?;
    same(&output.map()?, &[1, 7, 7, 7])?;
    output.resize(3, 0)?;
    refused!(device, device.replay(&graph), Error::Unavailable { .. })?;
    device.replay(&device.capture(|stream| stream.fill(&mut output, 2))?)?;
    same(&output.to_vec()?, &[2; 3])
}

/// No borrow keeps these apart, yet each replay and each read must be whole.
fn threads_replay_while_another_reads(device: &Device) -> Checked {
    const REPLAYS: usize = 10;
    let mut data = device.zeros(1000)?;
    let graph =
        device.capture(|it| stir(it, &mut data, 1).and_then(|()| stir(it, &mut data, 2)))?;
    let after = |replays: usize| stirred(&[0], [1, 2].repeat(replays))[0];
    thread::scope(|scope| {
        let replay = || {
            device.create_stream().and_then(|it| (0..REPLAYS).try_for_each(|_| it.replay(&graph)))
        };
        let threads = [scope.spawn(replay), scope.spawn(replay)];
        for _ in 0..REPLAYS {
            let seen = data.to_vec()?;
            let is_whole = (0..=2 * REPLAYS).any(|count| seen.iter().all(|&it| it == after(count)));
            ensure(is_whole, "a read saw part of a replay")?;
        }
        let panicked = |_| Stop::Failed("a thread panicked".into());
        threads.into_iter().try_for_each(|it| Checked::Ok(it.join().map_err(panicked)??))
    })?;
    same(&data.to_vec()?, &[after(2 * REPLAYS); 1000])
}
