//! The examples that each teach one thing.

use std::fs::File;
use std::io::BufReader;
use std::process::Command;

use crate::program;

fn printed_by(example: &mut Command) -> String {
    program::stdout(&example.output().unwrap()).to_owned()
}

pub(crate) fn saxpy() {
    assert_eq!(printed_by(&mut Command::new(env!("CARGO_BIN_EXE_saxpy"))), "[12.0, 14.0, 16.0]\n");
}

pub(crate) fn native() {
    assert_eq!(printed_by(&mut Command::new(env!("CARGO_BIN_EXE_native"))), "[12.0, 14.0, 16.0]\n");
}

pub(crate) fn overlap() {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps = |n| std::iter::successors(Some(n), next).count() - 1;
    let printed = printed_by(&mut Command::new(env!("CARGO_BIN_EXE_overlap")));
    // The last record holder below 2^19.
    let expected =
        format!("Up to 524288, 511935 takes the most Collatz steps: {}\n", steps(511_935));
    assert_eq!(printed, expected);
}

pub(crate) fn race() {
    let printed = printed_by(&mut Command::new(env!("CARGO_BIN_EXE_race")));
    assert!(
        printed.contains("data race on `tile[") && printed.contains("tile[7 - i]"),
        "{printed}"
    );
    assert!(printed.ends_with("With the barrier: [7, 6, 5, 4, 3, 2, 1, 0]\n"), "{printed}");
}

pub(crate) fn picture() {
    let folder = tempfile::tempdir().unwrap();
    printed_by(Command::new(env!("CARGO_BIN_EXE_picture")).current_dir(&folder));
    let file = BufReader::new(File::open(folder.path().join("julia.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    let (width, pixels) = (frame.width as usize, bytes.as_chunks::<4>().0);
    assert!(pixels.iter().all(|pixel| pixel[3] == 255), "a pixel was not drawn");
    let colours: std::collections::HashSet<_> = pixels.iter().collect();
    assert!(colours.len() > 200, "it has {} colours", colours.len());
    // A Julia set is the same upside down, about the pixel at the origin.
    let turned = (width + 1..pixels.len()).filter(|it| it % width > 0);
    assert!(turned.into_iter().all(|at| pixels[at] == pixels[pixels.len() + width - at]));
}

#[cfg(unix)]
pub(crate) fn on_a_full_disk() {
    let examples =
        [&[env!("CARGO_BIN_EXE_picture")][..], &[env!("CARGO_BIN_EXE_kmeans"), "--labels"]];
    for example in examples {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("output");
        std::fs::write(&file, "old").unwrap();
        // No file can grow past 512 bytes.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"trap "" XFSZ; ulimit -f 1; exec "$0" "$@""#]).args(example).arg(&file);
        let output = shell.env("ANYGPU_DEVICE", "cpu:0").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
        assert_eq!(std::fs::read(file).unwrap(), b"old");
    }
}
