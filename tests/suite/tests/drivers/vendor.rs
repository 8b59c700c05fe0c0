//! What differs between the two vendors, for tests that apply to both.

use anygpu::{Absence, AbsenceKind, Device, DeviceKind, Error};
use anygpu_sim::Driver;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Vendor {
    Cuda,
    Hip,
}

impl Vendor {
    pub(crate) const ALL: [Self; 2] = [Self::Cuda, Self::Hip];

    pub(crate) fn pick<T>(self, cuda: T, hip: T) -> T {
        if self == Self::Cuda { cuda } else { hip }
    }

    pub(crate) fn kind(self) -> DeviceKind {
        self.pick(DeviceKind::CUDA, DeviceKind::HIP)
    }

    pub(crate) fn driver(self, cards: usize) -> Driver {
        self.pick(Driver::cuda(cards), Driver::hip(cards))
    }

    pub(crate) fn library_variable(self) -> &'static str {
        self.pick("ANYGPU_CUDA_LIBRARY", "ANYGPU_HIP_LIBRARY")
    }

    /// The file name of its simulated library.
    pub(crate) fn library(self) -> &'static str {
        self.pick("libcuda.so.1", "libamdhip64.so.6")
    }

    pub(crate) fn launch_function(self) -> &'static str {
        self.pick("cuLaunchKernel", "hipModuleLaunchKernel")
    }

    pub(crate) fn replay_function(self) -> &'static str {
        self.pick("cuGraphLaunch", "hipGraphLaunch")
    }

    pub(crate) fn finish_function(self) -> &'static str {
        self.pick("cuStreamSynchronize", "hipStreamSynchronize")
    }

    pub(crate) fn open(self, ordinal: u32) -> Device {
        Device::open(self.kind().device(ordinal)).unwrap()
    }

    pub(crate) fn count(self) -> usize {
        anygpu::device_count(self.kind())
    }

    /// One of the facts that `anygpu doctor` prints.
    pub(crate) fn detail(self, name: &str) -> Option<String> {
        let diagnosis = anygpu::diagnose(self.kind());
        diagnosis.details().find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
    }

    /// Asserts that there is no device for a reason of this `kind`, which names the loaded library,
    /// has a remedy, says each of `phrases`, and is the one that opening a device gives.
    #[track_caller]
    pub(crate) fn assert_absent(self, kind: AbsenceKind, phrases: &[&str]) -> Absence {
        assert_eq!(self.count(), 0);
        let absence = anygpu::diagnose(self.kind()).absence().unwrap().clone();
        assert_eq!(absence.kind(), kind, "{absence}");
        assert!(absence.remedy().is_some(), "{absence}");
        assert_says(&absence, phrases);
        if let Some(library) = self.detail("library") {
            assert_says(absence.reason(), &[&library]);
        }
        let opened = Device::open(self.kind().device(0));
        assert!(
            matches!(&opened, Err(Error::Absent { reason, .. }) if *reason == absence),
            "{opened:?}"
        );
        absence
    }
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is not in: {text}");
    }
}
