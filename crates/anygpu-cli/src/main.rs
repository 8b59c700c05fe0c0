//! The `anygpu` program.

mod bench;
mod compile;
mod completions;
mod devices;
mod doctor;
mod kernel;
mod npy;
mod output;
mod profile;
mod report;
mod run;
mod selftest;
mod source;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Lists and diagnoses compute devices, and runs WGSL kernels on them.
#[derive(Parser)]
#[command(name = "anygpu", version)]
enum Command {
    /// List the devices of this host
    Devices(devices::Options),
    /// Say what each backend found, why not, and what to do
    Doctor(doctor::Options),
    /// Run a kernel on files
    Run(Box<run::Options>),
    /// Run a program that is built on anygpu, and say where its devices spent their time
    Profile(profile::Options),
    /// Write a kernel's PTX, HIP source or AMD code object; needs no GPU
    Compile(compile::Options),
    /// Run the conformance cases on this host's devices
    Selftest(selftest::Options),
    /// Time copies, launches and twelve workloads, beside the raw API
    Bench(bench::Options),
    /// Write one report of doctor, selftest and bench on every device, whatever crashes
    Report(report::Options),
    #[command(hide = true)]
    ReportWorker(report::worker::Options),
    /// Print a completion script for a shell
    Completions(completions::Options),
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        output::note(format_args!("error: {}", output::describe(&error)));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Profile(options) => return profile::main(&options),
        Command::Devices(options) => devices::main(&options),
        Command::Doctor(options) => doctor::main(&options),
        Command::Run(options) => run::main(&options),
        Command::Compile(options) => compile::main(&options),
        Command::Selftest(options) => selftest::main(&options),
        Command::Bench(options) => bench::main(&options),
        Command::Report(options) => report::main(&options),
        Command::ReportWorker(options) => report::worker::main(&options),
        Command::Completions(options) => completions::main(&options, Command::command()),
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
