//! A little work to give a device.

use anygpu::{Buffer, Device, Grid, Kernel, Result};

/// Multiplies `data` by the uniform `factor`.
pub(crate) fn scale() -> Kernel {
    Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @group(0) @binding(1) var<uniform> factor: u32;
         @compute @workgroup_size(32)
         fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= factor; }",
    )
    .unwrap()
}

pub(crate) fn triple(kernel: &Kernel, data: &mut Buffer<u32>) -> Result<()> {
    data.device().clone().launch(kernel, Grid::threads(data.len()), (data, 3u32))
}

#[track_caller]
pub(crate) fn assert_computes(device: &Device) {
    let mut data = device.upload(&[1, 2, 3]).unwrap();
    triple(&scale(), &mut data).unwrap();
    assert_eq!(data.to_vec().unwrap(), [3, 6, 9]);
}

#[track_caller]
pub(crate) fn assert_falls_back_to_the_cpu() {
    let device = Device::best().unwrap();
    assert_eq!(device.id().to_string(), "cpu:0");
    assert_computes(&device);
}
