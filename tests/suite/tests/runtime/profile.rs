//! Profiles, their files and their traces.

use std::{fs, io};

use anygpu::profile::Profile;
use anygpu::testing::TestDevice;
use anygpu::{Grid, Operation};

use crate::kernels;
use crate::lazy::Lazy;

fn read(text: &str) -> io::Result<Profile> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, text).and_then(|()| Profile::read(&file))
}

#[test]
fn two_profilers_each_get_their_own_span_of_work_on_a_device_with_no_clock() {
    let lazy = Lazy::new();
    let (device, kernel) = (lazy.open(0), kernels::update());
    let mut data = device.upload(&[0u32]).unwrap();
    let mut launch = || device.launch(&kernel, Grid::groups(1), (&mut data,)).unwrap();
    let outer = device.profile().unwrap();
    launch();
    let inner = device.profile().unwrap();
    launch();
    let operations = |it: Profile| Vec::from_iter(it.into_iter().map(|it| it.operation));
    assert_eq!(operations(inner.finish().unwrap()), [Operation::Launch]);
    launch();
    let all = operations(outer.finish().unwrap());
    assert_eq!(all, [Operation::Compile, Operation::Launch, Operation::Launch, Operation::Launch]);
}

#[test]
fn nothing_is_recorded_once_the_profiler_is_gone() {
    let gpu = TestDevice::new().unwrap();
    drop(gpu.device().profile().unwrap());
    let before = [Operation::Record, Operation::Wait].map(|it| gpu.count(it));
    gpu.device().upload(&[0u8]).unwrap().fill(1).unwrap();
    assert_eq!([Operation::Record, Operation::Wait].map(|it| gpu.count(it)), before);
}

#[test]
fn a_file_gives_its_totals_and_a_trace_in_json() {
    let profile = read(
        "launch\t7\tcpu:0\t1\t4000\t3000\t0\ta\"b\\\n\
         upload\t7\tcpu:0\t0\t1000\t2000\t64\t\n\
         launch\t7\tcpu:0\t1\t6999\t3000\t0\ta\"b\\\n\
         compile\t7\tcpu:0\t\t2000\t9000\t0\tc\n\
         launch\t7\tcpu",
    );
    let (profile, mut trace) = (profile.unwrap(), Vec::new());
    let table = profile.to_string();
    let rows: Vec<_> =
        table.lines().map(|it| Vec::from_iter(it.split_whitespace()).join(" ")).collect();
    let expected = [
        "a\"b\\ cpu:0 2 0.006 3.0 75.0%",
        "(upload) cpu:0 1 0.002 2.0 25.0% 0.000",
        "(compile c) cpu:0 1 0.009 9.0",
    ];
    assert_eq!(rows[1..], expected);

    profile.write_trace(&mut trace).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
    let launches =
        trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["name"] == "a\"b\\");
    // The second began a nanosecond before the first ended.
    assert_eq!(Vec::from_iter(launches.map(|it| it["ts"].as_f64().unwrap())), [3.0, 6.0]);
}

#[test]
fn any_other_file_is_refused() {
    let error = read("upload\t7\tcpu:0\t0\t1\t2\t64\t\n{}\n").unwrap_err();
    assert_eq!(error.to_string(), "line 2 is not a record of a profile");
}
