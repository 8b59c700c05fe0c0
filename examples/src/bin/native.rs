//! One kernel in two versions: C++ for NVIDIA and AMD cards, and WGSL for every other device.

use anygpu::{Device, Grid, Kernel};

const NATIVE: &str = r#"
extern "C" __global__ void saxpy(float a, const float* x, float* y, int x_len, int y_len) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < x_len && i < y_len) y[i] += a * x[i];
}"#;

fn main() -> anygpu::Result<()> {
    // The C++ parameters, in their order. Names tie them to the WGSL's.
    let saxpy = Kernel::native("saxpy", [64, 1, 1])
        .value::<f32>("a")
        .read::<f32>("x")
        .read_write::<f32>("y")
        .length_of::<i32>("x")
        .length_of::<i32>("y")
        .cuda(NATIVE, &[])
        .hip(NATIVE, &[])
        .otherwise(&Kernel::wgsl(include_str!("saxpy.wgsl"))?);
    // SAFETY: those are its parameters, and it keeps within both lengths on the grid below.
    let saxpy = unsafe { saxpy.build() }?;

    let device = Device::best()?;
    let (x, mut y) = (device.upload(&[1.0f32, 2.0, 3.0])?, device.upload(&[10.0f32; 3])?);
    // The arguments are in the WGSL's order, whichever version runs.
    device.launch(&saxpy, Grid::threads(3), (&x, &mut y, 2.0f32))?;
    println!("{:?}", y.to_vec()?);
    Ok(())
}
