//! A buffer does what a `Vec` does.

use std::thread;

use anygpu::{Buffer, Device, Error, Grid, Kernel, Launcher, Result};

use crate::bad_input::refused;
use crate::check::{Checked, Stop, during, ensure, noise, same};

cases! { Case:
    casts,
    copies_within,
    clones,
    resizes,
    a_resized_buffer_never_shows_old_bytes,
    parts_own_their_memory,
    slices_follow_queued_work,
    slices_of_views,
    vectors_become_buffers_and_come_back,
    generic_code_allocates_fills_and_copies,
}

/// Multiplies each element by 3, and adds 1.
fn step(on: &impl Launcher, data: &mut Buffer<u32>) -> Result<()> {
    let kernel = Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @compute @workgroup_size(64)
         fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = data[id.x] * 3 + 1; }",
    )?;
    on.launch(&kernel, Grid::threads(data.len()), (data,))
}

fn stepped(model: &[u32]) -> Vec<u32> {
    model.iter().map(|it| it.wrapping_mul(3).wrapping_add(1)).collect()
}

fn casts(device: &Device) -> Checked {
    let mut model = noise::<u8>(1, 24);
    let mut words = device.upload(&model)?.cast::<u32>()?;
    same(&words.to_vec()?, &bytemuck::pod_collect_to_vec(&model))?;
    // The view starts in the middle of a word.
    words.view_mut().cast::<u8>()?.into_slice(3..11)?.cast::<u32>()?.fill(0x0403_0201)?;
    model[3..11].copy_from_slice(&[1, 2, 3, 4, 1, 2, 3, 4]);
    same(&words.view().cast::<u8>()?.to_vec()?, &model)?;
    refused!(device, words.slice(..5)?.cast::<u64>(), Error::Cast { bytes: 20, .. })?;
    refused!(device, words.view().cast::<()>(), Error::Cast { .. })
}

fn copies_within(device: &Device) -> Checked {
    let mut model = noise::<u8>(2, 300);
    let mut buffer = device.upload(&model)?;
    for (source, start) in [(0..100, 200), (0..299, 1), (7..300, 0), (5..90, 5), (9..9, 300)] {
        buffer.copy_within(source.clone(), start)?;
        model.copy_within(source.clone(), start);
        during(format_args!("{source:?} to {start}"), || same(&buffer.to_vec()?, &model))?;
    }
    refused!(device, buffer.copy_within(0..2, 299), Error::OutOfRange { .. })?;
    refused!(device, buffer.copy_within(0..2, usize::MAX), Error::OutOfRange { .. })
}

fn clones(device: &Device) -> Checked {
    let model = noise::<u32>(3, 500);
    let mut original = device.upload(&model)?;
    let copy = original.try_clone()?;
    step(device, &mut original)?;
    same(&copy.to_vec()?, &model).and(same(&original.to_vec()?, &stepped(&model)))
}

fn resizes(device: &Device) -> Checked {
    let (mut buffer, mut model) = (device.zeros::<u32>(3)?, vec![0; 3]);
    for (value, len) in (1..).zip([5, 64, 10, 20, 5000, 5001, 0, 7]) {
        buffer.resize(len, value)?;
        model.resize(len, value);
        step(device, &mut buffer)?;
        model = stepped(&model);
        during(format_args!("at {len}"), || same(&buffer.to_vec()?, &model))?;
    }
    refused!(device, buffer.resize(usize::MAX, 0), Error::OutOfMemory { .. })?;
    same(&buffer.to_vec()?, &model)
}

fn a_resized_buffer_never_shows_old_bytes(device: &Device) -> Checked {
    drop(device.upload(&[0xEEu8; 200])?);
    let mut buffer = device.zeros::<u8>(200)?;
    buffer.resize(50, 1).and_then(|()| buffer.resize(100, 2))?;
    same(&buffer.to_vec()?, &[[0; 50], [2; 50]].concat())
}

