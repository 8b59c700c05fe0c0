//! The checker finds a missing barrier, which a card would hide most of the time.

use anygpu::{Device, Error, Grid, Hazard};

#[anygpu::wgsl("reverse.wgsl")]
mod reverse {}

fn main() -> anygpu::Result<()> {
    // `ANYGPU_DEVICE=check` does the same for a program that calls `Device::best`.
    let checker = Device::checker(&[Hazard::Race])?;
    let numbers: Vec<u32> = (0..8).collect();

    let mut data = checker.upload(&numbers)?;
    match reverse::racy(&checker, Grid::groups(1), &mut data) {
        Err(report @ Error::Hazard { .. }) => println!("{report}\n"),
        other => other?,
    }

    let mut data = checker.upload(&numbers)?;
    reverse::sound(&checker, Grid::groups(1), &mut data)?;
    println!("With the barrier: {:?}", data.to_vec()?);
    Ok(())
}
