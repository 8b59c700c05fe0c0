//! `report`.

use crate::folder::Folder;

fn report_in(folder: &Folder) -> String {
    String::from_utf8(folder.read("anygpu-report.txt")).unwrap()
}

#[track_caller]
fn assert_says(report: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(report.contains(phrase), "`{phrase}` is not in:\n{report}");
    }
}

#[test]
fn every_device_and_pair_is_covered() {
    let folder = Folder::new();
    folder.anygpu("report --only ::odd_bytes --case-limit 400").text();
    let clean = ["cpu:0", "cpu:1", "cpu:1 to cpu:0"].map(|subject| {
        format!("selftest {subject}: 1 passed, 0 failed, 0 skipped, 0 cut off, 0 not reached")
    });
    assert_says(&report_in(&folder), &clean.each_ref().map(String::as_str));
    assert_says(&report_in(&folder), &["## doctor", "cpu: 2 devices"]);
}

#[test]
fn what_time_does_not_allow_is_listed() {
    let folder = Folder::new();
    assert_eq!(folder.anygpu("report --device cpu:0 --time-limit 0").0.status.code(), Some(1));
    assert_says(&report_in(&folder), &["not reached: copies, launches", "memory::odd_bytes"]);
}

#[test]
fn a_report_of_no_case_is_a_failure() {
    let output = Folder::new().anygpu("report --device cuda:7 --only nomatch").0;
    assert_eq!(output.status.code(), Some(1));
    assert_says(&String::from_utf8_lossy(&output.stderr), &["no case ran"]);
}

#[test]
fn a_device_that_does_not_open_is_a_failure() {
    let folder = Folder::new();
    assert_eq!(folder.anygpu("report --device cpu:7").0.status.code(), Some(1));
    assert_says(&report_in(&folder), &["FAILED to start", "cpu:7 is absent"]);
}

#[cfg(all(target_os = "linux", not(feature = "hip-linked")))]
mod simulated {
    use anygpu_sim::{Driver, Fault, Simulation};

    use super::*;

    /// The report of a run that must fail.
    fn report_with(fault: &str, options: &str) -> String {
        let (folder, driver) = (Folder::new(), Driver::cuda(1).fail(Fault::spelled(fault)));
        let mut command = folder.command(&format!("report {options}"));
        command.env("VK_ICD_FILENAMES", "/nonexistent").env("ANYGPU_NVRTC_LIBRARY", "/nonexistent");
        let (output, _) = Simulation::of(driver).output(&mut command).unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        report_in(&folder)
    }

    /// Of these, only the first times events, and it comes before the last.
    const CASES: &str =
        "--device cuda:0 --only streams::elapsed_time --only memory::odd_bytes --only triad";

    #[test]
    fn a_case_that_crashes_or_loses_the_device_costs_only_itself() {
        for (fate, phrase) in [("crash", "cuEventElapsedTime crashes"), ("700", "code 700")] {
            let report = report_with(&format!("cuEventElapsedTime@1={fate}"), CASES);
            let selftest =
                "selftest cuda:0: 2 passed, 1 failed, 0 skipped, 0 cut off, 0 not reached";
            let bench = "bench cuda:0: 1 passed, 0 failed";
            assert_says(&report, &[selftest, bench, "FAILED streams::elapsed_time", phrase]);
        }
    }

    #[test]
    fn a_case_that_hangs_is_ended() {
        let options = "--device cuda:0 --only streams::elapsed_time --case-limit 5";
        assert_says(
            &report_with("cuEventElapsedTime@1=hang", options),
            &["FAILED", "hung for 5 s"],
        );
    }

    #[test]
    fn a_case_that_outlasts_the_time_limit_is_named() {
        let options = "--device cuda:0 --only streams::elapsed_time --time-limit 15";
        let report = report_with("cuEventElapsedTime@1=hang", options);
        assert_says(&report, &["1 cut off, 0 not", "cut off while running: streams::elapsed_time"]);
    }

    #[test]
    fn a_driver_that_crashes_as_it_loads_leaves_the_other_devices() {
        let report = report_with("cuInit@1=crash", "--only memory::odd_bytes");
        assert_says(&report, &["count cuda: 0 passed, 1 failed", "selftest cpu:0: 1 passed"]);
    }
}
