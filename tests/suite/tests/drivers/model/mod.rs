//! Seeded random programs over threads, streams and devices, compared with plain vectors.
//!
//! `ANYGPU_MODEL_OPERATIONS` sets how long each test runs, and `ANYGPU_MODEL_SEED` its first seed.

mod mix;
mod program;
mod worker;

use std::env;
use std::panic::{self, AssertUnwindSafe};

use anygpu::{Device, DeviceKind, Kernel};
use anygpu_sim::{Driver, Peers};

use crate::case::cases;
use crate::setup::Setup;
use program::{Program, World};

cases! {
    once work_runs_late needs Cxx;
    once work_runs_in_any_order needs Cxx;
}

fn work_runs_late() {
    run(setting("ANYGPU_MODEL_SEED", 0), Driver::cuda(2), Driver::hip(2).peers(Peers::Lossy));
}

fn work_runs_in_any_order() {
    let seed = setting("ANYGPU_MODEL_SEED", 1 << 32);
    run(seed, Driver::cuda(2).shuffle(seed), Driver::hip(2).shuffle(seed));
}

fn run(first_seed: u64, cuda: Driver, hip: Driver) {
    // ROCm 6 would abort at a fault, before the seed is printed.
    let setup = Setup::both(cuda, hip.version(7, 0)).env("ANYGPU_CPU_DEVICES", "2");
    let setup = setup.may_print().arrange(|_, _, command| {
        match env::var_os("VK_ICD_FILENAMES") {
            Some(drivers) => command.env("VK_ICD_FILENAMES", drivers),
            None => command.env_remove("VK_ICD_FILENAMES"),
        };
    });
    setup.run(|| {
        let (devices, kernel) = (open_all(), Kernel::wgsl(include_str!("mix.wgsl")).unwrap());
        let (mut seed, mut left) = (first_seed, setting("ANYGPU_MODEL_OPERATIONS", 15_000));
        while left > 0 {
            let world = World::new(seed, &devices, &kernel);
            let program = AssertUnwindSafe(|| Program::new(seed, &world).run());
            let failed = panic::catch_unwind(program).is_err();
            assert!(!failed, "ANYGPU_MODEL_SEED={seed} failed after:\n{}", world.last_operations());
            (seed, left) = (seed + 1, left.saturating_sub(world.operations()));
        }
    });
}

fn open_all() -> Vec<Device> {
    let opened = anygpu::devices().into_iter().map(|(id, _)| Device::open(id).unwrap());
    let devices: Vec<_> = opened.filter(|device| device.defect().is_none()).collect();
    let count = |kind| devices.iter().filter(|device| device.id().kind() == kind).count();
    assert_eq!([DeviceKind::CUDA, DeviceKind::HIP, DeviceKind::CPU].map(count), [2; 3]);
    assert!(count(DeviceKind::WGPU) > 0 || !anygpu_testkit::is_required("wgpu"));
    devices
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}
