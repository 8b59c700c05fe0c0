//! Between memory that has each lane's words together, and vectors that have each word's lanes.
//!
//! Shuffles keep within a *block* of four words, of which a vector has one or two. So each block
//! is loaded or stored by itself.

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::FLAGS;
use super::simd::{Simd, Vectors};
use crate::plan::Width;

const BLOCK_WORDS: usize = 4;
const EVEN_AND_ODD: [[u8; 4]; 2] = [[0, 2, 4, 6], [1, 3, 5, 7]];
const INTERLEAVED: [[u8; 4]; 2] = [[0, 4, 1, 5], [2, 6, 3, 7]];

impl Simd<'_> {
    /// Each of the `count` words at `place(lane)`. There are four, or two with no gap between lanes.
    pub(super) fn load_transposed(
        &mut self,
        count: usize,
        mut place: impl FnMut(&mut Self, u32) -> (Value, i32),
    ) -> Vec<Vectors> {
        let mut words = vec![Vectors::new(); count];
        for first in self.first_lanes() {
            let lanes = (first..).step_by(BLOCK_WORDS / count).take(count);
            let rows: Vectors = lanes.map(|lane| self.load_blocks(lane, &mut place)).collect();
            let columns = self.transposed(&rows, EVEN_AND_ODD);
            words.iter_mut().zip(columns).for_each(|(word, vector)| word.push(vector));
        }
        words
    }

    /// The inverse of [`Self::load_transposed`].
    pub(super) fn store_transposed(
        &mut self,
        words: &[Vectors],
        mut place: impl FnMut(&mut Self, u32) -> (Value, i32),
    ) {
        for (vector, first) in self.first_lanes().enumerate() {
            let columns: Vectors = words.iter().map(|word| word[vector]).collect();
            let rows = self.transposed(&columns, INTERLEAVED);
            let mut lanes = (first..).step_by(BLOCK_WORDS / words.len());
            for block in 0..self.gang.width.lanes() as usize / BLOCK_WORDS {
                for (&row, lane) in rows.iter().zip(&mut lanes) {
                    let ((base, offset), block) = (place(self, lane), self.block_of(row, block));
                    self.ins().store(FLAGS, block, base, offset);
                }
            }
        }
    }

    fn first_lanes(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.gang.lanes).step_by(self.gang.width.lanes() as usize)
    }

    /// Two vectors take the picks `of_two`. With four, transposing is its own inverse.
    fn transposed(&mut self, vectors: &[Value], of_two: [[u8; 4]; 2]) -> Vectors {
        let mut pick = |a, b, picks: [[u8; 4]; 2]| picks.map(|it| self.pick_words(a, b, it));
        let [a, b, c, d] = *vectors else {
            return pick(vectors[0], vectors[1], of_two).into_iter().collect();
        };
        let (low, high) = (pick(a, b, EVEN_AND_ODD), pick(c, d, EVEN_AND_ODD));
        let [[x, z], [y, w]] = [0, 1].map(|at| pick(low[at], high[at], EVEN_AND_ODD));
        [x, y, z, w].into()
    }

    /// The block at this lane's place, and in a wide vector also the one four lanes on.
    fn load_blocks(
        &mut self,
        lane: u32,
        place: &mut impl FnMut(&mut Self, u32) -> (Value, i32),
    ) -> Value {
        let mut load = |simd: &mut Self, ty, lane| {
            let (base, offset) = place(simd, lane);
            simd.ins().load(ty, FLAGS, base, offset)
        };
        match self.gang.width {
            Width::Portable => load(self, types::I32X4, lane),
            Width::Avx2 => {
                let lower = load(self, types::F128, lane);
                let lower = self.ins().scalar_to_vector(types::F128X2, lower);
                let upper = load(self, types::F128, lane + BLOCK_WORDS as u32);
                self.ins().insertlane(lower, upper, 1)
            }
        }
    }

    fn block_of(&mut self, vector: Value, block: usize) -> Value {
        match self.gang.width {
            Width::Portable => vector,
            Width::Avx2 => {
                let blocks = self.cast(types::F128X2, vector);
                self.ins().extractlane(blocks, block as u8)
            }
        }
    }
}
