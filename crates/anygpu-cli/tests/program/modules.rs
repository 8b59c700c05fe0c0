//! Kernels that import files, and have flags, aliases and functions set.

use std::fs;

use crate::folder::Folder;

const RUN: &str = "--groups 1 --arg a=zeros:1 --print a";

fn importing() -> Folder {
    let start = "import package::ops::combine; alias T = f32; override n = 1;";
    let folder = Folder::with_buffer(
        start,
        "array<T>",
        "a[0] = T(combine(7, n)) / 2; @if(negate) a[0] = -a[0];",
    );
    folder.write("ops.wgsl", "fn combine(a: i32, b: i32) -> i32 { return a + 2 * b; }");
    folder
}

#[test]
fn set_takes_flags_aliases_and_functions() {
    let folder = importing();
    let run = |options: &str| folder.run(&format!("{RUN} {options}"));
    assert_eq!(run("").text(), "a = [4.5]\n");
    assert_eq!(run("--set T=i32 --set negate=true --set combine=max").text(), "a = [-3]\n");
    run("--set n=many").assert_fails(1, "override `n` takes a number");
    run("--set negate=yes").assert_fails(1, "flag `negate` takes `true` or `false`");
    run("--set T=u32 --set T=i32").assert_fails(1, "`T` is set twice");
    let ptx = |ty| folder.anygpu(&format!("compile k.wgsl --target ptx --set T={ty} -o -")).text();
    assert_ne!(ptx("i32"), ptx("f32"));
}

#[test]
fn imports_are_read_as_the_kernel_is() {
    let folder = importing();
    let text =
        "\u{feff}// é\r\nfn combine(a: i32, b: i32) -> i32 {\r\n  return lib::one::ONE;\r\n}";
    folder.write("ops.wesl", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.run(RUN).assert_fails(1, "ops.wesl:3:10: there is no module `lib::one`");

    folder.run(&format!("{RUN} --package lib=other")).assert_fails(1, "there is no folder other");
    fs::create_dir(folder.path().join("other")).unwrap();
    folder.write("other/one.wesl", "const ONE = 1;");
    assert_eq!(folder.run(&format!("{RUN} --package lib=other")).text(), "a = [0.5]\n");
}
