//! The program behind `tests/sim/run`.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode, ExitStatus};

use anygpu_sim::{Card, Driver, Fault, Peers, Simulation};
use clap::Parser;

/// Runs a command against simulated GPU drivers.
///
/// The exit status is the command's, or 1 if it succeeded but leaked, faulted or broke a contract.
#[derive(Parser)]
#[command(name = "tests/sim/run", bin_name = "tests/sim/run")]
struct Options {
    /// NVIDIA cards: a number, or a list such as 'sm_75;sm_90,memory=1048576'
    #[arg(long, value_name = "CARDS")]
    cuda: Option<String>,
    /// AMD cards: a number, or a list such as 'gfx1036,integrated;gfx942,lanes=64'
    #[arg(long, value_name = "CARDS")]
    hip: Option<String>,
    /// The CUDA version of the driver [default: 12.4]
    #[arg(long, value_name = "X.Y", value_parser = version, requires = "cuda")]
    cuda_version: Option<(u32, u32)>,
    /// The ROCm version of the runtime [default: 6.2]
    #[arg(long, value_name = "X.Y", value_parser = version, requires = "hip")]
    hip_version: Option<(u32, u32)>,
    /// Make initialisation fail with this code
    #[arg(long, value_name = "CODE", default_value_t = 0)]
    init: i32,
    /// Fail the Nth call of a function, or of any with '*'; 'N+' fails the later ones too
    #[arg(long, value_name = "FUNCTION@N=CODE")]
    fail: Vec<String>,
    /// Leave a function out of the libraries
    #[arg(long, value_name = "SYMBOL")]
    without: Vec<String>,
    /// How the cards reach each other
    #[arg(long, value_enum, default_value = "direct")]
    peers: Peers,
    /// Run queued work at random moments and in any legal order
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Print how often each function was called
    #[arg(long)]
    calls: bool,
    /// Do not count leaks as a failure
    #[arg(long)]
    allow_leaks: bool,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

fn version(text: &str) -> Result<(u32, u32), std::num::ParseIntError> {
    let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
    Ok((major.parse()?, minor.parse()?))
}

impl Options {
    fn driver(&self, new: fn(usize) -> Driver, cards: &str, version: Option<(u32, u32)>) -> Driver {
        let listed = |_| new(0).cards(cards.split(';').map(Card::new));
        let mut driver = cards.parse().map_or_else(listed, new);
        if let Some((major, minor)) = version {
            driver = driver.version(major, minor);
        }
        driver = self.fail.iter().map(|text| Fault::spelled(text)).fold(driver, Driver::fail);
        driver = self.without.iter().map(String::as_str).fold(driver, Driver::without_symbol);
        driver = self.shuffle.into_iter().fold(driver, Driver::shuffle);
        driver.init_result(self.init).peers(self.peers)
    }

    fn run(&self) -> io::Result<ExitCode> {
        let cuda =
            self.cuda.iter().map(|cards| self.driver(Driver::cuda, cards, self.cuda_version));
        let hip = self.hip.iter().map(|cards| self.driver(Driver::hip, cards, self.hip_version));
        let installation =
            cuda.chain(hip).fold(Simulation::default(), Simulation::and).install()?;
        let mut command = Command::new(&self.command[0]);
        let status = installation.configure(command.args(&self.command[1..])).status()?;

        let mut report = installation.report()?;
        if self.allow_leaks {
            report.leaks.clear();
        }
        if self.calls {
            report.calls.iter().for_each(|(function, count)| eprintln!("{count:>9} {function}"));
        }
        eprint!("{report}");
        Ok(if status.success() && !report.is_clean() { ExitCode::FAILURE } else { code(status) })
    }
}

/// The status as a shell gives it.
fn code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

fn main() -> ExitCode {
    let options = Options::parse();
    options.run().unwrap_or_else(|error| {
        eprintln!("cannot run {}: {error}", options.command[0].display());
        ExitCode::from(127)
    })
}
