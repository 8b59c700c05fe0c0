//! Arguments that a kernel's usual code cannot take: misaligned, used in place, or packed.

use anygpu::{Device, Error, Grid, Kernel, Untyped};

use crate::bad_input::refused;
use crate::check::{Checked, during, noise, same};

cases! { Case:
    vectors_at_every_word,
    a_misaligned_struct_and_uniform,
    misaligned_atomics,
    in_place,
    in_place_with_other_types,
    two_outputs_in_place,
    bytes_bind_to_words,
    the_rest_of_a_last_word_stays_zero,
    halves_bind_to_words,
}

const ONE: Grid = Grid::groups(1);

fn vectors_at_every_word(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage> a: array<vec4u>;
         @group(0) @binding(1) var<storage, read_write> b: array<vec4u>;
         @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
             b[id.x] ^= a[id.x].wzyx + arrayLength(&b);
         }",
    )?;
    let (source, mut model) = (noise::<u32>(1, 500), noise::<u32>(2, 500));
    let (input, mut output) = (device.upload(&source)?, device.upload(&model)?);
    for (from, to) in [(0, 1), (1, 0), (2, 2), (3, 65), (66, 3)] {
        // The last three words of the output are part of no element.
        let (a, b) = (input.slice(from..from + 400)?, output.slice_mut(to..to + 403)?);
        device.launch(&kernel, Grid::threads(101), (Untyped(a), Untyped(b)))?;
        (0..400).for_each(|it| model[to + it] ^= source[from + (it ^ 3)].wrapping_add(100));
        during(format_args!("from word {from} to {to}"), || same(&output.to_vec()?, &model))?;
    }
    Ok(())
}

fn a_misaligned_struct_and_uniform(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "struct List { sum: vec4u, items: array<vec2u> }
         @group(0) @binding(0) var<storage, read_write> list: List;
         @group(0) @binding(1) var<uniform> scale: vec4u;
         @compute @workgroup_size(1) fn main() {
             list.sum += scale * list.items[arrayLength(&list.items) - 1].yxyx;
         }",
    )?;
    let scales = device.upload(&[0u32, 2, 3, 4, 5])?;
    for start in [1, 2, 67] {
        let mut model = noise::<u32>(3, 80);
        let mut words = device.upload(&model)?;
        let list = Untyped(words.slice_mut(start..start + 10)?);
        device.launch(&kernel, ONE, (list, Untyped(scales.slice(1..)?)))?;
        for part in 0..4 {
            let product = model[start + 9 - part % 2].wrapping_mul(part as u32 + 2);
            model[start + part] = model[start + part].wrapping_add(product);
        }
        during(format_args!("from word {start}"), || same(&words.to_vec()?, &model))?;
    }
    Ok(())
}

/// No device has such atomics, so this takes the path that copies.
fn misaligned_atomics(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
         @compute @workgroup_size(64) fn main() { atomicAdd(&count, 1u); }",
    )?;
    let mut bytes = device.upload(&[9u8, 0, 0, 0, 0, 9])?;
    device.launch(&kernel, Grid::groups(5), (Untyped(bytes.slice_mut(1..5)?),))?;
    same(&bytes.to_vec()?, &[9, 64, 1, 0, 0, 9])
}

fn in_place(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage> a: array<u32>;
         @group(0) @binding(1) var<storage, read_write> out: array<u32>;
         @group(0) @binding(2) var<storage> b: array<u32>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) { out[id.x] = 2 * a[id.x] + b[id.x]; }",
    )?;
    let (start, grid) = (Vec::from_iter(0..300u32), Grid::threads(300));
    let (mut data, ones) = (device.upload(&start)?, device.upload(&[1u32; 300])?);
    let all = data.in_place();
    device.launch(&kernel, grid, (all, all, all))?;
    device.launch(&kernel, grid, (&ones, all, all))?;
    let part = data.slice_mut(1..)?.into_in_place();
    device.replay(&device.capture(|stream| stream.launch(&kernel, grid, (part, part, &ones)))?)?;
    let expected = start.iter().map(|&it| if it == 0 { 2 } else { 2 * (3 * it + 2) + 1 });
    same(&data.to_vec()?, &Vec::from_iter(expected))
}

