//! The stand-in for an AMD code object: a host shared object, and what it was built for.

use std::slice;

/// It starts as any ELF file does, since a caller may check that.
const MAGIC: &[u8; 16] = b"\x7fELF(simulated)\0";
const HEADER: usize = MAGIC.len() + size_of::<usize>();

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
        let names = format!("{} {}\n", self.target, self.kernels.join(" "));
        let len = names.len() + self.library.len();
        [MAGIC, &len.to_le_bytes()[..], names.as_bytes(), self.library].concat()
    }

    /// Reads the image at `start`, if it is a code object.
    ///
    /// # Safety
    /// `start` points at a whole code object that outlives `'a`, or at bytes that differ from one
    /// before they end.
    pub unsafe fn read(start: *const u8) -> Option<Self> {
        // SAFETY: each byte is read only if those before it begin a code object.
        if start.is_null() || (0..MAGIC.len()).any(|at| unsafe { *start.add(at) } != MAGIC[at]) {
            return None;
        }
        // SAFETY: it is a code object, whose header states the length of the rest.
        let body = unsafe {
            let len = usize::from_le_bytes(*start.add(MAGIC.len()).cast());
            slice::from_raw_parts(start.add(HEADER), len)
        };
        let end = body.iter().position(|byte| *byte == b'\n')?;
        let mut names = str::from_utf8(&body[..end]).ok()?.split_whitespace();
        Some(Self { target: names.next()?, kernels: names.collect(), library: &body[end + 1..] })
    }
}
