//! A kernel sees exactly its view: nothing before it, and nothing after.

use anygpu::{Device, Grid, Kernel, Untyped};

use crate::check::{Checked, during, noise, same};

cases! { Case:
    at_every_offset,
    odd_strides,
    unaligned_bytes,
    disjoint_views_of_one_buffer,
    uniform_beside_its_output,
    stray_indices,
    stray_consecutive_indices,
    stray_members,
    stray_atomics,
    struct_with_a_runtime_array,
    empty,
}

const ONE: Grid = Grid::groups(1);

/// More invocations run than there are elements.
const STAMP: &str = "
    @group(0) @binding(0) var<storage, read> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        output[id.x] ^= input[id.x] + 1000u * arrayLength(&output) + arrayLength(&input);
    }";

fn stamp(input: &[u32], output: &mut [u32]) {
    let lengths = (1000 * output.len() + input.len()) as u32;
    for (index, value) in output.iter_mut().enumerate() {
        *value ^= input.get(index).unwrap_or(&0).wrapping_add(lengths);
    }
}

fn at_every_offset(device: &Device) -> Checked {
    let (kernel, source, mut model) = (Kernel::wgsl(STAMP)?, noise(1, 200), noise(2, 200));
    let (input, mut output) = (device.upload(&source)?, device.upload(&model)?);
    for start in 0..70 {
        let (from, to) = (69 - start..69 - start + start % 23, start..start + start * 7 % 41);
        device.launch(&kernel, ONE, (input.slice(from.clone())?, output.slice_mut(to.clone())?))?;
        stamp(&source[from.clone()], &mut model[to.clone()]);
        during(format_args!("{from:?} to {to:?}"), || same(&output.to_vec()?, &model))?;
    }
    Ok(())
}

/// No power of two is a whole number of these elements.
fn odd_strides(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Triple { a: u32, b: u32, c: u32 }
         @group(0) @binding(0) var<storage, read_write> data: array<Triple>;
         @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
             let old = data[i];
             data[i] = Triple(old.c, old.a, old.b + arrayLength(&data));
         }",
    )?;
    let mut model = noise::<u32>(3, 400);
    let mut words = device.upload(&model)?;
    // The view has five elements, and two words that are part of none.
    for start in (0..8).chain(63..68).chain(190..196).chain([383]) {
        device.launch(&kernel, ONE, (Untyped(words.slice_mut(start..start + 17)?),))?;
        for triple in model[start..start + 15].chunks_mut(3) {
            triple.rotate_right(1);
            triple[2] = triple[2].wrapping_add(5);
        }
        during(format_args!("from word {start}"), || same(&words.to_vec()?, &model))?;
    }
    Ok(())
}

fn unaligned_bytes(device: &Device) -> Checked {
    let (kernel, source, mut model) =
        (Kernel::wgsl(STAMP)?, noise::<u8>(4, 64), noise::<u8>(5, 64));
    let (input, mut output) = (device.upload(&source)?, device.upload(&model)?);
    for (from, to) in (0..5).flat_map(|from| (0..5).map(move |to| (from, to))) {
        // Three bytes at the end of each are less than an element.
        let views = (input.slice(from..from + 19)?, output.slice_mut(to..to + 27)?);
        device.launch(&kernel, ONE, (Untyped(views.0), Untyped(views.1)))?;
        let mut words = bytemuck::pod_collect_to_vec(&model[to..to + 24]);
        stamp(&bytemuck::pod_collect_to_vec(&source[from..from + 16]), &mut words);
        model[to..to + 24].copy_from_slice(bytemuck::cast_slice(&words));
        during(format_args!("from byte {from} to byte {to}"), || same(&output.to_vec()?, &model))?;
    }
    Ok(())
}

fn disjoint_views_of_one_buffer(device: &Device) -> Checked {
    let stamper = Kernel::wgsl(STAMP)?;
    let swapper = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> a: array<u32>;
         @group(0) @binding(1) var<storage, read_write> b: array<u32>;
         @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
             let old = a[i];
             a[i] = b[i];
             b[i] = old;
         }",
    )?;
    for mid in [0, 1, 25, 32, 49, 50] {
        let mut model = noise::<u32>(mid as u64, 50);
        let mut buffer = device.upload(&model)?;
        let (mut low, mut high) = buffer.split_at_mut(mid)?;
        device.launch(&stamper, ONE, (&low, &mut high))?;
        device.launch(&stamper, ONE, (&high, &mut low))?;
        device.launch(&swapper, ONE, (low, high))?;

        let (low, high) = model.split_at_mut(mid);
        stamp(low, high);
        stamp(high, low);
        let shared = low.len().min(high.len());
        low[..shared].swap_with_slice(&mut high[..shared]);
        low[shared..].fill(0);
        high[shared..].fill(0);
        during(format_args!("split at {mid}"), || same(&buffer.to_vec()?, &model))?;
    }
    Ok(())
}