fn parts_own_their_memory(device: &Device) -> Checked {
    let model = noise::<u32>(4, 1000);
    let mut head = device.upload(&model)?;
    refused!(device, head.split_off(1001), Error::OutOfRange { .. })?;
    let mut middle = head.split_off(333)?;
    let mut tail = middle.split_off(333)?;
    let stream = device.create_stream()?;
    let worker = thread::spawn(move || step(&stream, &mut tail).and_then(|()| tail.into_vec()));
    step(device, &mut middle)?;
    // Growing must move the head, and not spill into the middle.
    head.resize(340, 0)?;
    same(&head.into_vec()?, &[&model[..333], &[0; 7]].concat())?;
    let tail = worker.join().map_err(|_| Stop::Failed("a thread panicked".into()))??;
    same(&[middle.to_vec()?, tail].concat(), &stepped(&model[333..]))
}

fn slices_follow_queued_work(device: &Device) -> Checked {
    let (stream, mut model) = (device.create_stream()?, vec![0; 3000]);
    let (mut buffer, mut copy) = (device.zeros(model.len())?, device.zeros(model.len())?);
    same(&buffer.map()?, &model)?;
    for round in 0..4 {
        step(&stream, &mut buffer)?;
        model = stepped(&model);
        stream.copy(&mut copy, &buffer)?;
        let (mut elements, copied) = (buffer.map_mut()?, model.clone());
        same(&elements, &model)?;
        (elements[round], model[round]) = (7, 7);
        if round % 2 == 0 {
            elements.unmap()?
        } else {
            drop(elements)
        }
        same(&copy.map()?, &copied)?;
    }
    same(&buffer.to_vec()?, &model)
}

fn slices_of_views(device: &Device) -> Checked {
    let mut model = noise::<u8>(5, 40);
    let mut buffer = device.upload(&model)?;
    for start in 0..5 {
        // The words are misaligned for the host too.
        let (head, tail) = buffer.split_at_mut(start + 8)?;
        let mut words = head.into_slice(start..)?.cast::<u32>()?.into_mapped()?;
        let mut bytes = tail.into_mapped()?;
        (words[1], bytes[0]) = (!words[1], 9);
        model[start + 4..start + 8].iter_mut().for_each(|it| *it = !*it);
        model[start + 8] = 9;
        drop((words, bytes));
        during(format_args!("from {start}"), || same(&buffer.to_vec()?, &model))?;
    }
    same(&buffer.slice(3..3)?.map()?, &[])
}

fn vectors_become_buffers_and_come_back(device: &Device) -> Checked {
    for len in [0, 1, 1000] {
        let model = noise::<u32>(6, len);
        let mut buffer = Buffer::from_vec(device, model.clone())?;
        step(&device.create_stream()?, &mut buffer)?;
        same(&buffer.into_vec()?, &stepped(&model))?;
    }
    let model = noise::<u32>(7, 100);
    let mut head = Buffer::from_vec(device, model.clone())?;
    let mut tail = head.split_off(40)?;
    step(device, &mut tail)?;
    same(&tail.into_vec()?, &stepped(&model[40..]))?;
    same(&head.into_vec()?, &model[..40])
}

fn generic_code_allocates_fills_and_copies(device: &Device) -> Checked {
    fn framed(on: &impl Launcher, inner: &[u32]) -> Result<Buffer<u32>> {
        let mut all = on.zeros(inner.len() + 3)?;
        on.fill(all.slice_mut(..1)?, 8)?;
        on.write(all.slice_mut(1..2)?, &[9])?;
        on.copy(all.slice_mut(3..)?, &on.upload(inner)?)?;
        step(on, &mut all).map(|()| all)
    }
    let (stream, expected) = (device.create_stream()?, stepped(&[8, 9, 0, 1, 2]));
    ensure(Launcher::device(&stream) == device, "the stream is on another device")?;
    same(&framed(device, &[1, 2])?.to_vec()?, &expected)?;
    same(&framed(&stream, &[1, 2])?.to_vec()?, &expected)?;
    let mut captured = None;
    let graph = device.capture(|stream| framed(stream, &[1, 2]).map(|it| captured = Some(it)))?;
    (0..2).try_for_each(|_| device.replay(&graph))?;
    same(&captured.map_or(Ok(Vec::new()), Buffer::into_vec)?, &expected)
}
