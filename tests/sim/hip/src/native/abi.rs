//! The structures of `runtime.hpp`, which the simulated hipRTC compiles into every program.

use corosensei::Yielder;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "compiled kernels construct these")]
pub(super) enum Ask {
    /// An address and a length.
    Read,
    Write,
    /// A C string that says what was undefined.
    Undefined,
    Barrier,
    /// A predicate.
    Ballot,
    /// A value and the lane to read.
    Shuffle,
}

/// What a thread suspends itself to ask.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub(super) what: Ask,
    pub(super) first: usize,
    pub(super) second: usize,
    /// A line of the source, or 0.
    pub(super) site: u32,
}

pub(super) type Asker = Yielder<usize, Question>;

pub(super) extern "C" fn ask(
    fiber: &Asker,
    what: Ask,
    first: usize,
    second: usize,
    site: u32,
) -> usize {
    fiber.suspend(Question { what, first, second, site })
}

#[repr(C)]
pub(super) struct State {
    pub(super) ask: Option<extern "C" fn(&Asker, Ask, usize, usize, u32) -> usize>,
    pub(super) fiber: *const Asker,
    pub(super) stack_top: usize,
    pub(super) thread: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) block_dim: [u32; 3],
    pub(super) grid_dim: [u32; 3],
    pub(super) lane: u32,
    pub(super) lanes: u32,
    pub(super) variables: *const Variable,
    pub(super) variable_count: usize,
    pub(super) image: [usize; 2],
    pub(super) shared: [usize; 2],
}

/// A static variable, as the address sanitizer describes it.
#[repr(C)]
pub(super) struct Variable {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) len_with_gap: usize,
    _rest: [usize; 5],
}

pub(super) const MAX_PARAMETERS: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Entry {
    pub(super) call: unsafe extern "C" fn(arguments: *const u8),
    pub(super) describe: unsafe extern "C" fn(ranges: &mut [[usize; 2]; MAX_PARAMETERS]) -> usize,
    pub(super) max_threads: usize,
}
