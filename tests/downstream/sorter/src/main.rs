//! Sorts the numbers that it is given, on the best device.

use std::env;
use std::error::Error;

use anygpu::Device;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let numbers = env::args().skip(1).map(|word| word.parse()).collect::<Result<Vec<u32>, _>>()?;
    let mut keys = device.upload(&numbers)?;
    radix_sort::sort(&device, &mut keys)?;
    println!("{:?} on {}", keys.to_vec()?, device.id());
    Ok(())
}
