//! Running a test in a process of its own, where it may set the environment or change what
//! `Device::best` sees.

use std::process::Command;
use std::{env, thread};

const MARKER: &str = "ANYGPU_TEST_CHILD";

/// Runs the calling test again with `variables` set, and calls `body` only there.
pub(crate) fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) {
    stderr_of_child(variables, body);
}

/// As [`in_child`], and gives what the child wrote to stderr. In the child itself it gives `None`.
pub(crate) fn stderr_of_child(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    let case = format!("{variables:?}");
    if let Ok(wanted) = env::var(MARKER) {
        if wanted == case {
            body();
            println!("{MARKER} finished");
        }
        return None;
    }
    // The test harness names each thread after its test.
    let test = thread::current().name().unwrap().to_owned();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .env(MARKER, &case)
        .env_remove("ANYGPU_DEVICE")
        .env_remove("ANYGPU_CPU_DEVICES")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let finished = String::from_utf8_lossy(&output.stdout).contains(&format!("{MARKER} finished"));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && finished, "with {case}:\n{stderr}");
    Some(stderr.into_owned())
}
