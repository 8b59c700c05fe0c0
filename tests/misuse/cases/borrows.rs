use anygpu::{Buffer, Device, Grid, Kernel, Result, Stream};

fn one_buffer_read_and_written(device: &Device, kernel: &Kernel, mut a: Buffer<u32>) -> Result<()> {
    device.launch(kernel, Grid::groups(1), (&a, &mut a))
}

fn overlapping_copy(stream: &Stream, mut a: Buffer<u8>) -> Result<()> {
    stream.copy(a.slice_mut(..4)?, a.slice(2..6)?)
}

fn view_after_drop(a: Buffer<u8>) -> Result<Vec<u8>> {
    let view = a.view();
    drop(a);
    view.to_vec()
}

fn source_changed_during_upload(stream: &Stream, mut a: Buffer<u8>) -> Result<()> {
    let mut host = stream.device().pinned(4)?;
    std::mem::forget(stream.upload_async(&mut a, host)?);
    host[0] = 1;
    Ok(())
}

fn written_during_loan(stream: &Stream, mut a: Buffer<u8>) -> Result<()> {
    let mut loan = stream.lend()?;
    loan.pointer(&a)?;
    a.fill(0)
}

fn main() {}
