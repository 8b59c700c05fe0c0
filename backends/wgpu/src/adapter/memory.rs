//! What memory an adapter has. wgpu does not report that, so Vulkan is asked directly.

use wgpu::Adapter;

// Bits of `VkMemoryPropertyFlags`.
const DEVICE_LOCAL: u32 = 0x1;
/// Visible to the host, coherent, and cached.
const FOR_HOST_READS: u32 = 0x2 | 0x4 | 0x8;

/// A type of memory.
struct Kind {
    flags: u32,
    heap_bytes: u64,
}

/// The size of the device's largest heap.
pub(super) fn total_bytes(adapter: &Adapter) -> Option<u64> {
    let local = kinds(adapter).into_iter().filter(|kind| kind.flags & DEVICE_LOCAL != 0);
    local.map(|kind| kind.heap_bytes).max()
}

/// Whether the memory that wgpu picks for the host to read is also the device's own, and all of it.
/// Neither side is then slower for sharing it.
pub(super) fn is_unified(adapter: &Adapter) -> bool {
    let picked = kinds(adapter).into_iter().find(|it| it.flags & FOR_HOST_READS == FOR_HOST_READS);
    picked.is_some_and(|it| {
        it.flags & DEVICE_LOCAL != 0 && Some(it.heap_bytes) == total_bytes(adapter)
    })
}

#[cfg(any(windows, target_os = "linux"))]
fn kinds(adapter: &Adapter) -> Vec<Kind> {
    // SAFETY: the handles are only queried, and `adapter` keeps them alive meanwhile.
    let memory = unsafe {
        let Some(vulkan) = adapter.as_hal::<wgpu::hal::api::Vulkan>() else { return Vec::new() };
        let instance = vulkan.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(vulkan.raw_physical_device())
    };
    let kinds = memory.memory_types_as_slice().iter().filter_map(|kind| {
        let heap = memory.memory_heaps_as_slice().get(kind.heap_index as usize)?;
        Some(Kind { flags: kind.property_flags.as_raw(), heap_bytes: heap.size })
    });
    kinds.collect()
}

#[cfg(not(any(windows, target_os = "linux")))]
fn kinds(_: &Adapter) -> Vec<Kind> {
    Vec::new()
}
