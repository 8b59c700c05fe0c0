//! Plans fills, and new memory.

use super::sink::Sink;
use super::value::Steps;
use crate::device::Step;
use crate::memory::{Extent, OwnedExtent, Use};
use crate::{Operation, Result};

/// A fill with a long pattern uploads about this much, and copies the rest on the device.
const SEED_BYTES: usize = 64 << 10;

impl Sink<'_> {
    /// New memory that reads as zeros. A graph zeroes it again in each replay.
    pub(crate) fn zeros(self, bytes: u64) -> Result<OwnedExtent> {
        let memory = self.allocate(bytes)?;
        if self.is_capturing() {
            self.fill(memory.borrow(), &[0])?;
        }
        Ok(memory)
    }

    /// Fills `target` with copies of `pattern`, whose length divides its own. `target` is on this
    /// device, and comes from an exclusive borrow.
    pub(crate) fn fill(self, target: Extent<'_>, pattern: &[u8]) -> Result<()> {
        self.device.driver().check(Operation::Fill)?;
        if target.len() == 0 {
            return Ok(());
        }
        let uses = [Use::overwrite(target)];
        let send = |steps: &[Step<'_>]| {
            // SAFETY: the steps keep within `target`, and none is empty. `as_word` checked the
            // alignment of a fill, and each copy is from bytes before those that it writes.
            self.send(&unsafe { Steps::new(Operation::Fill, &uses, steps) })
        };
        if let Some(pattern) = as_word(target, pattern) {
            return send(&[Step::Fill { target: target.region(), pattern }]);
        }
        let count = target.len() / pattern.len() as u64;
        let seed = pattern.repeat(count.min(SEED_BYTES.div_ceil(pattern.len()) as u64) as usize);
        let mut filled = seed.len() as u64;
        let mut steps =
            vec![Step::Upload { target: target.part(0, filled).region(), source: &seed }];
        while filled < target.len() {
            let next = target.part(filled, filled);
            steps.push(Step::Copy {
                target: next.region(),
                source: target.part(0, next.len()).region(),
            });
            filled += next.len();
        }
        send(&steps)
    }
}

/// `pattern` as the four bytes that a backend's fill takes, if this fill can be put that way.
fn as_word(target: Extent<'_>, pattern: &[u8]) -> Option<[u8; 4]> {
    let first = *pattern.first()?;
    if pattern.iter().all(|&byte| byte == first) {
        return Some([first; 4]);
    }
    let word = *pattern.first_chunk()?;
    (target.is_aligned_to(4) && pattern.chunks(4).all(|chunk| chunk == word)).then_some(word)
}
