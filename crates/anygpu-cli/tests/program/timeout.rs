//! `run --timeout`, on every kind of device.

use std::fs;

use anygpu::{Device, DeviceKind};

use crate::folder::{Folder, Outcome};

const ARGUMENTS: &str = "--groups 1 --print a --save a=a.bin --json --timeout 0.2";

/// The kernel counts `a[0]` down, and a launch that finds it at zero never ends.
fn countdown() -> Folder {
    let spin = "if atomicLoad(&a[0]) == 0 { loop { atomicAdd(&a[1], 1u); } } atomicSub(&a[0], 1u);";
    Folder::with_buffer("", "array<atomic<u32>>", spin)
}

#[track_caller]
fn assert_timed_out(folder: &Folder, outcome: Outcome, device: &str) {
    let expected = format!("timed out: the kernel did not finish on {device} within 0.2 s");
    outcome.assert_fails(1, &expected);
    let files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(files.collect::<Vec<_>>(), ["k.wgsl"]);
}

#[test]
fn an_endless_kernel_ends_the_program_and_leaves_no_file() {
    let folder = countdown();
    for device in ["cpu:0", "check:0"] {
        // The second time, it is a repeat that does not end.
        for rest in ["--arg a=0,0", "--arg a=2,0 --repeat 2"] {
            let outcome = folder.run(&format!("--device {device} {ARGUMENTS} {rest}"));
            assert_timed_out(&folder, outcome, device);
        }
    }
}

#[test]
fn wgpu_is_left_running() {
    let (folder, kind) = (countdown(), DeviceKind::WGPU);
    let ids = (0..anygpu::device_count(kind) as u32).map(|ordinal| kind.device(ordinal));
    // A card might freeze its display.
    let is_software = |it: Device| it.info().class == anygpu::DeviceClass::Software;
    for id in ids.filter(|&id| Device::open(id).is_ok_and(is_software)) {
        // lavapipe cuts a long loop short, so the grid is huge too.
        let arguments = ARGUMENTS.replace("--groups 1", "--groups 65535,65535");
        let outcome = folder.run(&format!("--device {id} {arguments} --arg a=0,0"));
        assert_timed_out(&folder, outcome, &id.to_string());
    }
}

#[test]
#[cfg(all(target_os = "linux", not(feature = "hip-linked")))]
fn a_simulated_card_is_left_running() {
    use anygpu_sim::{Driver, Simulation};

    let hip = anygpu_sim::missing_hip_compiler().is_none().then(|| (Driver::hip(1), "hip:0"));
    for (driver, device) in [(Driver::cuda(1), "cuda:0")].into_iter().chain(hip) {
        let folder = countdown();
        let mut command =
            folder.command(&format!("run k.wgsl --device {device} {ARGUMENTS} --arg a=0,0"));
        let (output, _) = Simulation::of(driver).output(&mut command).unwrap();
        assert_timed_out(&folder, Outcome(output), device);
    }
}

#[test]
fn launches_that_end_in_time_are_not_disturbed() {
    let folder = countdown();
    let ran = folder.run("--groups 1 --arg a=3,0 --repeat 2 --save a=a.bin --timeout 1e18");
    ran.text();
    assert_eq!(folder.read("a.bin"), bytemuck::bytes_of(&[2u32, 0]));
}

#[test]
fn the_limit_must_be_a_time() {
    let run = |seconds| countdown().run(&format!("--groups 1 --timeout {seconds}"));
    for seconds in ["0", "-1", "NaN", "inf", "soon", "5s"] {
        run(seconds).assert_fails(2, "a number of seconds above zero");
    }
    run("1e30").assert_fails(2, "too long");
}
