//! A scratch folder to run the program in.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder whose `k.wgsl` has `declarations`, and runs `body` with `i` as the invocation.
    pub(crate) fn with_kernel(declarations: &str, body: &str) -> Self {
        let start = "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u)";
        let folder = Self::new();
        folder.write("k.wgsl", format!("{declarations}\n{start} {{ let i = id.x; {body} }}"));
        folder
    }

    /// A folder whose kernel takes a buffer `a` of type `ty`.
    pub(crate) fn with_buffer(structs: &str, ty: &str, body: &str) -> Self {
        let declaration = format!("@group(0) @binding(0) var<storage, read_write> a: {ty};");
        Self::with_kernel(&format!("{structs}\n{declaration}"), &format!("_ = &a; {body}"))
    }

    pub(crate) fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_anygpu"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command.env("ANYGPU_DEVICE", "cpu:0").env("ANYGPU_CPU_DEVICES", "2");
        command
    }

    pub(crate) fn anygpu(&self, arguments: &str) -> Outcome {
        Outcome(self.command(arguments).output().unwrap())
    }

    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        self.anygpu(&format!("run k.wgsl {arguments}"))
    }
}

pub(crate) struct Outcome(pub(crate) Output);

impl Outcome {
    /// The stdout of a run that must have succeeded.
    #[track_caller]
    pub(crate) fn text(self) -> String {
        assert!(self.0.status.success(), "{}", String::from_utf8_lossy(&self.0.stderr));
        String::from_utf8(self.0.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_fails(self, status: i32, expected: &str) {
        let stderr = String::from_utf8_lossy(&self.0.stderr);
        assert!(stderr.contains(expected), "`{expected}` is not in:\n{stderr}");
        assert_eq!((self.0.status.code(), &self.0.stdout[..]), (Some(status), &[][..]), "{stderr}");
    }
}
