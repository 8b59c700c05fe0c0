//! Transfers that own their host memory, and strided copies.

use anygpu::{Device, Error, Strided};

use crate::bad_input::refuses;
use crate::check::{Checked, during, ensure, long_noise, noise, same};
use crate::streams::{GRID, start, stir, stirred};

cases! { Case:
    pinned_round_trip,
    odd_and_empty_transfers,
    large_transfers,
    dropped_transfers_go_on,
    a_download_sees_no_later_write,
    pipeline_over_three_streams,
    transfer_of_the_wrong_length,
    strided_within_a_device,
    strided_to_and_from_the_host,
    strided_within_a_buffer,
    many_short_rows,
    strides_that_do_not_fit,
}

fn pinned_round_trip(device: &Device) -> Checked {
    let stream = device.create_stream()?;
    let (mut sent, received) = (device.pinned::<u64>(1001)?, device.pinned::<u64>(1001)?);
    same(&sent, &[0; 1001])?;
    sent.copy_from_slice(&noise(1, 1001));
    let mut buffer = stream.zeros(1001)?;
    let upload = stream.upload_async(&mut buffer, sent)?;
    let download = stream.download_async(&buffer, received)?;
    same(&pollster::block_on(download)?, &noise(1, 1001))?;
    ensure(upload.is_done()?, "an upload is not done, and the download after it is")?;
    same(&upload.wait()?, &noise(1, 1001))
}

fn odd_and_empty_transfers(device: &Device) -> Checked {
    let stream = device.create_stream()?;
    let mut model = noise::<u8>(2, 16);
    let mut buffer = stream.upload(&model)?;
    for (first, len) in (0..50).map(|it| (it % 5, it / 5)) {
        let (range, bytes) = (first..first + len, noise::<u8>(first as u64, len));
        model[range.clone()].copy_from_slice(&bytes);
        drop(stream.upload_async(buffer.slice_mut(range.clone())?, bytes)?);
        let part = stream.download_async(buffer.slice(range.clone())?, device.pinned(len)?)?;
        let whole = stream.download_async(&buffer, vec![0; 16])?;
        during(format_args!("{len} bytes at {first}"), || {
            same(&part.wait()?, &model[range])?;
            same(&whole.wait()?, &model)
        })?;
    }
    Ok(())
}

fn large_transfers(device: &Device) -> Checked {
    let (stream, bytes) = (device.create_stream()?, long_noise(3, (70 << 20) + 3));
    let mut buffer = stream.zeros(bytes.len())?;
    let upload = stream.upload_async(&mut buffer, bytes)?;
    let download = stream.download_async(buffer.slice(1..)?, device.pinned(buffer.len() - 1)?)?;
    same(&download.wait()?, &upload.wait()?[1..])
}

/// Fresh allocations take the place of any host memory that was freed too early.
fn dropped_transfers_go_on(device: &Device) -> Checked {
    let (stream, kernel) = (device.create_stream()?, stir()?);
    let mut buffer = stream.upload(&start(0))?;
    stream.launch(&kernel, GRID, (&mut buffer, 50u32))?;
    drop(stream.download_async(&buffer, start(1))?);
    drop(stream.upload_async(&mut buffer, start(2))?);
    let bystanders = [start(3), start(3), start(3)];
    same(&buffer.to_vec()?, &start(2))?;
    bystanders.iter().try_for_each(|it| same(it, &start(3)))
}

fn a_download_sees_no_later_write(device: &Device) -> Checked {
    let (stream, kernel) = (device.create_stream()?, stir()?);
    let mut buffer = stream.upload(&start(4))?;
    stream.launch(&kernel, GRID, (&mut buffer, 50u32))?;
    let download = stream.download_async(&buffer, device.pinned(buffer.len())?)?;
    buffer.fill(1)?;
    same(&buffer.slice(..1)?.to_vec()?, &[1])?;
    same(&download.wait()?, &stirred(&start(4), 50))
}

fn pipeline_over_three_streams(device: &Device) -> Checked {
    let [up, work, down] = [(); 3].map(|()| device.create_stream());
    let (up, work, down, kernel) = (up?, work?, down?, stir()?);
    let len = start(0).len();
    let mut ring = device.zeros::<u32>(2 * len)?;
    let mut downloads = Vec::new();
    for batch in 0..8 {
        let mut slot = ring.slice_mut(batch % 2 * len..(batch % 2 + 1) * len)?;
        drop(up.upload_async(&mut slot, start(batch as u64))?);
        work.launch(&kernel, GRID, (&mut slot, 10u32))?;
        downloads.push(down.download_async(&slot, device.pinned(len)?)?);
    }
    let mut batches = downloads.into_iter().enumerate().rev();
    batches.try_for_each(|(batch, it)| same(&it.wait()?, &stirred(&start(batch as u64), 10)))
}

fn transfer_of_the_wrong_length(device: &Device) -> Checked {
    let (stream, mut buffer) = (device.default_stream(), device.upload(&[1u8, 2])?);
    let is_mismatch = |error: &Error| matches!(error, Error::LengthMismatch { .. });
    refuses(device, || stream.upload_async(&mut buffer, vec![0; 3]), is_mismatch)?;
    refuses(device, || stream.download_async(&buffer, vec![0; 1]), is_mismatch)?;
    same(&buffer.to_vec()?, &[1, 2])
}

