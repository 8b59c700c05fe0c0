//! `bench`, at small sizes. It fails on a wrong answer from either side, and no time is judged.

use serde_json::Value;

use crate::folder::Folder;

/// How many copies, launches and workloads have a time for anygpu, and how many for its peer too.
fn tally(report: &Value) -> [(usize, usize); 3] {
    ["copies", "launches", "workloads"].map(|section| {
        let rows = report[section].as_array().unwrap();
        let count = |key| rows.iter().filter(|row| row[key].as_f64() > Some(0.0)).count();
        (count("seconds"), count("ratio"))
    })
}

#[test]
fn the_cpu_has_a_peer_only_for_copies_and_says_so() {
    let report = Folder::new().anygpu("bench --small --json").json();
    assert_eq!(tally(&report), [(3, 3), (2, 0), (12, 0)]);
    assert_eq!((&report["peer"], &report["simulated"]), (&"memcpy".into(), &false.into()));
    let text = Folder::new().anygpu("bench --small").text();
    assert!(text.contains("kmeans_assign") && text.contains("a CPU has no API"), "{text}");
}

#[test]
fn each_sound_wgpu_adapter_is_compared_with_raw_wgpu() {
    let kind = anygpu::DeviceKind::WGPU;
    let ids = (0..anygpu::device_count(kind) as u32).map(|ordinal| kind.device(ordinal));
    for id in ids.filter(|&id| anygpu::Device::open(id).is_ok_and(|it| it.defect().is_none())) {
        let report = Folder::new().anygpu(&format!("bench --device {id} --small --json")).json();
        assert_eq!(tally(&report), [(3, 3), (2, 2), (12, 12)]);
    }
}

#[cfg(all(target_os = "linux", not(feature = "hip-linked")))]
mod simulated {
    use std::env;
    use std::ffi::OsStr;

    use anygpu_sim::{Driver, Simulation};

    use super::*;
    use crate::folder::Outcome;

    fn bench(driver: Driver, device: &str, nvrtc: &OsStr) -> Value {
        let folder = Folder::new();
        let mut command = folder.command(&format!("bench --device {device} --json"));
        command.env("ANYGPU_NVRTC_LIBRARY", nvrtc);
        let (output, calls) = Simulation::of(driver).output(&mut command).unwrap();
        let report = Outcome(output).json();
        assert!(calls.is_clean(), "{calls}");
        assert_eq!(report["simulated"], true);
        assert!(report["notes"][0].as_str().unwrap().contains("SIMULATED"));
        report
    }

    #[test]
    fn cuda_has_hand_written_kernels_only_with_nvrtc() {
        let report = bench(Driver::cuda(2), "cuda:1", "/nonexistent".as_ref());
        assert_eq!(tally(&report), [(3, 3), (2, 2), (12, 0)]);
        assert!(report["workloads"][0]["why_no_peer"].as_str().unwrap().contains("NVRTC"));
        if let Some(nvrtc) = env::var_os("ANYGPU_TEST_NVRTC") {
            let report = bench(Driver::cuda(1).version(12, 9), "cuda:0", &nvrtc);
            assert_eq!(tally(&report), [(3, 3), (2, 2), (12, 12)]);
        }
    }

    #[test]
    fn hip_is_compared_throughout() {
        if anygpu_sim::missing_hip_compiler().is_none() {
            let report = bench(Driver::hip(2), "hip:1", "".as_ref());
            assert_eq!(tally(&report), [(3, 3), (2, 2), (12, 12)]);
        }
    }
}
