//! How the backend treats one adapter.

use wgpu::{Adapter, Backend, DeviceType, Features};

use crate::adapter;
use crate::rewrite::SubgroupBarrier;

pub(crate) struct Profile {
    pub(crate) features: Features,
    pub(crate) limits: wgpu::Limits,
    pub(crate) sizes: Sizes,
    /// wgpu takes an aborted Metal command buffer for a complete one. Other APIs report a loss.
    pub(crate) needs_receipts: bool,
    is_lavapipe: bool,
}

impl Profile {
    pub(crate) fn of(adapter: &Adapter) -> Self {
        let info = adapter.get_info();
        Self {
            features: adapter::wanted_features(adapter),
            limits: adapter.limits(),
            sizes: match info.device_type {
                DeviceType::Cpu => Sizes::SOFTWARE,
                DeviceType::DiscreteGpu => Sizes::DISCRETE,
                _ => Sizes::INTEGRATED,
            },
            needs_receipts: info.backend == Backend::Metal,
            is_lavapipe: info.driver == "llvmpipe",
        }
    }

    pub(crate) fn subgroup_barrier(&self) -> SubgroupBarrier {
        if !self.features.contains(Features::SUBGROUP_BARRIER) {
            // DX12 has none, since the lanes of a wave run in step.
            SubgroupBarrier::Fences
        } else if self.is_lavapipe {
            // It holds the whole workgroup at any barrier, and abandons the subgroups that are still
            // waiting when another ends. Its subgroups are single vectors, always in step.
            SubgroupBarrier::MemoryOnly
        } else {
            SubgroupBarrier::Whole
        }
    }
}

/// A submission costs tens of microseconds on any adapter, so a faster one needs more in each.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    /// A batch with this many invocations, or words to move, is worth a submission of its own.
    pub(crate) worthwhile_work: u64,
    /// A large transfer goes in pieces of this many bytes, which is a power of two.
    pub(crate) piece_bytes: u64,
}

impl Sizes {
    pub(crate) const SOFTWARE: Self = Self { worthwhile_work: 1 << 20, piece_bytes: 4 << 20 };
    pub(crate) const INTEGRATED: Self = Self { worthwhile_work: 1 << 24, piece_bytes: 8 << 20 };
    pub(crate) const DISCRETE: Self = Self { worthwhile_work: 1 << 26, piece_bytes: 16 << 20 };

    /// More scratch memory than this is not taken until earlier work has let go of some.
    pub(crate) fn scratch_bytes(self) -> u64 {
        16 * self.piece_bytes
    }

    /// Queued downloads hold no more staging than this. A further one waits for the oldest.
    pub(crate) fn download_bytes(self) -> u64 {
        8 * self.piece_bytes
    }

    /// Staging that is kept in each direction: a piece for the host, one for the device, and one in
    /// case either is late.
    pub(crate) fn kept_bytes(self) -> u64 {
        3 * self.piece_bytes
    }
}
