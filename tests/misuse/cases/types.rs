use anygpu::{Buffer, Device, Result, Stream};

fn write_through_a_shared_view(a: &Buffer<u8>) -> Result<()> {
    a.view().fill(0)
}

fn copy_between_types(mut a: Buffer<f32>, b: Buffer<u32>) -> Result<()> {
    a.copy_from_slice(&b.to_vec()?)
}

fn borrowed_host_memory(stream: &Stream, a: Buffer<u8>, host: &'static mut [u8]) {
    let _ = stream.download_async(&a, host);
}

fn id_as_a_position(devices: &[Device]) -> usize {
    devices[0].id()
}

fn main() {}