/// One buffer is uniform, read and written in the same launch.
fn uniform_beside_its_output(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<uniform> factor: u32;
         @group(0) @binding(1) var<storage, read> input: array<u32>;
         @group(0) @binding(2) var<storage, read_write> output: array<u32>;
         @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
             output[i] = factor * input[i];
         }",
    )?;
    let mut buffer = device.upload(&[3u32, 4, 5, 0, 0, 9])?;
    let (given, output) = buffer.split_at_mut(3)?;
    device.launch(&kernel, ONE, (given.slice(..1)?, given.slice(1..)?, output))?;
    same(&buffer.to_vec()?, &[3, 4, 5, 12, 15, 0])?;

    let mut elsewhere = device.zeros::<u32>(3)?;
    device.launch(&kernel, ONE, (buffer.slice(..1)?, &buffer, &mut elsewhere))?;
    same(&elsewhere.to_vec()?, &[9, 12, 15])
}

/// Some are within a view of 8; others would be, if a byte offset wrapped round.
const INDICES: [i32; 16] = [
    -1,
    0,
    8,
    7,
    -8,
    9,
    3,
    i32::MIN,
    i32::MAX,
    1 << 30,
    (1 << 30) + 1,
    -3,
    1 << 28,
    1 << 29,
    64,
    -64,
];
/// Where the view of 8 starts in a buffer of 200.
const START: usize = 70;

fn within(index: i32) -> Option<usize> {
    (0..8).contains(&index).then(|| START + index as usize)
}

fn stray_indices(device: &Device) -> Checked {
    // Each index is varying across a workgroup, uniform, or a constant.
    for (index, grid, size) in [("t", ONE, 16), ("group.x", Grid::groups(16), 1)] {
        let kernel = Kernel::wgsl(&format!(
            "@group(0) @binding(0) var<storage, read> indices: array<i32>;
             @group(0) @binding(1) var<storage, read_write> data: array<u32>;
             @group(0) @binding(2) var<storage, read_write> seen: array<vec2u>;
             fn fetch(index: u32) -> u32 {{ return data[index]; }}
             @compute @workgroup_size({size})
             fn main(@builtin(workgroup_id) group: vec3u,
                     @builtin(local_invocation_index) t: u32) {{
                 let index = indices[{index}];
                 seen[{index}].x = data[index] + data[8];
                 data[index] = 77u;
                 data[9] = 78u;
                 seen[{index}].y = fetch(u32(index));
             }}"
        ))?;
        let mut model = noise::<u32>(6, 200);
        let (mut data, mut seen) = (device.upload(&model)?, device.upload(&[[1u32; 2]; 16])?);
        let view = data.slice_mut(START..START + 8)?;
        device.launch(&kernel, grid, (&device.upload(&INDICES)?, view, &mut seen))?;
        let expected = INDICES.map(|it| within(it).map_or([0, 0], |at| [model[at], 77]));
        INDICES.into_iter().filter_map(within).for_each(|at| model[at] = 77);
        during(format_args!("reads by {index}"), || same(&seen.to_vec()?, &expected))?;
        during(format_args!("writes by {index}"), || same(&data.to_vec()?, &model))?;
    }
    Ok(())
}

/// A run of neighbouring invocations straddles either end of the view, or both.
fn stray_consecutive_indices(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @group(0) @binding(1) var<storage, read_write> seen: array<u32>;
         @group(0) @binding(2) var<uniform> shift: u32;
         @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
             seen[id.x] = data[id.x + shift];
             data[id.x + shift] = id.x;
         }",
    )?;
    let shifts = [-33i32, -31, -17, -3, -1, 0, 1, 2, 19, (1 << 30) - 2, i32::MAX - 2];
    for (len, shift) in [1, 3, 21, 70].into_iter().flat_map(|len| shifts.map(|it| (len, it as u32)))
    {
        let mut model = noise::<u32>(7, 200);
        let (mut data, mut seen) = (device.upload(&model)?, device.upload(&[1u32; 64])?);
        device.launch(
            &kernel,
            Grid::groups(2),
            (data.slice_mut(START..START + len)?, &mut seen, shift),
        )?;
        let view = &mut model[START..START + len];
        let expected = (0..64u32).map(|id| {
            view.get_mut(id.wrapping_add(shift) as usize).map_or(0, |it| std::mem::replace(it, id))
        });
        let expected: Vec<_> = expected.collect();
        during(format_args!("{len} elements, shifted by {shift}"), || {
            same(&seen.to_vec()?, &expected)?;
            same(&data.to_vec()?, &model)
        })?;
    }
    Ok(())
}

