//! Running `kmeans`, and reading what it reports.

use std::fs;
use std::process::{Command, Output};

pub(crate) struct Run {
    pub(crate) output: Output,
    pub(crate) labels: Vec<usize>,
}

/// Runs with four CPU devices, on `table` or else on the bundled digits.
pub(crate) fn kmeans(table: Option<&[u8]>, arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_kmeans"));
    command.current_dir(&folder).env("ANYGPU_CPU_DEVICES", "4");
    if let Some(table) = table {
        fs::write(folder.path().join("table.csv"), table).unwrap();
        command.arg("table.csv");
    }
    command.args(arguments.split_whitespace()).args(["--labels", "labels.txt"]);
    let output = command.output().unwrap();
    let labels = fs::read_to_string(folder.path().join("labels.txt")).unwrap_or_default();
    Run { output, labels: parse_labels(&labels) }
}

pub(crate) fn parse_labels(text: &str) -> Vec<usize> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// The stdout of a program that must have succeeded.
pub(crate) fn stdout(output: &Output) -> &str {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    str::from_utf8(&output.stdout).unwrap()
}

impl Run {
    /// The rest of each line of stdout that starts with `name` and a colon.
    pub(crate) fn reported(&self, name: &str) -> Vec<&str> {
        let facts = stdout(&self.output).lines().filter_map(|line| line.split_once(": "));
        facts.filter(|(key, _)| *key == name).map(|(_, value)| value).collect()
    }

    pub(crate) fn assert_inertia(&self, expected: f64) {
        let inertia: f64 = self.reported("inertia")[0].parse().unwrap();
        assert!((inertia - expected).abs() <= 1e-9 * expected, "{inertia} is not {expected}");
    }

    pub(crate) fn assert_says(&self, status: i32, expected: &str) {
        let stderr = String::from_utf8_lossy(&self.output.stderr);
        assert!(stderr.contains(expected), "`{expected}` is not in:\n{stderr}");
        assert_eq!(self.output.status.code(), Some(status), "{stderr}");
    }
}
