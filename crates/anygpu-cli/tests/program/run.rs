//! The options of `run`, other than `--arg`.

use serde_json::json;

use crate::folder::Folder;

fn counter() -> Folder {
    Folder::with_buffer("", "array<u32>", "a[i] += 1u;")
}

#[test]
fn save_and_print_show_the_first_launch_of_several() {
    let folder = counter();
    let arguments = "--threads 2 --arg a=5,6,7 --repeat 3 --print a --save a=a.bin --json";
    let report = folder.run(&format!("--device CPU:1 {arguments}")).json();
    assert_eq!((&report["device"], &report["values"]), (&json!("cpu:1"), &json!({"a": [6, 7, 7]})));
    assert!(report["compile_seconds"].is_f64() && report["median_seconds"].is_f64());
    assert_eq!(folder.read("a.bin"), bytemuck::bytes_of(&[6u32, 7, 7]));
}

#[test]
fn a_64_bit_override_is_exact() {
    let folder = Folder::with_buffer("override n: u64;", "array<u64>", "a[i] = n;");
    let run = |n: u128| folder.run(&format!("--groups 1 --arg a=zeros:1 --print a --set n={n}"));
    assert_eq!(run(u64::MAX.into()).text(), "a = [18446744073709551615]\n");
    run(1 << 64).assert_fails(1, "takes an integer from 0 to 18446744073709551615");
}

#[test]
fn integers_of_16_bits_are_read_printed_and_saved() {
    let declarations = "enable wgpu_int16; override n: i16;";
    let folder = Folder::with_buffer(declarations, "array<i16>", "a[i] += n;");
    let run = |a: &str| folder.run(&format!("--threads 3 --set n=1 --print a --arg a={a}"));
    assert_eq!(run("-5,32767,0 --save a=a.npy").text(), "a = [-4, -32768, 1]\n");
    assert_eq!(run("a.npy").text(), "a = [-3, -32767, 2]\n");
    run("32768").assert_fails(1, "32768");
}

#[test]
fn the_grid_the_entry_point_and_overrides_reach_the_kernel() {
    let folder = Folder::new();
    folder.write(
        "k.wgsl",
        "@group(0) @binding(0) var<storage, read_write> a: vec3u;
         override width: u32;
         override doubled = false;
         @compute @workgroup_size(1) fn idle() {}
         @compute @workgroup_size(width, 2) fn measure(@builtin(num_workgroups) groups: vec3u) {
             a = groups * select(1u, 2u, doubled);
         }",
    );
    let run = |options| folder.run(&format!("--arg a=zeros:3 --print a --set width=4 {options}"));
    assert_eq!(run("--entry measure --groups 9,5").text(), "a = [9, 5, 1]\n");
    assert_eq!(run("--entry measure --threads 9,5,2 --set doubled=true").text(), "a = [6, 6, 4]\n");
    run("--groups 1").assert_fails(1, "measure");
    run("--entry measure --groups 1 --set width=8").assert_fails(1, "`width` is set twice");
    run("--entry measure --groups 1 --set depth=8").assert_fails(1, "no override `depth`");
}

#[test]
fn source_is_read_as_windows_saves_it_or_the_encoding_is_blamed() {
    let source = "// Größe\r\n@group(0) @binding(0) var<storage, read_write> höhe: u32;\r\n\
                  @compute @workgroup_size(1) fn main() { höhe += 1u; }\r\n";
    let run = |file: Vec<u8>, name: &str| {
        let folder = Folder::new();
        folder.write("k.wgsl", file);
        folder.run(&format!("--groups 1 --arg {name}=1 --print {name}"))
    };
    let marked = format!("\u{feff}{source}");
    assert_eq!(run(marked.clone().into(), "höhe").text(), "höhe = 2\n");
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = |text: &str| text.encode_utf16().flat_map(to_bytes).collect();
        assert_eq!(run(utf16(&marked), "höhe").text(), "höhe = 2\n");
        run(utf16(source), "höhe").assert_fails(1, "UTF-16 without a byte-order mark");
    }
    let windows = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    assert_eq!(run(windows(&source.replace("höhe", "h")), "h").text(), "h = 2\n");
    run(windows(source), "höhe").assert_fails(1, "the source is not UTF-8");
}

#[test]
fn a_compile_error_names_the_file_and_line() {
    Folder::with_kernel("\nconst c: u32 = oops;", "")
        .run("--groups 1")
        .assert_fails(1, "k.wgsl:2:");
    Folder::new().run("--groups 1").assert_fails(1, "cannot read k.wgsl");
}

#[test]
fn misuse_has_status_2() {
    let folder = counter();
    for (options, expected) in [
        ("", "--groups"),
        ("--groups 1 --threads 1", "cannot be used with"),
        ("--groups 1,2,3,4", "three axes"),
        ("--threads 99999999999999999999", "no count"),
        ("--groups 1 --arg a", "`=`"),
        ("--groups 1 --set n=1,5", "expected a number"),
        ("--groups 1 --save a=a.txt", "`.npy` or `.bin`"),
    ] {
        folder.run(options).assert_fails(2, expected);
    }
}

#[test]
fn an_error_is_not_repeated_as_its_own_cause() {
    let ran = Folder::with_kernel("", "let x = missing;").run("--groups 1");
    let stderr = String::from_utf8_lossy(&ran.0.stderr);
    assert_eq!(stderr.matches("let x = missing;").count(), 1, "{stderr}");
}

#[test]
fn other_failures_have_status_1_and_leave_stdout_empty() {
    let folder = counter();
    for (options, expected) in [
        ("--groups 1 --device abacus", "unknown device `abacus`"),
        ("--groups 1 --device cpu:2", "cpu:2 is absent"),
        ("--groups 1,4294967296", "the number of workgroups in y"),
        ("--groups 1 --print b", "no variable `b`; it takes `a`"),
        ("--groups 1 --save a=absent/a.bin", "cannot write absent/a.bin"),
    ] {
        folder.run(&format!("--json --arg a=1 {options}")).assert_fails(1, expected);
    }
}
