//! `anygpu profile`: runs another program, and reports where its devices spent their time.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

use anygpu::profile::Profile;
use anyhow::{Context, Result};

use crate::output::{self, file};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also write a trace, which Perfetto opens
    #[arg(short, long, value_name = "TRACE.json")]
    output: Option<PathBuf>,
    /// A program that is built on anygpu
    program: OsString,
    /// Its arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The status is that of the program, so that a script can put `anygpu profile --` before it.
pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    // A long run should not end in finding that its trace has nowhere to go.
    options.output.as_deref().map(file::check_writable).transpose()?;
    let log = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let name = options.program.display();
    outlive_interrupts();
    let status = Command::new(&options.program)
        .args(&options.arguments)
        .env("ANYGPU_PROFILE", std::path::absolute(log.path())?)
        .status()
        .with_context(|| format!("cannot run `{name}`"))?;

    let profile = Profile::read(log.path()).context("cannot read the profile")?;
    if profile.records().is_empty() {
        output::note(format_args!("`{name}` finished no work on a device; is it built on anygpu?"));
    } else {
        output::note(&profile);
    }
    if let Some(path) = &options.output {
        file::write(path, |file| profile.write_trace(file))?;
    }
    if !status.success() {
        output::note(format_args!("`{name}` ended with {status}"));
    }
    Ok(exit_code(status))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Ctrl-C also reaches the program, and ends it. What it had done by then is still reported.
fn outlive_interrupts() {
    #[cfg(unix)]
    {
        // The program would inherit `SIG_IGN`, but not a handler.
        extern "C" fn ignore(_: libc::c_int) {}
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGINT, ignore as *const () as libc::sighandler_t) };
    }
}
