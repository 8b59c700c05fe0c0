//! `hipDeviceProp_t` in both its layouts. The plain symbol keeps the old one in every version.

use anygpu_sim_core::{Out, Outcome, export};

use crate::device::{COMPUTE_UNITS, MAX_THREADS, SHARED_BYTES, generation, name, pci_bus};
use crate::{LIBRARY, Runtime};

#[derive(Clone, Copy)]
enum Layout {
    Rocm5,
    Rocm6,
}

impl Runtime {
    /// The fields that are not listed here are zero.
    fn properties<const SIZE: usize>(&self, device: i32, layout: Layout) -> Outcome<[u8; SIZE]> {
        let card = self.machine.card(device)?;
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (major, minor) = generation(card);
        // Each field's offset in the two layouts, and its bytes.
        let fields: [([usize; 2], Vec<u8>); _] = [
            ([0, 0], name(card).into()),
            ([256, 288], card.memory.to_le_bytes().into()),
            ([264, 296], words(&[SHARED_BYTES])),
            ([276, 308], words(&[card.lanes])),
            ([280, 320], words(&[MAX_THREADS; 4])),
            ([296, 336], words(&self.max_grid())),
            ([328, 360], words(&[major, minor])),
            ([336, 388], words(&[COMPUTE_UNITS])),
            ([368, 584], words(&[pci_bus(card)])),
            ([396, 1160], card.architecture.clone().into()),
            ([652, 396], words(&[self.reports_integrated(card).into()])),
        ];
        let mut bytes = [0; SIZE];
        for (offsets, field) in fields {
            bytes[offsets[layout as usize]..][..field.len()].copy_from_slice(&field);
        }
        Ok(bytes)
    }
}

export! {
    Query fn hipGetDeviceProperties(runtime, properties: Out<[u8; 792]>, device: i32) {
        properties.set(runtime.properties(device, Layout::Rocm5)?)
    }

    Query fn hipGetDevicePropertiesR0600(runtime, properties: Out<[u8; 1472]>, device: i32) {
        properties.set(runtime.properties(device, Layout::Rocm6)?)
    }
}
