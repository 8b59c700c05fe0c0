//! The ways in which a launch may differ from what a kernel's source declares.

/// A kind of launch that needs code of its own. The default is the kernel as it is declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Whether the grid's size is in the device's memory.
    pub is_indirect: bool,
    /// One for each declared parameter, or none at all.
    pub passing: Vec<Passing>,
}

/// How one parameter gets its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As its type asks.
    AsDeclared,
    /// In memory with this alignment, a power of two that is less than its type's.
    Aligned(u64),
    /// It takes no argument, and is another name for the `read_write` parameter at this position
    /// among the declared ones. The two must have the same type, and the kernel must still be valid:
    /// what is read from a `read_write` variable is not uniform.
    SameAs(usize),
}
