//! Shares memory with cudarc in both directions, without a copy.

use anygpu::{Device, DeviceKind, Grid, Kernel};
use anyhow::Result;
use cudarc::driver::{CudaContext, DevicePtr, result};

fn main() -> Result<()> {
    // anygpu asks first, since cudarc panics on a host with no driver.
    if let Some(absence) = anygpu::diagnose(DeviceKind::CUDA).absence() {
        println!("This example needs an NVIDIA card, and there is none to use: {absence}");
        return Ok(());
    }
    let device = Device::open(DeviceKind::CUDA.device(0))?;
    let saxpy = Kernel::wgsl(include_str!("saxpy.wgsl"))?;
    // cudarc leaves its context current. The guard puts back what was there.
    let _guard = device.enter()?;
    // Both use the card's primary context.
    let theirs = CudaContext::new(0)?.default_stream();

    // cudarc's memory becomes an anygpu buffer, which keeps the slice alive.
    let slice = theirs.clone_htod(&[1.0f32, 2.0, 3.0])?;
    theirs.synchronize()?;
    let (start, _) = slice.device_ptr(&theirs);
    // SAFETY: the slice owns the elements, its upload is done, and nothing else can reach it.
    let x = unsafe { device.adopt(start as *mut f32, slice.len(), slice) }?;

    let stream = device.create_stream()?;
    let mut y = stream.upload(&[10.0f32; 3])?;
    stream.launch(&saxpy, Grid::threads(3), (&x, &mut y, 2.0f32))?;

    // cudarc writes anygpu's memory. On the loan's stream, that needs no wait on either side.
    let mut loan = stream.lend()?;
    let (first, last) = (loan.pointer(x.slice(..1)?)?, loan.pointer_mut(y.slice_mut(2..)?)?);
    // SAFETY: each pointer has one element, and the copy is queued during the loan, on its stream.
    unsafe { result::memcpy_dtod_async(last as _, first as _, 4, loan.raw_stream().cast()) }?;
    drop(loan);

    println!("{:?}", y.to_vec()?);
    Ok(())
}
