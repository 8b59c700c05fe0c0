//! The process's backends, built in or registered, and the parsing of their devices' names.

use std::str::FromStr;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::builtin;
use super::entry::Entry;
use crate::{DeviceId, DeviceKind, Error, Result, hal};

static FIRST_REGISTERED: OnceLock<&'static Entry> = OnceLock::new();

impl DeviceKind {
    /// Every backend of hardware, in order of preference, registered and compiled-out ones
    /// included.
    pub fn all() -> impl Iterator<Item = Self> {
        let registered = registered().map(|entry| entry.kind);
        [Self::CUDA, Self::HIP].into_iter().chain(registered).chain([Self::WGPU, Self::CPU])
    }

    /// Every backend that a device's name can start with, including those that are never listed.
    fn nameable() -> impl Iterator<Item = Self> {
        Self::all().chain([Self::CHECK]).chain(cfg!(feature = "testing").then_some(Self::TEST))
    }

    pub(super) fn entry(self) -> &'static Entry {
        // Every kind is built in or comes from `register`, so the search finds it.
        let mut all = builtin::ENTRIES.iter().copied().chain(registered());
        all.find(|entry| entry.kind == self).unwrap_or(&builtin::TEST)
    }
}

impl FromStr for DeviceId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, ordinal) = text.split_once(':').unwrap_or((text, "0"));
        let kind =
            DeviceKind::nameable().find(|kind| kind.name().eq_ignore_ascii_case(name.trim()));
        let id = kind.zip(ordinal.trim().parse().ok()).map(|(kind, ordinal)| kind.device(ordinal));
        id.ok_or_else(|| {
            let known = DeviceKind::all().chain([DeviceKind::CHECK]).map(DeviceKind::name);
            let known = known.collect::<Vec<_>>().join(", ");
            Error::UnknownDevice { name: text.trim().to_owned(), known }
        })
    }
}

fn registered() -> impl Iterator<Item = &'static Entry> {
    std::iter::successors(FIRST_REGISTERED.get().copied(), |entry| entry.next.get().copied())
}

/// Adds a backend for the rest of the process. Its devices are then opened by name like any other.
///
/// [`Device::best`](crate::Device::best) prefers it to wgpu, among devices of one class.
pub fn register(backend: impl hal::Backend) -> Result<DeviceKind> {
    static REGISTERING: Mutex<()> = Mutex::new(());
    let name = backend.name();
    let refuse = |reason| Err(Error::Registration { name, reason });
    if name.is_empty()
        || !name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    {
        return refuse("a name has only lower-case ASCII letters, digits, `-` and `_`");
    }
    let _one_at_a_time = REGISTERING.lock();
    if DeviceKind::all()
        .chain([DeviceKind::CHECK, DeviceKind::TEST])
        .any(|kind| kind.name() == name)
    {
        return refuse("the name is taken");
    }
    let end = registered().last().map_or(&FIRST_REGISTERED, |entry| &entry.next);
    let kind = DeviceKind(Box::leak(Box::new(name)));
    end.get_or_init(|| Box::leak(Box::new(Entry::new(kind, Some(Box::leak(Box::new(backend)))))));
    Ok(kind)
}
