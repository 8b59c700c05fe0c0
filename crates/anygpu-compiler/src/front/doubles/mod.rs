//! Exponentials, logarithms and trigonometry of `f64`, which naga refuses and no GPU API has.
//!
//! Only naga knows the type of an argument. So in a module that enables `f64`, each call of such a
//! function is parsed as a [stand-in](stand_in) that takes every float. Calls on other floats then
//! get their own function back, and the rest become calls into `library.wgsl`.

mod link;
mod stand_in;

pub(super) use link::link;
pub use link::{ROUNDED, is_from_f64_library};
pub(super) use stand_in::{Calls, is_stand_in, reword, stand_in};
