//! [`Readout`]: the host's copy of one launch's log.

use std::io::{self, Write};
use std::slice;

use anygpu_compiler::debug::Failure;

use crate::device::{HostAddress, HostBlock};
use crate::{DeviceId, Error, hal};

pub(crate) struct Readout {
    pub(super) program: hal::Program,
    pub(super) block: HostBlock,
    /// The length of the block, which is that of the program's log.
    pub(super) bytes: u64,
}

impl Readout {
    /// Where the log is to be copied to.
    pub(crate) fn address(&self) -> HostAddress {
        HostAddress(self.block.start())
    }

    pub(super) fn prints(&self) -> bool {
        self.program.internal().debug_log().is_some_and(|it| it.prints())
    }

    /// Writes what the kernel printed to `out`, and returns its first failed assertion.
    ///
    /// # Safety
    ///
    /// The copy is done.
    pub(super) unsafe fn read(&self, device: DeviceId, out: &mut impl Write) -> Option<Error> {
        let log = self.program.internal().debug_log()?;
        // SAFETY: the block is aligned, initialised and this long, and nothing writes it any more.
        let words =
            unsafe { slice::from_raw_parts(self.block.start().cast(), self.bytes as usize / 4) };
        // A program whose stderr is closed still computes.
        _ = log.print(words, out).and_then(|dropped| self.note_cut(device, dropped, out));
        log.failure(words).map(|failure| self.error(device, failure))
    }

    fn note_cut(&self, device: DeviceId, dropped: u32, out: &mut impl Write) -> io::Result<()> {
        if dropped == 0 {
            return Ok(());
        }
        let (kernel, size) = (self.program.entry_point(), self.bytes >> 10);
        writeln!(
            out,
            "anygpu: the output of kernel `{kernel}` on {device} was cut (truncated at {size} KiB): \
             {dropped} more line(s) were dropped"
        )
    }

    fn error(&self, device: DeviceId, Failure { span, invocation, count }: Failure) -> Error {
        let (program, size) = (self.program.internal(), self.program.workgroup_size());
        let tuple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        let local = tuple([0, 1, 2].map(|axis| invocation[axis] % size[axis]));
        let group = tuple([0, 1, 2].map(|axis| invocation[axis] / size[axis]));
        let message = format!("assertion failed in invocation {}", tuple(invocation));
        let label = format!("at {local} in workgroup {group}");
        let (file, line) = program.locate(span);
        Error::Assertion {
            device,
            kernel: program.entry_point().into(),
            file: file.into(),
            line,
            invocation,
            failures: count.into(),
            report: program.annotate(&message, [(span, label)], []).into(),
        }
    }
}
