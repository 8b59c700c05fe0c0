//! Every output file is written whole or not at all.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::folder::{Folder, Outcome};

fn folder() -> Folder {
    let second = "@group(0) @binding(1) var<storage, read_write> b: array<u32>;";
    Folder::with_buffer(second, "array<u32>", "a[i] += 1; b[i] += 1;")
}

/// Runs the program where no file can grow past 512 bytes.
fn on_a_full_disk(folder: &Folder, arguments: &str) -> Outcome {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 1; exec "$0" "$@""#,
        env!("CARGO_BIN_EXE_anygpu"),
    ]);
    shell.args(arguments.split_whitespace()).env("ANYGPU_DEVICE", "cpu:0");
    Outcome(shell.current_dir(folder.path()).output().unwrap())
}

#[test]
fn a_full_disk_leaves_every_file_as_it_was() {
    let folder = folder();
    folder.run("--groups 1 --arg a=1 --arg b=zeros:5000 --save a=a.npy --save b=b.npy").text();
    let contents = || {
        let mut names: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().path()).collect();
        names.sort();
        names.into_iter().map(|name| (fs::read(&name).unwrap(), name)).collect::<Vec<_>>()
    };
    let before = contents();
    let run = "run k.wgsl --groups 1 --arg a=a.npy --arg b=b.npy";
    for arguments in [
        &format!("{run} --save a=a.npy --save b=b.npy"),
        &format!("{run} --save b=new.bin"),
        "compile k.wgsl --target ptx -o k.wgsl",
    ] {
        on_a_full_disk(&folder, arguments).assert_fails(1, "cannot write");
        assert!(contents() == before, "{arguments}");
    }
}

#[test]
fn a_link_and_permissions_outlive_the_contents() {
    let folder = folder();
    let (real, link) = (folder.path().join("real.bin"), folder.path().join("link.bin"));
    symlink("real.bin", &link).unwrap();
    folder.run("--groups 1 --arg a=1 --arg b=1 --save a=link.bin").text();
    let mode = |name| fs::metadata(folder.path().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("real.bin"), mode("k.wgsl"));

    fs::set_permissions(real, Permissions::from_mode(0o640)).unwrap();
    folder.run("--groups 1 --arg a=link.bin --arg b=1 --save a=link.bin").text();
    assert_eq!((folder.read("real.bin"), mode("real.bin")), (3u32.to_ne_bytes().into(), 0o640));
    assert!(link.is_symlink());
}

#[test]
fn a_stream_is_written_in_place() {
    let folder = folder();
    let code = folder.anygpu("compile k.wgsl --target ptx -o -").text();
    assert_eq!(folder.anygpu("compile k.wgsl --target ptx -o /dev/fd/1").text(), code);
}
