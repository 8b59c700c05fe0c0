//! How Rust types are laid out: their comparison with WGSL types, and their declaration in WGSL.

mod compare;
mod declarations;
mod host_type;
mod shape;

pub(crate) use compare::{Role, TypeCache};
pub use declarations::Declarations;
pub(crate) use host_type::HostType;
pub use host_type::Layout;
pub use shape::{Field, Shape};
