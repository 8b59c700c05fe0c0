//! A launch of `mix.wgsl`, on a device and on a model.

use anygpu::{Buffer, Grid, Kernel, Result, Stream, Untyped, View, ViewMut};
use fastrand::Rng;

/// The simulated devices interpret kernels, so launches stay small.
const MAX_WORDS: usize = 64;
const WORKGROUP_SIZE: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Mix {
    /// How many words the kernel is given.
    words: usize,
    groups: usize,
    salt: u32,
}

impl Mix {
    /// One for views of `len` bytes, and if it is indirect, its counts. Those may cover fewer words.
    pub(super) fn random(
        random: &mut Rng,
        len: usize,
        is_indirect: bool,
    ) -> (Self, Option<[u32; 3]>) {
        let words = (len / 4).min(MAX_WORDS);
        let all = words.div_ceil(WORKGROUP_SIZE);
        let groups = if is_indirect { random.usize(..=all) } else { all };
        (Self { words, groups, salt: random.u32(..) }, is_indirect.then_some([groups as u32, 1, 1]))
    }

    pub(super) fn apply(self, target: &mut [u8], source: &[u8]) {
        let pairs = target.as_chunks_mut().0.iter_mut().zip(source.as_chunks().0);
        for (word, input) in pairs.take(self.words.min(self.groups * WORKGROUP_SIZE)) {
            let scaled = u32::from_le_bytes(*word).wrapping_mul(31);
            let sum = scaled.wrapping_add(u32::from_le_bytes(*input)).wrapping_add(self.salt);
            *word = sum.to_le_bytes();
        }
    }

    pub(super) fn launch(
        self,
        (stream, kernel): (&Stream, &Kernel),
        counts: Option<&Buffer<u32>>,
        target: ViewMut<'_, u8>,
        source: View<'_, u8>,
    ) -> Result<()> {
        let bytes = ..4 * self.words;
        let arguments =
            (Untyped(target.into_slice(bytes)?), Untyped(source.slice(bytes)?), self.salt);
        match counts {
            Some(counts) => stream.launch_indirect(kernel, counts, arguments),
            None => stream.launch(kernel, Grid::groups(self.groups), arguments),
        }
    }
}
