//! Sorts the numbers that it is given, on the best device or on a relay to it.

use std::env;
use std::error::Error;

use anygpu::Device;
use relay::Relay;

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = env::args().skip(1).peekable();
    let mut device = Device::best()?;
    if words.next_if_eq("--relay").is_some() {
        device = Device::open(anygpu::register(Relay::to(device.id()))?.device(0))?;
    }
    let numbers = words.map(|word| word.parse()).collect::<Result<Vec<u32>, _>>()?;
    let mut keys = device.upload(&numbers)?;
    radix_sort::sort(&device.default_stream(), &mut keys)?;
    println!("{:?} on {}", keys.to_vec()?, device.id());
    Ok(())
}
