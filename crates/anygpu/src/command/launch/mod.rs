//! Plans launches: checks their arguments, and adapts the few that a backend cannot take as they
//! are.

mod adapt;
mod argument;
mod arguments;
mod check;
mod command;
mod grid;
mod native;
mod plan;

pub use argument::Argument;
pub(crate) use argument::{Bind, Bound};
pub(crate) use arguments::BindAll;
pub use arguments::{Args, Arguments};
pub use grid::Grid;
pub(crate) use plan::Size;
