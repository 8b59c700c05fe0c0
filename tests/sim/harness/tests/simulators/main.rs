//! Tests of the simulators themselves: that each strictness fires, and that kernels compute what
//! the vendors say they do.

#[cfg(target_os = "linux")]
mod linux;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    return linux::main();
    #[cfg(not(target_os = "linux"))]
    return std::process::ExitCode::SUCCESS;
}