fn in_place_with_other_types(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage> before: array<u32>;
         @group(0) @binding(1) var<storage, read_write> after: array<atomic<u32>>;
         @compute @workgroup_size(4)
         fn main(@builtin(local_invocation_index) t: u32) { atomicAdd(&after[t], before[t]); }",
    )?;
    let mut data = device.upload(&[1u32, 2, 3, 4])?;
    let both = data.in_place();
    device.launch(&kernel, ONE, (both, both))?;
    same(&data.to_vec()?, &[2, 4, 6, 8])
}

/// Two outputs that cannot be one variable would each overwrite the other's copy.
fn two_outputs_in_place(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> plain: array<u32>;
         @group(0) @binding(1) var<storage, read_write> counted: array<atomic<u32>>;
         @compute @workgroup_size(1) fn main() { plain[0] = 1; atomicAdd(&counted[1], 1u); }",
    )?;
    let mut data = device.zeros::<u32>(2)?;
    let both = data.in_place();
    refused!(device, device.launch(&kernel, ONE, (both, both)), Error::Argument { .. })
}

/// Writes each word of `out` from that of `packed`, and the number of those into the last.
const INVERT: &str = "
    @group(0) @binding(0) var<storage> packed: array<u32>;
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) t: u32) {
        out[t] = select(~packed[t], arrayLength(&packed), t == 7);
    }";

fn bytes_bind_to_words(device: &Device) -> Checked {
    let (kernel, source) = (Kernel::wgsl(INVERT)?, noise::<u8>(4, 15));
    let input = device.upload(&source)?;
    // Views that end their buffer and views that do not, at any offset.
    for (from, to) in [(0..15, 0..14), (0..6, 1..7), (3..15, 2..14), (1..15, 5..14), (2..2, 0..3)] {
        let mut model = noise::<u8>(5, 14);
        let mut output = device.upload(&model)?;
        device.launch(&kernel, ONE, (input.slice(from.clone())?, output.slice_mut(to.clone())?))?;
        let padded = source[from.clone()].iter().chain(&[0; 16]);
        model[to.clone()].iter_mut().zip(padded).for_each(|(out, byte)| *out = !byte);
        during(format_args!("{from:?} to {to:?}"), || same(&output.to_vec()?, &model))?;
    }
    Ok(())
}

fn the_rest_of_a_last_word_stays_zero(device: &Device) -> Checked {
    let kernel = Kernel::wgsl(INVERT)?;
    drop(device.upload(&[0xEEu8; 8])?);
    let (mut bytes, mut words) = (device.upload(&[1u8, 2, 3, 4, 5])?, device.zeros::<u32>(8)?);
    let mut seen = |bytes: &anygpu::Buffer<u8>| {
        device.launch(&kernel, ONE, (bytes, &mut words))?;
        words.to_vec().map(|it| [!it[0], !it[1], it[7]])
    };
    same(&seen(&bytes)?, &[0x0403_0201, 5, 2])?;
    device.launch(&kernel, ONE, (&device.zeros::<u32>(2)?, &mut bytes))?;
    same(&seen(&bytes)?, &[u32::MAX, 0xFF, 2])?;
    bytes.resize(3, 0)?;
    same(&seen(&bytes)?, &[0x00FF_FFFF, 0, 1])
}

fn halves_bind_to_words(device: &Device) -> Checked {
    let (input, mut output) = (device.upload(&[1i16, -2, 3])?, device.zeros::<u16>(3)?);
    device.launch(&Kernel::wgsl(INVERT)?, ONE, (&input, &mut output))?;
    same(&output.to_vec()?, &[!1, 1, !3])
}
