//! Runs the `anygpu` program as a script would.
#![allow(clippy::unwrap_used, reason = "a helper fails its test by panicking")]

mod arguments;
mod bench;
mod compile;
#[cfg(unix)]
mod files;
mod folder;
mod listing;
mod modules;
mod npy;
mod profile;
mod report;
mod run;
mod selftest;
mod timeout;
