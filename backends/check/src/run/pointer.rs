//! Pointers. One remembers an index that strayed, since only an access through it is a hazard.

#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(super) variable: usize,
    pub(super) offset: usize,
    /// The first index on the way here that was out of bounds.
    pub(super) stray: Option<Stray>,
}

/// An index that is out of bounds.
#[derive(Clone, Copy)]
pub(crate) struct Stray {
    pub(crate) index: i64,
    pub(crate) count: u32,
    /// Whether the array is runtime-sized. An index into anything else is clamped.
    pub(super) is_past_end: bool,
}

impl Pointer {
    pub(crate) const REGISTERS: usize = 3;

    pub(crate) fn to(variable: usize) -> Self {
        Self { variable, offset: 0, stray: None }
    }

    #[inline]
    pub(crate) fn encode(self) -> [u64; Self::REGISTERS] {
        let (state, count, index) = match self.stray {
            Some(it) => (1 + u64::from(it.is_past_end), it.count.into(), it.index.cast_unsigned()),
            None => (0, 0_u64, 0),
        };
        [count << 32 | (self.variable as u64) << 2 | state, self.offset as u64, index]
    }

    #[inline]
    pub(super) fn decode(registers: &[u64]) -> Self {
        let (state, count) = (registers[0] & 3, (registers[0] >> 32) as u32);
        let stray = Stray { index: registers[2].cast_signed(), count, is_past_end: state == 2 };
        Self {
            variable: (registers[0] as u32 >> 2) as usize,
            offset: registers[1] as usize,
            stray: (state != 0).then_some(stray),
        }
    }
}
