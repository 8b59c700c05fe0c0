//! What the simulated CUDA and HIP drivers share.
//!
//! A [`Library`] counts calls, injects failures and serialises everything behind one lock. A
//! [`Machine`] holds the devices' memory and queues, and runs queued work only when a caller waits
//! for it. Each vendor's crate adds its own rules and its C ABI.

#![cfg(target_os = "linux")]

mod capture;
pub mod code;
mod config;
mod elf;
mod event;
mod ffi;
mod graph;
mod handle;
mod injection;
pub mod journal;
mod kernel;
mod library;
mod machine;
mod memory;
mod queue;
mod shuffle;
mod stall;
mod transfer;

pub use capture::exchange_capture_mode;
pub use code::{Code, Outcome};
pub use config::{Card, Config, Peers};
pub use elf::Elf;
pub use ffi::{Out, OutText, Text, thread_number};
pub use graph::{Dependencies, Operation};
pub use handle::Handle;
pub use kernel::{Fault, Function, Kernel, Parameter, Shape};
pub use library::{CallKind, Frontend, Library};
pub use machine::Machine;
pub use memory::{Location, View};
pub use queue::QueuePosition;
pub use transfer::{Endpoint, Pitched};
