//! Binaries that the simulated CUDA driver can run.

use anygpu_sim_core::Elf;

const CUDA: u16 = 190;

/// A cubin for `sm_{architecture}` that does what `ptx` does. A driver of any age takes it.
pub fn cubin(architecture: u32, ptx: &str) -> Vec<u8> {
    Elf { machine: CUDA, flags: architecture, contents: ptx.as_bytes() }.to_bytes()
}

/// A fatbin with a [`cubin`] for each of `architectures`.
pub fn fatbin(architectures: &[u32], ptx: &str) -> Vec<u8> {
    let entry = |&architecture: &u32| {
        let cubin = cubin(architecture, ptx);
        // The kind and version, the header's size, the contents' size, and the architecture.
        let mut header = [0x0101_0002, 64, cubin.len() as u32, 0, 0, 0, 0, architecture].to_vec();
        header.resize(16, 0);
        header.into_iter().flat_map(u32::to_le_bytes).chain(cubin)
    };
    let entries: Vec<_> = architectures.iter().flat_map(entry).collect();
    let header = [0xba55_ed50, 0x0010_0001, entries.len() as u32, 0];
    header.into_iter().flat_map(u32::to_le_bytes).chain(entries).collect()
}
