//! `y = a * x + y`, on the best device that this host has.

use anygpu::{Device, Grid, Kernel};

fn main() -> anygpu::Result<()> {
    let device = Device::best()?; // cuda:0, hip:0, wgpu:0 or cpu:0
    let x = device.upload(&[1.0f32, 2.0, 3.0])?;
    let mut y = device.upload(&[10.0f32; 3])?;
    let saxpy = Kernel::wgsl(include_str!("saxpy.wgsl"))?; // belongs to no device
    device.launch(&saxpy, Grid::threads(3), (&x, &mut y, 2.0f32))?;
    println!("{:?}", y.to_vec()?);
    Ok(())
}
