//! `compile`.

use crate::folder::Folder;

fn folder() -> Folder {
    Folder::with_buffer("override step: u32;", "array<u32>", "a[i] += step;")
}

#[test]
fn each_target_gets_the_kernel_with_its_overrides() {
    let folder = folder();
    for (target, mark) in [("ptx", ".visible .entry"), ("hip", "__global__")] {
        folder.anygpu(&format!("compile k.wgsl --target {target} --set step=4321 -o out")).text();
        let code = String::from_utf8(folder.read("out")).unwrap();
        assert!(code.contains(mark) && code.contains("4321"), "{code}");
        assert_eq!(
            folder.anygpu(&format!("compile k.wgsl --target {target} --set step=4321 -o -")).text(),
            code
        );
    }
}

#[test]
fn what_cannot_be_compiled_is_named() {
    let folder = folder();
    folder.anygpu("compile k.wgsl --target ptx -o out").assert_fails(1, "override `step`");
    folder.anygpu("compile k.wgsl --target spirv -o out").assert_fails(2, "expected `ptx`");
    folder
        .anygpu("compile k.wgsl --target ptx --set step=1 -o no/out")
        .assert_fails(1, "cannot write");
    folder.write("k.wgsl", "@compute @workgroup_size(4096) fn main() {}");
    folder.anygpu("compile k.wgsl --target ptx -o out").assert_fails(1, "4096 invocations");
    let folder = Folder::with_kernel("var<workgroup> w: array<u32, 60000>;", "w[i] = 1u;");
    folder.anygpu("compile k.wgsl --target ptx -o out").assert_fails(1, "240000 bytes");
}

#[test]
fn unchecked_code_has_no_comparison_with_a_length() {
    let folder = folder();
    for (target, check) in [("ptx", "setp.lt"), ("hip", " < ")] {
        let command = format!("compile k.wgsl --target {target} --set step=1 -o -");
        assert!(folder.anygpu(&command).text().contains(check));
        assert!(!folder.anygpu(&format!("{command} --unchecked")).text().contains(check));
    }
}
