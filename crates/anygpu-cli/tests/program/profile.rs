//! `anygpu profile`, around the program's own `run`.

use serde_json::Value;

use crate::folder::{Folder, Outcome};

fn profile(folder: &Folder, options: &str, run: &str) -> Outcome {
    let mut command = folder.command(&format!("profile {options} --"));
    command.arg(env!("CARGO_BIN_EXE_anygpu")).args(["run", "k.wgsl"]).args(run.split_whitespace());
    Outcome(command.output().unwrap())
}

fn counter() -> Folder {
    Folder::with_buffer("", "array<u32>", "a[i] += 1;")
}

#[test]
fn the_table_and_the_trace_have_each_launch_and_leave_stdout_to_the_program() {
    let folder = counter();
    let outcome =
        profile(&folder, "-o t.json", "--threads 2 --arg a=1,2 --print a --repeat 4 --json");
    let table = String::from_utf8(outcome.0.stderr.clone()).unwrap();
    assert_eq!(outcome.json()["values"]["a"], serde_json::json!([2, 3]));
    let calls = |name: &str| {
        let row = table.lines().find_map(|line| line.strip_prefix(name)).expect(&table);
        row.split_whitespace().take(2).collect::<Vec<_>>().join(" ")
    };
    assert_eq!([calls("main "), calls("(compile main)")], ["cpu:0 5", "cpu:0 1"]);
    assert_eq!([calls("(upload)"), calls("(download)")], ["cpu:0 1", "cpu:0 1"]);

    let trace: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let launches: Vec<_> = events.iter().filter(|it| it["name"] == "main").collect();
    assert_eq!(launches.len(), 5);
    let number = |event: &Value, key: &str| event[key].as_f64().unwrap();
    for pair in launches.windows(2) {
        assert_eq!(pair[0]["ph"], "X");
        assert!(number(pair[0], "ts") + number(pair[0], "dur") <= number(pair[1], "ts") + 1e-3);
    }
    let is_its_track = |it: &&Value| it["name"] == "thread_name" && it["tid"] == launches[0]["tid"];
    assert_eq!(events.iter().find(is_its_track).unwrap()["args"]["name"], "stream 0");
}

#[test]
fn the_status_is_the_programs_own() {
    let folder = counter();
    profile(&folder, "-o t.json", "--no-such-option").assert_fails(2, "finished no work");
    let trace: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    assert_eq!(trace["traceEvents"], serde_json::json!([]));
}

#[test]
fn a_missing_program_or_folder_is_reported_before_anything_runs() {
    let folder = counter();
    folder.anygpu("profile -- ./absent").assert_fails(1, "cannot run `./absent`");
    for output in ["absent/t.json", "."] {
        let options = format!("-o {output}");
        profile(&folder, &options, "--threads 1 --arg a=1 --print a")
            .assert_fails(1, "cannot write");
    }
}
