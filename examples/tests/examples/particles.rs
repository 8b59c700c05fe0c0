//! The particle simulation.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

use crate::program;

/// Small enough for the checker and the simulators, and long enough for the crystals to hit.
const SMALL: &str = "--particles 75 --steps 80 --dt 0.01 --speed 3 --width 24 --json";

struct Run {
    output: Output,
    picture: Vec<u8>,
}

fn run(device: &str, arguments: &str, configure: impl FnOnce(&mut Command)) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_particles"));
    command.current_dir(&folder).args(["--device", device]).args(arguments.split_whitespace());
    configure(&mut command);
    let output = command.output().unwrap();
    Run { output, picture: fs::read(folder.path().join("particles.png")).unwrap_or_default() }
}

fn on_cpu(arguments: &str) -> Run {
    run("cpu", arguments, |_| {})
}

impl Run {
    fn number(&self, name: &str) -> f64 {
        let results: Value = serde_json::from_str(program::stdout(&self.output)).unwrap();
        results[name].as_f64().unwrap()
    }

    fn stderr(&self) -> &str {
        str::from_utf8(&self.output.stderr).unwrap()
    }

    /// Devices round differently, and the collision magnifies that.
    fn assert_agrees_with_the_cpu(&self) {
        let cpu = on_cpu(SMALL);
        for name in ["particles", "kinetic_energy", "potential_energy", "occupied_cells"] {
            let (got, expected) = (self.number(name), cpu.number(name));
            assert!(
                (got - expected).abs() <= 1e-4 * expected.abs(),
                "{name}: {got}, not {expected}"
            );
        }
    }
}

pub(crate) fn crystals_collide() {
    let (start, end) =
        (on_cpu("--particles 14 --steps 0 --speed 2 --json --width 1"), on_cpu(SMALL));
    // Each crystal is a hexagon around its centre, with twelve bonds.
    assert!((start.number("potential_energy") + 24.0).abs() < 1e-3);
    assert_eq!(start.number("kinetic_energy"), 28.0);

    assert!(end.number("kinetic_energy") < 0.95 * 75.0 * 3.0 * 3.0 / 2.0, "nothing was hit");
    assert!(end.stderr().contains("step     80 of 80"), "{}", end.stderr());
    let mut reader = png::Decoder::new(std::io::Cursor::new(end.picture)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let lit = pixels.chunks(4).filter(|pixel| pixel[..3].iter().any(|&it| it > 64)).count();
    assert!((24..24 * 24 / 2).contains(&lit), "{lit} pixels are lit");
}

pub(crate) fn is_deterministic() {
    let [first, second] = ["", "--profile"]
        .map(|extra| on_cpu(&format!("--particles 3000 --steps 200 --width 64 {extra}")));
    assert_eq!(program::stdout(&first.output), program::stdout(&second.output));
    assert!(first.picture == second.picture);
    assert!(second.stderr().lines().any(|line| line.starts_with("kick ")), "{}", second.stderr());
}

pub(crate) fn says_what_is_wrong() {
    for (arguments, status, expected) in [
        ("--particles 200 --dt 0.2", 1, "the energy drifted"),
        ("--particles 200 --dt 1e30", 1, "the energy drifted"),
        ("--particles 2 --steps 0 --width 1 --picture absent/a.png", 1, "cannot write absent"),
        ("--particles 1", 2, "--particles"),
        ("--dt -1", 2, "above zero"),
        ("--speed nan", 2, "finite"),
        ("--timeout 1e30", 2, "--timeout"),
    ] {
        let run = on_cpu(arguments);
        assert!(run.stderr().contains(expected), "{arguments}: {}", run.stderr());
        assert_eq!(run.output.status.code(), Some(status), "{arguments}");
    }
}

pub(crate) fn agrees_with_the_cpu(device: &str) {
    run(device, SMALL, |_| {}).assert_agrees_with_the_cpu();
}

#[cfg(target_os = "linux")]
pub(crate) fn on_a_simulated_card(device: &str, driver: anygpu_sim::Driver) {
    let installation = anygpu_sim::Simulation::of(driver).install().unwrap();
    run(device, SMALL, |command| _ = installation.configure(command)).assert_agrees_with_the_cpu();
    let report = installation.report().unwrap();
    assert!(report.is_clean(), "{report}");
}
