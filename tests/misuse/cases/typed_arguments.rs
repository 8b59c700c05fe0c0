use anygpu::{Buffer, Device, Grid};

#[anygpu::wgsl("typed.wgsl")]
mod kernels {}

fn wrong(on: &Device, grid: Grid, x: &Buffer<f32>, y: &mut Buffer<[f32; 4]>, z: &Buffer<u32>) {
    let params = kernels::Params::new(2.0, 1);
    let _ = kernels::scale(on, grid, z, &mut *y, params);
    let _ = kernels::scale(on, grid, x, &*y, params);
    let _ = kernels::scale(on, grid, x, &mut *y, 2.0_f32);
    let _ = kernels::scale(on, grid, anygpu::Packed(z), &mut *y, params);
}

fn main() {}
