//! Why a backend has no device.

use std::fmt;

/// Why a backend has no device, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Absence {
    kind: AbsenceKind,
    reason: String,
    remedy: Option<String>,
}

/// The cause of an [`Absence`]. It prints as `no-library`, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AbsenceKind {
    /// This build does not include the backend.
    CompiledOut,
    /// The driver's library was not found.
    NoLibrary,
    /// The driver's library cannot be loaded, or lacks a function.
    BrokenLibrary,
    /// The library is a stand-in for the linker, and drives nothing.
    Stub,
    /// The driver, or every card that it sees, is older than anygpu supports.
    TooOld,
    /// The library and the kernel's driver are of different versions.
    DriverMismatch,
    /// The library is a forward-compatibility driver, which these cards do not support.
    UnsupportedCompatibility,
    /// A service that the driver needs is not running.
    SystemNotReady,
    /// The driver failed to start, and does not say why.
    DriverFailed,
    /// The driver works, and sees no device.
    NoDevice,
    /// A `*_VISIBLE_DEVICES` variable leaves no device.
    Hidden,
    /// There is a card, but a device node that the driver needs does not exist.
    MissingNode,
    /// This user may not open a device node that the driver needs.
    ForbiddenNode,
    /// An environment variable has a value that cannot be used.
    Misconfigured,
    /// The process was forked after the backend was loaded.
    Forked,
    /// Anything else.
    Other,
}

impl fmt::Display for AbsenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::CompiledOut => "compiled-out",
            Self::NoLibrary => "no-library",
            Self::BrokenLibrary => "broken-library",
            Self::Stub => "stub",
            Self::TooOld => "too-old",
            Self::DriverMismatch => "driver-mismatch",
            Self::UnsupportedCompatibility => "unsupported-compatibility",
            Self::SystemNotReady => "system-not-ready",
            Self::DriverFailed => "driver-failed",
            Self::NoDevice => "no-device",
            Self::Hidden => "hidden",
            Self::MissingNode => "missing-node",
            Self::ForbiddenNode => "forbidden-node",
            Self::Misconfigured => "misconfigured",
            Self::Forked => "forked",
            Self::Other => "other",
        })
    }
}

impl Absence {
    /// An absence whose `reason` says what was found.
    pub fn new(kind: AbsenceKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), remedy: None }
    }

    /// Adds what the user can do.
    #[must_use]
    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// The cause, for matching.
    pub fn kind(&self) -> AbsenceKind {
        self.kind
    }

    /// What was found.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// What the user can do, where there is something.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "; {remedy}"))
    }
}
