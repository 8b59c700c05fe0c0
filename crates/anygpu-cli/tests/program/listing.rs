//! `devices` and `doctor`.

use serde_json::{Value, json};

use crate::folder::{Folder, Outcome};

fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item[key] == value).unwrap()
}

#[test]
fn devices_lists_the_same_in_text_and_json() {
    let folder = Folder::new();
    let (text, listed) = (folder.anygpu("devices").text(), folder.anygpu("devices --json").json());
    let ids = listed.as_array().unwrap().iter().map(|device| device["id"].as_str());
    assert!(ids.eq(text.lines().map(|line| line.split(' ').next())), "{text}");
    assert!(text.contains(find(&listed, "id", "cpu:1")["name"].as_str().unwrap()));
}

#[test]
fn doctor_gives_a_reason_exactly_where_there_is_no_device() {
    let report = Folder::new().anygpu("doctor --json").json();
    for name in ["cuda", "hip", "wgpu", "cpu"] {
        let backend = find(&report["backends"], "name", name);
        assert_eq!(backend["device_count"] == 0, backend["reason"].is_string(), "{backend}");
    }
    assert_eq!(find(&report["backends"], "name", "cpu")["device_count"], 2);
    assert_eq!(report["best"], json!({ "device": "cpu:0", "error": null, "passed_over": [] }));
}

#[test]
fn doctor_succeeds_when_no_device_can_be_chosen() {
    let output = Folder::new().command("doctor").env("ANYGPU_CPU_DEVICES", "many").output();
    let text = Outcome(output.unwrap()).text();
    assert!(
        text.contains("cpu: no device (misconfigured)\n  reason: ANYGPU_CPU_DEVICES"),
        "{text}"
    );
    assert!(text.contains("best: none: ANYGPU_DEVICE is set"), "{text}");
}

#[test]
fn doctor_and_run_give_one_reason_for_a_library_that_is_not_there() {
    let folder = Folder::with_buffer("", "array<u32>", "");
    for (name, variable) in [("cuda", "ANYGPU_CUDA_LIBRARY"), ("hip", "ANYGPU_HIP_LIBRARY")] {
        let run = |arguments: &str| folder.command(arguments).env(variable, "./gone").output();
        let report = Outcome(run("doctor --json").unwrap()).json();
        let backend = find(&report["backends"], "name", name);
        assert_eq!(backend["cause"], "misconfigured");
        assert_eq!(backend["details"][variable], "./gone");

        let failed = run(&format!("run k.wgsl --groups 1 --arg a=1 --device {name}")).unwrap();
        let stderr = String::from_utf8(failed.stderr).unwrap();
        for key in ["reason", "remedy"] {
            assert!(stderr.contains(backend[key].as_str().unwrap()), "{stderr}");
        }
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let folder = Folder::with_buffer("", "array<u32>", "");
    for arguments in ["doctor", "devices --json", "run k.wgsl --groups 1 --arg a=1 --print a"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Outcome(folder.command(arguments).stdout(writer).output().unwrap()).text();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_commands_and_options() {
    let script = Folder::new().anygpu("completions bash").text();
    let complete = |words: &str| {
        let ask = "COMP_CWORD=$(($# - 1)); COMP_WORDS=(\"$@\"); _anygpu anygpu \"${!#}\"; echo ${COMPREPLY[*]}";
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", &format!("{script}\n{ask}"), "bash"]).args(words.split(' '));
        String::from_utf8(bash.output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("anygpu do"), "doctor\n");
    assert_eq!(complete("anygpu run --thr"), "--threads\n");
}
