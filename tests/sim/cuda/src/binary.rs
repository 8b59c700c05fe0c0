//! Cubins and fatbins. A simulated cubin is for one architecture, and holds PTX of any version.

use anygpu_sim_core::code::{INVALID_IMAGE, NO_BINARY_FOR_GPU, NOT_SUPPORTED};
use anygpu_sim_core::{Elf, Outcome};

const CUDA: u16 = 190;
const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

/// The PTX that stands for the machine code at `image`, or `None` if that is text.
///
/// # Safety
/// `image` is null, or points at a C string, a whole cubin or a whole fatbin.
pub(crate) unsafe fn read(image: *const u8, card: u32) -> Option<Outcome<String>> {
    // SAFETY: each byte is read only if those before it are not NUL.
    let starts_with = |magic: &[u8]| unsafe {
        !image.is_null() && magic.iter().enumerate().all(|(at, byte)| *image.add(at) == *byte)
    };
    // SAFETY: the magic says what it is, and the caller that it is whole.
    unsafe {
        if starts_with(FATBIN_MAGIC) {
            Some(fatbin(image, card))
        } else {
            starts_with(b"\x7fELF").then(|| cubin(image, card))
        }
    }
}

/// # Safety
/// `image` points at a whole ELF file.
unsafe fn cubin(image: *const u8, card: u32) -> Outcome<String> {
    // SAFETY: the caller's promise is the same. Real machine code cannot be run here.
    let elf = unsafe { Elf::read(image) }.ok_or(NOT_SUPPORTED)?;
    let target = elf.flags & 0xff;
    match elf.machine {
        CUDA if target / 10 == card / 10 && target <= card => {
            Ok(String::from_utf8_lossy(elf.contents).into_owned())
        }
        CUDA => Err(NO_BINARY_FOR_GPU),
        _ => Err(INVALID_IMAGE),
    }
}

/// # Safety
/// `image` points at a whole fatbin of cubins.
unsafe fn fatbin(image: *const u8, card: u32) -> Outcome<String> {
    // SAFETY: the header gives the size of the rest, and each entry its header's and its own.
    unsafe {
        let size = |at: usize| usize::from_le_bytes(*image.add(at + 8).cast());
        let mut entry = 16;
        while entry < 16 + size(0) {
            let member = entry + u32::from_le_bytes(*image.add(entry + 4).cast()) as usize;
            match cubin(image.add(member), card) {
                Err(NO_BINARY_FOR_GPU) => entry = member + size(entry),
                outcome => return outcome,
            }
        }
    }
    Err(NO_BINARY_FOR_GPU)
}
