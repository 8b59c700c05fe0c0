//! An adapter: what it offers, how the backend uses it, and the wgpu device that is opened on it.

mod config;
mod context;
mod info;
mod memory;

pub(crate) use config::Config;
#[cfg(test)]
pub(crate) use config::Tuning;
pub(crate) use context::{Context, core_of, ready};
pub(crate) use info::{TIMESTAMP_FEATURES, WORD, describe, describe_as, pci_address};
