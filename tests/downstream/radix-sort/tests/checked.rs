//! The sort on the checker, which fails on a race or a stray index.

use anygpu::{Device, Hazard, Result};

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
