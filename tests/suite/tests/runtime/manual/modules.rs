//! The snippets of the pages on modules.

use anygpu::{Device, Grid, Kernel, Result};

#[anygpu::wgsl("kernels/bin.wesl", periodic = true)]
mod bin {}

#[anygpu::wgsl("kernels/reduce.wesl", type T, combine = "max")]
mod greatest {}

#[anygpu::wgsl("kernels/twice.wesl")]
mod twice {}

#[anygpu::wgsl("kernels/peak.wesl")]
mod peak {}

#[test]
fn a_kernel_imports_from_a_file() -> Result<()> {
    let device = Device::open("cpu".parse()?)?;
    let (x, mut cells) = (device.upload(&[-0.5, 9.0])?, device.zeros(2)?);
    bin::main(&device, Grid::threads(2), &x, &mut cells)?;
    assert_eq!(cells.to_vec()?, [7, 1]);

    let (source, folder) =
        (bin::WGSL, super::root().join("tests/suite/tests/runtime/manual/kernels"));
    let kernel = Kernel::builder(source).folder(folder).set("periodic", false).build()?;
    device.launch(&kernel, Grid::threads(2), (&x, &mut cells))?;
    assert_eq!(cells.to_vec()?, [0, bin::CELLS - 1]);
    Ok(())
}

#[test]
fn one_reduction_serves_every_type_and_operator() -> Result<()> {
    let (device, source) = (Device::open("cpu".parse()?)?, greatest::WGSL);
    let (values, mut total) = (device.upload(&[4u32, 9, 2])?, device.zeros(1)?);
    greatest::main::<u32>(&device, Grid::groups(1), &values, &mut total)?;
    assert_eq!(total.to_vec()?, [9]);

    let least = Kernel::builder(source).alias("T", "u32").function("combine", "min").build()?;
    device.launch(&least, Grid::groups(1), (&values, &mut total))?;
    assert_eq!(total.to_vec()?, [2]);
    Ok(())
}

#[test]
fn a_kernel_uses_a_module_at_two_types() -> Result<()> {
    let device = Device::open("cpu".parse()?)?;
    let mut out = device.zeros(1)?;
    twice::main(&device, Grid::groups(1), &mut out)?;
    assert_eq!(out.to_vec()?, [[6.0, 5.0, 9.0, 0.0]]);
    Ok(())
}

#[test]
fn a_typed_kernel_imports_a_built_in_module() -> Result<()> {
    let device = Device::open("cpu".parse()?)?;
    let mut values = device.upload(&Vec::from_iter((0..256u32).map(|it| it * 7 % 200)))?;
    peak::main(&device, Grid::groups(1), &mut values)?;
    assert_eq!(values.to_vec()?, [199; 256]);
    Ok(())
}
