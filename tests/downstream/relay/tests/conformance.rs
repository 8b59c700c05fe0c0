//! The relay passes the cases that the built-in backends do.

use anygpu::{Device, DeviceKind};
use anygpu_conformance::{cases, pair_cases};
use relay::Relay;

#[test]
fn passes_every_case() -> anygpu::Result<()> {
    let cpu = Device::open(DeviceKind::CPU.device(0))?;
    let kind = anygpu::register(Relay::to(cpu.id()))?;
    let device = Device::open(kind.device(0))?;

    let mut outcomes: Vec<_> = cases().map(|case| (case.name(), case.run(&device))).collect();
    for (from, to) in [(&device, &cpu), (&cpu, &device)] {
        outcomes.extend(pair_cases().map(|case| (case.name(), case.run(from, to))));
    }
    outcomes.retain(|(_, outcome)| outcome.is_err());
    assert!(outcomes.is_empty(), "{outcomes:#?}");
    Ok(())
}
