//! Finds the adapters, or explains why there are none.

use std::sync::OnceLock;

use anygpu_hal::{self as hal, Absence, AbsenceKind, DeviceInfo, Result};
use wgpu::{Adapter, AdapterInfo, Backends, DeviceType};

use crate::adapter::{self, Config, ready};
use crate::device::Device;
use crate::error::other;

/// Every Vulkan, Metal and DX12 adapter.
#[derive(Debug, Default)]
pub struct WgpuBackend {
    adapters: OnceLock<Vec<Adapter>>,
}

impl WgpuBackend {
    /// A backend that has touched no driver yet.
    pub const fn new() -> Self {
        Self { adapters: OnceLock::new() }
    }

    pub(crate) fn adapters(&self) -> &[Adapter] {
        self.adapters.get_or_init(enumerate)
    }
}

// SAFETY: `adapter::describe` reports the limits and features that `Device` is opened with, less
// what this backend keeps for itself.
unsafe impl hal::Backend for WgpuBackend {
    fn name(&self) -> &'static str {
        "wgpu"
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Absence> {
        match self.adapters() {
            [] => Err(absence()),
            adapters => Ok(adapters.iter().map(adapter::describe).collect()),
        }
    }

    fn open(&self, ordinal: u32) -> Result<Box<dyn hal::Device>> {
        let adapter = (self.adapters().get(ordinal as usize))
            .ok_or_else(|| other("there is no such adapter"))?;
        Ok(Box::new(Device::open(adapter, &Config::of(adapter))?))
    }

    fn can_reopen(&self) -> bool {
        true
    }

    fn details(&self) -> Vec<(String, String)> {
        let names: Vec<_> = apis().iter_names().map(|(name, _)| name.to_lowercase()).collect();
        let variables = ["WGPU_BACKEND", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
        [("APIs tried".to_owned(), names.join(", "))].into_iter().chain(variables).collect()
    }
}

/// The APIs that this platform has, and that `WGPU_BACKEND` allows.
fn apis() -> Backends {
    Backends::PRIMARY.with_env() & Backends::PRIMARY & wgpu::Instance::enabled_backend_features()
}

fn enumerate() -> Vec<Adapter> {
    let backends = apis();
    // wgpu panics on a platform for which it has no API.
    if backends.is_empty() {
        return Vec::new();
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        // A debug build would otherwise load validation layers, which are slow and print.
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle_from_env()
    });
    let adapters = ready(instance.enumerate_adapters(backends)).unwrap_or_default();
    let usable = adapters.into_iter().filter(|adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
    });
    sort_and_dedup(usable.map(|adapter| (adapter.get_info(), adapter)).collect())
}

/// Lists each card once, in an order that does not depend on the drivers'.
fn sort_and_dedup<T>(mut found: Vec<(AdapterInfo, T)>) -> Vec<T> {
    found.sort_by_key(|(info, _)| info.backend != wgpu::Backend::Vulkan);
    let mut listed = Vec::<(AdapterInfo, T)>::new();
    // A listed adapter hides at most one adapter of another API, so that two cards of one model are
    // still listed as two.
    let mut unmatched = Vec::new();
    for (info, adapter) in found {
        match unmatched.iter().position(|earlier| is_same_card_through_other_api(earlier, &info)) {
            Some(twin) => drop(unmatched.swap_remove(twin)),
            None => {
                unmatched.push(info.clone());
                listed.push((info, adapter));
            }
        }
    }
    listed.sort_by_cached_key(|(info, _)| {
        let class = match info.device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu | DeviceType::VirtualGpu | DeviceType::Other => 1,
            DeviceType::Cpu => 2,
        };
        (class, info.device_pci_bus_id.clone(), info.name.clone(), info.driver.clone())
    });
    listed.into_iter().map(|(_, adapter)| adapter).collect()
}

fn is_same_card_through_other_api(one: &AdapterInfo, other: &AdapterInfo) -> bool {
    let same_card = match (adapter::pci_address(one), adapter::pci_address(other)) {
        (Some(one), Some(other)) => one == other,
        _ => (one.vendor, one.device) == (other.vendor, other.device),
    };
    same_card && one.backend != other.backend
}

fn absence() -> Absence {
    let apis = apis();
    let (kind, reason, remedy) = if wgpu::Instance::enabled_backend_features().is_empty() {
        (AbsenceKind::CompiledOut, "wgpu has no API for this platform", "use another backend")
    } else if apis.is_empty() {
        (AbsenceKind::Misconfigured, "WGPU_BACKEND allows no API that anygpu uses here", "unset it")
    } else if apis != Backends::VULKAN {
        (AbsenceKind::NoDevice, "no adapter runs compute shaders", "update the GPU's driver")
    } else if has_vulkan_loader() {
        (
            AbsenceKind::NoDevice,
            "the Vulkan loader found no adapter",
            "install the GPU's Vulkan driver, or correct VK_DRIVER_FILES or VK_ICD_FILENAMES",
        )
    } else {
        (
            AbsenceKind::NoLibrary,
            "the Vulkan loader was not found",
            "install it (libvulkan1 on Debian and Ubuntu) and the GPU's Vulkan driver",
        )
    };
    Absence::new(kind, reason).with_remedy(remedy)
}

/// wgpu does not say whether the loader is missing or merely has no driver, so this checks.
fn has_vulkan_loader() -> bool {
    let name = if cfg!(windows) { "vulkan-1.dll" } else { "libvulkan.so.1" };
    // SAFETY: wgpu has just tried to load this same library, and no symbol of it is used.
    unsafe { libloading::Library::new(name) }.is_ok()
}

#[cfg(test)]
mod tests {
    use wgpu::Backend::{Dx12, Vulkan};
    use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};

    use super::*;

    fn card(api: wgpu::Backend, class: DeviceType, model: u32, address: &str) -> AdapterInfo {
        let device_pci_bus_id = address.to_owned();
        AdapterInfo { device: model, device_pci_bus_id, ..AdapterInfo::new(class, api) }
    }

    #[test]
    fn a_card_with_two_apis_is_listed_once_and_its_twin_stays() {
        let found = vec![
            (card(Dx12, DiscreteGpu, 1, ""), "first, dx12"),
            (card(Dx12, DiscreteGpu, 1, ""), "second, dx12"),
            (card(Vulkan, DiscreteGpu, 1, "0000:01:00.0"), "first, vulkan"),
        ];
        assert_eq!(sort_and_dedup(found), ["second, dx12", "first, vulkan"]);
    }

    #[test]
    fn the_order_is_by_class_and_then_address() {
        let found = vec![
            (card(Vulkan, Cpu, 0, ""), "software"),
            (card(Vulkan, DiscreteGpu, 1, "0000:65:00.0"), "high"),
            (card(Vulkan, IntegratedGpu, 2, "0000:00:02.0"), "integrated"),
            (card(Dx12, DiscreteGpu, 1, "0000:01:00.0"), "low"),
        ];
        assert_eq!(sort_and_dedup(found), ["low", "high", "integrated", "software"]);
    }
}
