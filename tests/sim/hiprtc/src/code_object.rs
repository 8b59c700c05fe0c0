//! The stand-in for an AMD code object: a host shared object, and what it was built for.

use anygpu_sim_core::Elf;

const AMDGPU: u16 = 224;
/// A real code object's metadata has this before its architecture too.
const TRIPLE: &str = "amdgcn-amd-amdhsa--";

/// A compiled program.
pub struct CodeObject<'a> {
    /// The architecture that it was compiled for, with any features.
    pub target: &'a str,
    /// The names of its kernels.
    pub kernels: Vec<&'a str>,
    /// A shared object for the host.
    pub library: &'a [u8],
}

impl<'a> CodeObject<'a> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let names = format!("{TRIPLE}{} {}\n", self.target, self.kernels.join(" "));
        let contents = &[names.as_bytes(), self.library].concat();
        Elf { machine: AMDGPU, flags: 0, contents }.to_bytes()
    }

    /// Reads the image at `start`, if it is a code object.
    ///
    /// # Safety
    /// `start` points at a whole code object that outlives `'a`, or at bytes that differ from one
    /// before they end.
    pub unsafe fn read(start: *const u8) -> Option<Self> {
        // SAFETY: the caller's promise is the same.
        let body = unsafe { Elf::read(start) }.filter(|elf| elf.machine == AMDGPU)?.contents;
        let end = body.iter().position(|byte| *byte == b'\n')?;
        let mut names = str::from_utf8(&body[..end]).ok()?.strip_prefix(TRIPLE)?.split_whitespace();
        Some(Self { target: names.next()?, kernels: names.collect(), library: &body[end + 1..] })
    }
}
