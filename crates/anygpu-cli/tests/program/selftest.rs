//! `selftest`.

use serde_json::json;

use crate::folder::Folder;

#[test]
fn every_case_is_accounted_for() {
    let report = Folder::new().anygpu("selftest --device cpu:1 --json").json();
    let (result, cases) = (&report["results"][0], anygpu_conformance::cases().count());
    assert_eq!((&result["subject"], &result["failed"]), (&json!("cpu:1"), &json!([])));
    assert_eq!(result["passed"], cases - result["skipped"].as_array().unwrap().len());
}

#[test]
fn an_absent_device_is_an_error() {
    Folder::new().anygpu("selftest --device cpu:7").assert_fails(1, "cpu:7 is absent");
}