fn stray_members(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct Item { pair: vec2u, list: array<u32, 2> }
         @group(0) @binding(0) var<storage, read> indices: array<i32>;
         @group(0) @binding(1) var<storage, read_write> items: array<Item>;
         @group(0) @binding(2) var<storage, read_write> seen: array<array<Item, 2>>;
         @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) t: u32) {
             let item = &items[indices[t]];
             seen[t][0] = *item;
             seen[t][1] = Item(vec2((*item).pair[t % 2u], (*item).list[t]), (*item).list);
             (*item).pair.y = 5u;
             (*item).list[t] = 6u;
         }",
    )?;
    let mut model = noise::<[u32; 4]>(8, 200);
    let (mut items, mut seen) = (device.upload(&model)?, device.upload(&[[[1u32; 4]; 2]; 16])?);
    let view = items.slice_mut(START..START + 8)?;
    device.launch(&kernel, ONE, (&device.upload(&INDICES)?, view, &mut seen))?;
    let mut expected = [[[0; 4]; 2]; 16];
    for (t, at) in INDICES.into_iter().enumerate().filter_map(|(t, it)| Some((t, within(it)?))) {
        let (item, clamped) = (model[at], 2 + t.min(1));
        expected[t] = [item, [item[t % 2], item[clamped], item[2], item[3]]];
        (model[at][1], model[at][clamped]) = (5, 6);
    }
    during("reads", || same(&seen.to_vec()?, &expected))?;
    during("writes", || same(&items.to_vec()?, &model))
}

/// Outside the view, an atomic acts as on a zero that never changes.
fn stray_atomics(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read> indices: array<i32>;
         @group(0) @binding(1) var<storage, read_write> data: array<atomic<u32>>;
         @group(0) @binding(2) var<storage, read_write> seen: array<array<u32, 5>>;
         @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) t: u32) {
             let cell = &data[indices[t]];
             seen[t][0] = atomicAdd(cell, 1u);
             seen[t][1] = atomicExchange(cell, 20u);
             atomicStore(cell, 30u);
             atomicMax(cell, 40u);
             seen[t][2] = atomicLoad(cell);
             // The usual retry loop must end. The limit only keeps a failure from hanging.
             for (var tries = 0u; tries < 1000u; tries++) {
                 let old = atomicLoad(cell);
                 let outcome = atomicCompareExchangeWeak(cell, old, old + 2u);
                 seen[t][3] = outcome.old_value;
                 seen[t][4] = u32(outcome.exchanged);
                 if outcome.exchanged { break; }
             }
         }",
    )?;
    let mut model = noise::<u32>(9, 200);
    let (mut data, mut seen) = (device.upload(&model)?, device.upload(&[[9u32; 5]; 16])?);
    let view = data.slice_mut(START..START + 8)?;
    device.launch(&kernel, ONE, (&device.upload(&INDICES)?, view, &mut seen))?;
    let expected = INDICES.map(|index| {
        within(index)
            .map_or([0, 0, 0, 0, 1], |at| [model[at], model[at].wrapping_add(1), 40, 40, 1])
    });
    INDICES.into_iter().filter_map(within).for_each(|at| model[at] = 42);
    during("results", || same(&seen.to_vec()?, &expected))?;
    during("memory", || same(&data.to_vec()?, &model))
}

fn struct_with_a_runtime_array(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct List { count: u32, step: u32, total: atomic<u32>, items: array<u32> }
         @group(0) @binding(0) var<storage, read_write> list: List;
         @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) t: u32) {
             // The first two indices are negative.
             let index = i32(t) - 2;
             atomicAdd(&list.total, list.items[index]);
             list.items[index] += list.step;
             if t == 0u { list.count = arrayLength(&list.items); }
         }",
    )?;
    let mut model = noise::<u32>(10, 131);
    let mut words = device.upload(&model)?;
    for (start, items) in [(0, 0), (0, 5), (1, 0), (3, 9), (64, 1), (67, 14), (128, 0), (120, 8)] {
        let range = start..start + 3 + items;
        device.launch(&kernel, ONE, (words.slice_mut(range.clone())?,))?;
        let list = &mut model[range];
        list[0] = items as u32;
        for index in 3..list.len() {
            list[2] = list[2].wrapping_add(list[index]);
            list[index] = list[index].wrapping_add(list[1]);
        }
        during(format_args!("{items} items from word {start}"), || same(&words.to_vec()?, &model))?;
    }
    Ok(())
}

fn empty(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read> input: array<vec4u>;
         @group(0) @binding(1) var<storage, read_write> output: array<vec4u>;
         @group(0) @binding(2) var<storage, read_write> seen: vec4u;
         @compute @workgroup_size(1) fn main() {
             output[0] = vec4(5u);
             seen = vec4(arrayLength(&input), arrayLength(&output), input[0].x, output[0].w);
         }",
    )?;
    let mut seen = device.upload(&[[1u32; 4]])?;
    let (nothing, mut nowhere) = (device.zeros::<[u32; 4]>(0)?, device.zeros::<[u32; 4]>(0)?);
    device.launch(&kernel, ONE, (&nothing, &mut nowhere, &mut seen))?;
    during("empty buffers", || same(&seen.to_vec()?, &[[0; 4]]))?;

    let model = noise::<[u32; 4]>(11, 16);
    let (input, mut output) = (device.upload(&model)?, device.upload(&model)?);
    for at in [0, 1, 16] {
        seen.fill([1; 4])?;
        device.launch(
            &kernel,
            ONE,
            (input.slice(at..at)?, output.slice_mut(at..at)?, &mut seen),
        )?;
        during(format_args!("empty views at {at}"), || {
            same(&seen.to_vec()?, &[[0; 4]])?;
            same(&output.to_vec()?, &model)
        })?;
    }
    Ok(())
}
