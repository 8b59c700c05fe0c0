//! Names of backends and devices.

use std::fmt;

/// A backend: the `cuda` of `cuda:1`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
// A reference to the name is half the size of the name, and most errors hold a kind.
pub struct DeviceKind(pub(crate) &'static &'static str);

impl DeviceKind {
    /// NVIDIA cards, through CUDA.
    pub const CUDA: Self = Self(&"cuda");
    /// AMD cards, through HIP.
    pub const HIP: Self = Self(&"hip");
    /// Any Vulkan, Metal or DX12 adapter, through wgpu.
    pub const WGPU: Self = Self(&"wgpu");
    /// The host's processor.
    pub const CPU: Self = Self(&"cpu");
    /// The [checker](crate::Device::checker). It is opened by name, and never listed or chosen.
    pub const CHECK: Self = Self(&"check");

    /// Devices made by `anygpu::testing`, which are named but never listed.
    pub(crate) const TEST: Self = Self(&"test");

    /// The first part of its devices' names.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// The id of one of its devices, which need not exist.
    pub fn device(self, ordinal: u32) -> DeviceId {
        DeviceId { kind: self, ordinal }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The name of a device, such as `cuda:1`. It is not a position in any list.
///
/// When parsing, a bare `cuda` is `cuda:0`, and case and surrounding space do not matter.
///
/// ```
/// use anygpu::{DeviceId, DeviceKind};
///
/// assert_eq!(" CPU ".parse::<DeviceId>()?, DeviceKind::CPU.device(0));
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DeviceId {
    kind: DeviceKind,
    ordinal: u32,
}

impl DeviceId {
    /// Its backend.
    pub fn kind(self) -> DeviceKind {
        self.kind
    }

    /// The number that its backend's driver knows it by.
    pub fn ordinal(self) -> u32 {
        self.ordinal
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.kind, self.ordinal))
    }
}

impl fmt::Debug for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
