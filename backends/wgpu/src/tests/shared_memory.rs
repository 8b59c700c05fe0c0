//! Memory that the host can address.

use anygpu_hal::ErrorKind;

use super::{adder, kind, on_each_adapter, read_word};
use crate::command::{Argument, Groups, dispatch};
use crate::resource::{Buffer, Usage};

#[test]
fn the_host_and_kernels_see_each_others_writes_and_a_loss_frees_nothing() {
    on_each_adapter(|device| {
        // This is large enough to have memory of its own, which a free would unmap.
        let memory = Buffer::new(device.context(), 80 << 20, Usage::User)?;
        let Some(start) = memory.slice(0, 8).host_address() else {
            let class = device.context().device.adapter_info().device_type;
            assert!(class != wgpu::DeviceType::Cpu || cfg!(not(target_os = "linux")));
            return Ok(());
        };
        let words = start.cast::<[u32; 2]>();
        // SAFETY: no work is queued.
        unsafe { words.write([30, 12]) };
        let (kernel, arguments) =
            (adder(device)?, [0, 4].map(|at| Argument::Buffer(memory.slice(at, 4))));
        device.queue.enqueue(|queue| dispatch(queue, &kernel, &arguments, Groups::linear(1)))?;
        let done = device.queue.lock().submit()?;
        device.timeline.wait(done)?;
        // SAFETY: the work is done.
        assert_eq!(unsafe { words.read() }, [42, 12]);

        device.context().device.destroy();
        assert_eq!(kind(device.timeline.wait(done)), Some(ErrorKind::Lost));
        assert_eq!(kind(read_word(device, &memory)), Some(ErrorKind::Lost));
        // SAFETY: `memory` lives, and no work runs.
        assert_eq!(unsafe { words.read() }, [42, 12]);
        Ok(())
    });
}

#[test]
fn a_part_of_a_word_is_never_lent() {
    on_each_adapter(|device| {
        let memory = Buffer::new(device.context(), 16, Usage::User)?;
        for (offset, len) in [(1, 4), (1, 3), (4, 3), (4, 6)] {
            assert_eq!(memory.slice(offset, len).host_address(), None);
        }
        Ok(())
    });
}
