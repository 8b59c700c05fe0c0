//! The backends that this build has. Every choice by Cargo feature is here.

use super::registry::{Entry, Source};

pub(super) static CUDA: Entry = Entry::new("cuda", Source::Unwritten);
pub(super) static HIP: Entry = Entry::new("hip", Source::Unwritten);

// wgpu
pub(super) static WGPU: Entry = Entry::new("wgpu", Source::Unwritten);

// cpu
pub(super) static CPU: Entry = Entry::new("cpu", Source::Unwritten);
