//! A simulated `libcuda.so.1`: the driver API's C ABI over a PTX interpreter.

#![cfg(target_os = "linux")]

mod binary;
mod context;
mod device;
mod error;
mod graph;
mod memory;
mod module;
mod ptx;
mod stream;
mod traps;
mod visibility;

use std::collections::HashMap;
use std::env;

use anygpu_sim_core::code::{INVALID_VALUE, NO_DEVICE, NOT_INITIALIZED, NOT_SUPPORTED};
use anygpu_sim_core::journal::{self, require};
use anygpu_sim_core::{CallKind, Code, Config, Frontend, Handle, Machine, Out, Outcome, Text};
use anygpu_sim_core::{export, library};
use context::Primary;

library!(Driver);

struct Driver {
    config: Config,
    /// It has no cards until `cuInit` succeeds.
    machine: Machine,
    /// Each device's primary context, by ordinal.
    primaries: Vec<Primary>,
    /// Each thread's contexts, the current one last.
    stacks: HashMap<u64, Vec<Handle>>,
}

impl Frontend for Driver {
    const VENDOR: &'static str = "CUDA";

    fn new(config: Config) -> Self {
        let machine = Machine::new(&config);
        Self { config, machine, primaries: Vec::new(), stacks: HashMap::new() }
    }

    fn admit(&mut self, _function: &'static str, kind: CallKind) -> Outcome {
        match kind {
            _ if self.config.init_result == error::STUB_LIBRARY => Err(error::STUB_LIBRARY),
            CallKind::Anytime | CallKind::Start => Ok(()),
            _ if self.machine.cards.is_empty() => Err(NOT_INITIALIZED),
            CallKind::Query => Ok(()),
            CallKind::Work | CallKind::Finish => self.machine.check_not_lost(),
        }
    }

    fn machine(&mut self) -> Option<&mut Machine> {
        Some(&mut self.machine)
    }

    fn between_calls(&mut self) {
        self.machine.run_some_at_random();
    }

    fn injected(&mut self, _function: &'static str, code: Code) {
        self.machine.lost = self.machine.lost.or(error::is_fatal(code).then_some(code));
    }

    fn report_leaks(&mut self) {
        for (device, primary) in self.primaries.iter().enumerate() {
            self.machine.report_leaks("cuda", device);
            if primary.retains > 0 && self.machine.lost.is_none() {
                journal::write("leak", format_args!("cuda:{device}: the primary context"));
            }
        }
    }
}

export! {
    Start fn cuInit(driver, flags: u32) {
        require(flags == 0, INVALID_VALUE, "the flags are not 0")?;
        if driver.config.init_result != 0 {
            return Err(driver.config.init_result);
        }
        if driver.machine.cards.is_empty() {
            let list = env::var("CUDA_VISIBLE_DEVICES").ok();
            driver.machine.cards = visibility::visible(&driver.config.cards, list.as_deref())?;
            driver.primaries = driver.machine.cards.iter().map(|_| Primary::new()).collect();
        }
        if driver.machine.cards.is_empty() { Err(NO_DEVICE) } else { Ok(()) }
    }

    Anytime fn cuDriverGetVersion(driver, version: Out<u32>) {
        let (major, minor) = driver.config.version;
        version.set(1000 * major + 10 * minor)
    }

    // NVRTC asks any driver that it finds for its private tables, and crashes if it cannot ask.
    Anytime fn cuGetExportTable(_, table: Out<usize>, _id: *const [u8; 16]) {
        table.set(0).and(Err(NOT_SUPPORTED))
    }
}

/// Arms a fault, spelled `FUNCTION@N=CODE`, whose calls are counted from now.
#[unsafe(no_mangle)]
unsafe extern "C" fn anygpu_sim_inject(fault: Text) -> Code {
    LIBRARY.inject(fault)
}
