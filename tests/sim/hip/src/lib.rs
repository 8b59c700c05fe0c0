//! A simulated `libamdhip64.so`, as ROCm 5, 6 or 7.
//!
//! It also exports hipRTC's functions, which the harness hides for ROCm 7.

#![cfg(target_os = "linux")]

mod device;
mod error;
mod graph;
mod memory;
mod module;
mod native;
mod properties;
mod stream;
mod visibility;

use std::collections::HashMap;
use std::env;

use anygpu_sim_core::code::{INVALID_VALUE, LAUNCH_FAILED, NO_DEVICE, NOT_READY};
use anygpu_sim_core::journal::require;
use anygpu_sim_core::{CallKind, Code, Config, Frontend, Machine, Out, Outcome, Text};
use anygpu_sim_core::{export, library, thread_number};

library!(Runtime);

struct Runtime {
    config: Config,
    machine: Machine,
    has_started: bool,
    threads: HashMap<u64, Thread>,
}

/// A thread starts on device 0: there is no state of having no device.
#[derive(Default)]
struct Thread {
    device: usize,
    last_error: Code,
}

impl Runtime {
    fn thread(&mut self) -> &mut Thread {
        self.threads.entry(thread_number()).or_default()
    }

    fn current(&mut self) -> usize {
        self.thread().device
    }

    fn is_rocm7(&self) -> bool {
        self.config.version.0 >= 7
    }

    fn version(&self) -> u32 {
        self.config.version.0 * 10_000_000 + self.config.version.1 * 100_000
    }

    /// Any call starts the runtime, once.
    fn start(&mut self) -> Outcome {
        if std::mem::replace(&mut self.has_started, true) {
            return Ok(());
        }
        if self.config.init_result != 0 {
            return Err(self.config.init_result);
        }
        let variable = |name: &str| env::var(name).ok();
        self.machine.cards = visibility::visible(&self.config.cards, self.config.version, variable);
        Ok(())
    }
}

impl Frontend for Runtime {
    const VENDOR: &'static str = "HIP";

    fn new(config: Config) -> Self {
        let mut machine = Machine::new(&config);
        machine.aborts_on_fault = config.version.0 < 7;
        Self { config, machine, has_started: false, threads: HashMap::new() }
    }

    fn admit(&mut self, function: &'static str, kind: CallKind) -> Outcome {
        if kind == CallKind::Anytime {
            return Ok(());
        }
        let started = self.start();
        if !matches!(function, "hipGetDeviceCount" | "hipSetDevice") {
            started?;
        }
        match kind {
            CallKind::Start => Ok(()),
            _ if self.machine.cards.is_empty() => Err(NO_DEVICE),
            // From ROCm 7 a fault overrides every result.
            CallKind::Query if !self.is_rocm7() => Ok(()),
            _ => self.machine.check_not_lost(),
        }
    }

    fn machine(&mut self) -> Option<&mut Machine> {
        Some(&mut self.machine)
    }

    fn between_calls(&mut self) {
        self.machine.run_some_at_random();
    }

    fn injected(&mut self, function: &'static str, code: Code) {
        // From a launch, 719 only says that the block is too large.
        let is_fatal = matches!(code, 700 | 702 | 710)
            || code == LAUNCH_FAILED && function != "hipModuleLaunchKernel";
        self.machine.lost = self.machine.lost.or(is_fatal.then_some(code));
    }

    fn returned(&mut self, function: &'static str, code: Code) {
        if function == "hipGetLastError" {
            self.thread().last_error = 0;
        } else if !self.is_rocm7() || ![0, NOT_READY].contains(&code) {
            self.thread().last_error = code;
        }
    }

    fn report_leaks(&mut self) {
        (0..self.machine.cards.len()).for_each(|device| self.machine.report_leaks("hip", device));
    }
}

export! {
    Query fn hipInit(_, flags: u32) {
        require(flags == 0, INVALID_VALUE, "the flags are not 0")
    }

    Anytime fn hipRuntimeGetVersion(runtime, version: Out<u32>) {
        version.set(runtime.version())
    }

    Anytime fn hipGetLastError(runtime) {
        Some(runtime.thread().last_error).filter(|code| *code != 0).map_or(Ok(()), Err)
    }
}

/// Arms a fault, spelled `FUNCTION@N=CODE`, whose calls are counted from now.
#[unsafe(no_mangle)]
unsafe extern "C" fn anygpu_sim_inject(fault: Text) -> Code {
    LIBRARY.inject(fault)
}
