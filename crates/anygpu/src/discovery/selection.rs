//! Choosing the best device.

use std::env;

use super::listing::device_count;
use super::{open::open, rank::local_rank};
use crate::hal::Vendor;
use crate::{Device, DeviceClass, DeviceId, DeviceInfo, DeviceKind, Error, PassedOver, Result};

const PREFERENCE: [DeviceClass; 4] =
    [DeviceClass::Discrete, DeviceClass::Integrated, DeviceClass::Cpu, DeviceClass::Software];

/// The device that [`Device::best`] takes, and what it passed over on the way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selection {
    /// The chosen device.
    pub device: Device,
    /// What was tried first, in order.
    pub passed_over: Vec<PassedOver>,
}

impl Device {
    /// The device that `ANYGPU_DEVICE` names, or else the best one that opens.
    ///
    /// Discrete GPUs come first, then integrated ones, the CPU backend, and software adapters.
    /// Among GPUs of one class, a vendor's own backend comes before wgpu. Left out are any device
    /// with a known [defect](Self::defect), and the wgpu adapters of a vendor whose cards a
    /// `*_VISIBLE_DEVICES` variable restricts.
    pub fn best() -> Result<Self> {
        Ok(Self::select()?.device)
    }

    /// As [`best`](Self::best), and also says what was passed over and why.
    pub fn select() -> Result<Selection> {
        Selection::make(None)
    }

    /// As [`best`](Self::best), for one of several processes on a host: the [`local_rank`]s take
    /// the best backend's devices in turn, and each opens only its own.
    ///
    /// `ANYGPU_DEVICE=cuda` picks the backend, and `cuda:1` gives every rank that device.
    ///
    /// [`local_rank`]: crate::local_rank
    pub fn for_local_rank() -> Result<Self> {
        Ok(Selection::make(local_rank()?)?.device)
    }
}

impl Selection {
    fn make(rank: Option<usize>) -> Result<Self> {
        let named = env::var_os("ANYGPU_DEVICE").unwrap_or_default();
        match named.to_string_lossy().trim() {
            "" => Self::by_preference(rank.unwrap_or(0)),
            name => match id_of(name, rank).and_then(open) {
                Ok(device) => Ok(Self { device, passed_over: Vec::new() }),
                Err(cause) => Err(Error::Selected { cause: Box::new(cause) }),
            },
        }
    }

    /// Backends are loaded one at a time, so a discrete card in the first spares loading the rest.
    fn by_preference(rank: usize) -> Result<Self> {
        let mut passed_over = Vec::new();
        for class in PREFERENCE {
            for kind in DeviceKind::all() {
                if class == PREFERENCE[0]
                    && let Err(absence) = kind.entry().devices()
                {
                    let reason = absence.to_string();
                    passed_over.push(PassedOver { kind, device: None, reason });
                }
                let mut candidates: Vec<_> =
                    kind.entry().listed().filter(|(_, info)| info.class == class).collect();
                let first = rank.checked_rem(candidates.len()).unwrap_or(0);
                candidates.rotate_left(first);
                for (id, info) in candidates {
                    match open_candidate(id, info) {
                        Ok(device) => {
                            tracing::info!(device = %id, ?passed_over, "chose a device");
                            return Ok(Self { device, passed_over });
                        }
                        Err(reason) => {
                            passed_over.push(PassedOver { kind, device: Some(id), reason })
                        }
                    }
                }
            }
        }
        Err(Error::NoDevice { passed_over })
    }
}

/// Parses `name`. A bare backend means its first device, or with a rank, that rank's device.
fn id_of(name: &str, rank: Option<usize>) -> Result<DeviceId> {
    let id: DeviceId = name.parse()?;
    let first = rank
        .filter(|_| !name.contains(':'))
        .and_then(|rank| rank.checked_rem(device_count(id.kind())));
    Ok(first.map_or(id, |first| id.kind().device(first as u32)))
}

/// Opens a device for automatic selection, or says why it is passed over.
fn open_candidate(id: DeviceId, info: &DeviceInfo) -> Result<Device, String> {
    if id.kind() == DeviceKind::WGPU
        && let Some(variable) = restriction(info.vendor)
    {
        return Err(format!("{variable} restricts this vendor's cards, and wgpu does not obey it"));
    }
    let device = open(id).map_err(|error| error.to_string())?;
    device.defect().map_or(Ok(device), Err)
}

/// The variable, if one is set, by which a scheduler may have kept some of `vendor`'s cards.
fn restriction(vendor: Option<Vendor>) -> Option<&'static str> {
    let variables: &[&str] = match vendor {
        Some(Vendor::NVIDIA) => &["CUDA_VISIBLE_DEVICES"],
        Some(Vendor::AMD) => {
            &["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]
        }
        _ => &[],
    };
    variables.iter().copied().find(|name| env::var_os(name).is_some())
}