/// A random strided copy between two arrays of [`Self::LEN`] elements.
#[derive(Debug)]
pub(crate) struct RandomCopy {
    size: [usize; 3],
    /// The first element, the row stride and the plane stride.
    source: [usize; 3],
    target: [usize; 3],
}

impl RandomCopy {
    pub(crate) const LEN: usize = 600;

    pub(crate) fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let size @ [width, height, _] =
            [random.usize(..12), random.usize(1..6), random.usize(1..4)];
        let mut side = || {
            let mut gap = || if random.bool() { 0 } else { random.usize(..7) };
            let row = width + gap();
            [gap(), row, row * height + gap()]
        };
        Self { size, source: side(), target: side() }
    }

    pub(crate) fn source_start(&self) -> usize {
        self.source[0]
    }

    pub(crate) fn target_start(&self) -> usize {
        self.target[0]
    }

    pub(crate) fn shape(&self) -> Strided {
        Strided::planes(self.size[0], self.size[1], self.size[2])
            .source_row_stride(self.source[1])
            .source_plane_stride(self.source[2])
            .target_row_stride(self.target[1])
            .target_plane_stride(self.target[2])
    }

    pub(crate) fn apply<T: Copy>(&self, target: &mut [T], source: &[T]) {
        let [width, height, depth] = self.size;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let row_of = |[first, row, plane]: [usize; 3]| first + y * row + z * plane;
            let from = &source[row_of(self.source)..][..width];
            target[row_of(self.target)..][..width].copy_from_slice(from);
        }
    }
}

/// Copies between two buffers, which may be on different devices.
pub(crate) fn strided_between(from: &Device, to: &Device) -> Checked {
    let (bytes, mut model) = (noise::<u8>(5, RandomCopy::LEN), noise::<u8>(6, RandomCopy::LEN));
    let (source, mut target, stream) =
        (from.upload(&bytes)?, to.upload(&model)?, to.create_stream()?);
    for copy in (0..60).map(RandomCopy::new) {
        let (to, from) =
            (target.slice_mut(copy.target_start()..)?, source.slice(copy.source_start()..)?);
        stream.copy_strided(to, from, copy.shape())?;
        copy.apply(&mut model, &bytes);
        during(format_args!("{copy:?}"), || same(&target.to_vec()?, &model))?;
    }
    Ok(())
}

fn strided_within_a_device(device: &Device) -> Checked {
    strided_between(device, device)
}

fn strided_to_and_from_the_host(device: &Device) -> Checked {
    let (values, mut model) = (noise::<u16>(7, RandomCopy::LEN), noise::<u16>(8, RandomCopy::LEN));
    let (source, mut target, mut host) =
        (device.upload(&values)?, device.upload(&model)?, model.clone());
    for copy in (100..160).map(RandomCopy::new) {
        let (to, from, shape) = (copy.target_start(), copy.source_start(), copy.shape());
        target.slice_mut(to..)?.copy_strided_from_slice(&values[from..], shape)?;
        source.slice(from..)?.copy_strided_to_slice(&mut host[to..], shape)?;
        copy.apply(&mut model, &values);
        during(format_args!("{copy:?}"), || {
            same(&target.to_vec()?, &model)?;
            same(&host, &model)
        })?;
    }
    Ok(())
}

fn strided_within_a_buffer(device: &Device) -> Checked {
    let mut model = noise::<u32>(9, 2 * RandomCopy::LEN);
    let mut buffer = device.upload(&model)?;
    for copy in (200..220).map(RandomCopy::new) {
        let (source, mut target) = buffer.split_at_mut(RandomCopy::LEN)?;
        let source = source.slice(copy.source_start()..)?;
        target.slice_mut(copy.target_start()..)?.copy_strided_from(source, copy.shape())?;
        let (source, target) = model.split_at_mut(RandomCopy::LEN);
        copy.apply(target, source);
    }
    same(&buffer.to_vec()?, &model)
}

/// One channel of an RGB image, into a fresh buffer whose gaps must read as zero.
fn many_short_rows(device: &Device) -> Checked {
    const PIXELS: usize = 70_000;
    let image = long_noise(10, 3 * PIXELS);
    let mut green = device.zeros::<u8>(2 * PIXELS - 1)?;
    let shape = Strided::rows(1, PIXELS).source_row_stride(3).target_row_stride(2);
    green.copy_strided_from(device.upload(&image)?.slice(1..)?, shape)?;
    let expected: Vec<_> = image.chunks(3).flat_map(|pixel| [pixel[1], 0]).collect();
    same(&green.to_vec()?, &expected[..2 * PIXELS - 1])
}

fn strides_that_do_not_fit(device: &Device) -> Checked {
    let (source, mut target) = (device.upload(&[1u8; 10])?, device.upload(&[2u8; 12])?);
    for (shape, blamed) in [
        (Strided::rows(4, 3), "source"),
        (Strided::rows(2, 2).target_row_stride(11), "target"),
        (Strided::rows(3, 2).target_row_stride(2), "target"),
        (Strided::planes(2, 2, 2).source_plane_stride(3), "source"),
        (Strided::rows(1, 3).source_row_stride(usize::MAX / 2 + 1), "source"),
        (Strided::planes(usize::MAX, usize::MAX, usize::MAX), "target"),
    ] {
        let is_blamed = |it: &Error| matches!(it, Error::Strides { side, .. } if *side == blamed);
        during(format_args!("{shape:?}"), || {
            refuses(device, || target.copy_strided_from(&source, shape), is_blamed)
        })?;
    }
    same(&target.to_vec()?, &[2; 12])
}
