//! The sort, and the module that it imports, on the checker, which fails on a race or a stray index.

use anygpu::{Device, Error, Grid, Hazard, Kernel, Result};

#[anygpu::wgsl("running.wesl", use scans::WESL, type T)]
mod running {}

#[test]
fn sorts_without_hazards() -> Result<()> {
    let device = Device::checker(Hazard::ALL)?;
    for len in [0, 1, 63, 64, 65, 321] {
        let mut expected: Vec<_> = (0..len).map(|i| u32::wrapping_mul(i, 0x9e37_79b9)).collect();
        let mut keys = device.upload(&expected)?;
        radix_sort::sort(&device.default_stream(), &mut keys)?;
        expected.sort_unstable();
        assert_eq!(keys.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn another_crates_module_serves_a_generic_kernel() -> Result<()> {
    let device = Device::checker(Hazard::ALL)?;
    let (mut values, mut positives) = (device.upload(&[-2, 5, -7, 6])?, device.zeros(4)?);
    running::main::<i32>(&device, Grid::groups(1), &mut values, &mut positives)?;
    assert_eq!((values.to_vec()?, positives.to_vec()?), (vec![-2, 5, 5, 6], vec![0, 1, 1, 2]));

    let mut values = device.upload(&[0.5, 0.25, 1.5, -1.0])?;
    running::main::<f32>(&device, Grid::groups(1), &mut values, &mut positives)?;
    assert_eq!(values.to_vec()?, [0.5, 0.5, 1.5, 1.5]);
    Ok(())
}

#[test]
fn the_checker_names_the_imported_file() -> Result<()> {
    let source = "@compute @workgroup_size(65) fn main(@builtin(local_invocation_index) i: u32) {
        _ = scans::block::inclusive(i, 1.0);
    }";
    let kernel = Kernel::builder(source).package(scans::WESL).build()?;
    let device = Device::checker(Hazard::ALL)?;
    let outcome = device.launch(&kernel, Grid::groups(1), ()).and_then(|()| device.synchronize());
    let report = outcome.map_or_else(|error: Error| format!("{error:?}"), |()| String::new());
    assert!(report.contains("scans/block.wesl:13:"), "{report}");
    Ok(())
}
