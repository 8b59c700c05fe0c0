//! What the cross-backend matrix cannot see or cause: wgpu's failures, and its use of memory.

use anygpu_hal::{ErrorKind, Result};

use crate::WgpuBackend;
use crate::code::Code;
use crate::device::Device;
use crate::launch::{Argument, Groups};
use crate::memory::{Memory, Purpose};

/// Runs `test` on a device of its own on each adapter.
fn on_each_adapter(test: impl Fn(&Device) -> Result<()>) {
    static BACKEND: WgpuBackend = WgpuBackend::new();
    let required = std::env::var("ANYGPU_REQUIRE").is_ok_and(|names| names.contains("wgpu"));
    assert!(!required || !BACKEND.adapters().is_empty(), "ANYGPU_REQUIRE names wgpu");
    for adapter in BACKEND.adapters() {
        Device::open(adapter).and_then(|device| test(&device)).expect("the device works");
    }
}

fn read_word(device: &Device, memory: &Memory) -> Result<u32> {
    let mut word = [0; 4];
    device.download_bytes(&mut word, memory.span(0, 4))?;
    Ok(u32::from_le_bytes(word))
}

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn a_refused_allocation_is_not_fatal() {
    on_each_adapter(|device| {
        let too_much = device.context.limits.max_buffer_size + 1;
        let refusal = Memory::new(&device.context, too_much, Purpose::Kernels);
        assert_eq!(kind(refusal), Some(ErrorKind::Unsupported));
        let memory = Memory::new(&device.context, 4, Purpose::Kernels)?;
        device.upload_bytes(memory.span(0, 4), &7_u32.to_le_bytes())?;
        assert_eq!(read_word(device, &memory)?, 7);
        Ok(())
    });
}

#[test]
fn a_batch_that_wgpu_rejects_never_reads_back_as_success() {
    on_each_adapter(|device| {
        let memory = Memory::new(&device.context, 8, Purpose::Kernels)?;
        device.queue.lock().clear(memory.span(1, 3));
        assert_eq!(kind(read_word(device, &memory)), Some(ErrorKind::Lost));
        assert_eq!(kind(device.upload_bytes(memory.span(0, 4), &[1; 4])), Some(ErrorKind::Lost));
        Ok(())
    });
}

#[test]
fn a_lost_device_fails_without_a_panic() {
    on_each_adapter(|device| {
        let memory = Memory::new(&device.context, 4, Purpose::Kernels)?;
        device.upload_bytes(memory.span(0, 4), &[1; 4])?;
        let submission = device.queue.lock().submit()?;
        device.context.device.destroy();
        assert_eq!(kind(read_word(device, &memory)), Some(ErrorKind::Lost));
        assert_eq!(kind(device.context.wait(submission)), Some(ErrorKind::Lost));
        assert_eq!(kind(Memory::new(&device.context, 4, Purpose::Kernels)), Some(ErrorKind::Lost));
        Ok(())
    });
}

#[test]
fn finished_work_holds_no_memory() {
    on_each_adapter(|device| {
        // Metal has no allocator to ask.
        let allocated =
            || Some(device.context.device.generate_allocator_report()?.total_allocated_bytes);
        let code = Code::from_wgsl(
            &device.context,
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
             @group(0) @binding(1) var<uniform> amount: u32;
             @compute @workgroup_size(1) fn main() { data[0] += amount; }",
        )?;
        let before = allocated();
        let bytes = vec![0; 20 << 20];
        let memory = Memory::new(&device.context, bytes.len() as u64, Purpose::Kernels)?;
        let all = memory.span(0, bytes.len() as u64);
        device.upload_bytes(all, &bytes)?;
        // With no fence between them, these overflow the space for plain data.
        let mut queue = device.queue.lock();
        for amount in 0..5000_u32 {
            let arguments = [Argument::Memory(all), Argument::Data(&amount.to_le_bytes())];
            device.dispatch(&mut queue, &code, &arguments, Groups::row(1))?;
        }
        drop(queue);
        assert_eq!(read_word(device, &memory)?, (0..5000).sum());
        assert!(before.is_none() || allocated() > before);
        drop(memory);
        assert!(allocated() <= before, "{:?} bytes, and {before:?} before", allocated());
        Ok(())
    });
}
