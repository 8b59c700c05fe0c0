//! Opaque handles. Each shares a value of the backend's choosing with its clones, and the last one
//! to be dropped drops that value.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use crate::{Error, ErrorKind, Result};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            _value: Arc<dyn Any + Send + Sync>,
            /// The value's type and address. Asking the `Arc` would take a virtual call for each
            /// handle of a launch.
            ty: TypeId,
            address: *const (),
        }

        // SAFETY: the pointer only stands for a shared reference to the value, which is `Sync`.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}

        impl $name {
            /// Wraps the backend's own value.
            pub fn new(value: impl Any + Send + Sync) -> Self {
                let (ty, value) = (Any::type_id(&value), Arc::new(value));
                Self { ty, address: Arc::as_ptr(&value).cast(), _value: value }
            }

            /// The backend's own value, or an error if another backend made this handle.
            #[inline]
            pub fn get<T: Any>(&self) -> Result<&T> {
                if self.ty != TypeId::of::<T>() {
                    return Err(foreign(stringify!($name)));
                }
                // SAFETY: the value is a `T`, and is borrowed for as long as `self`.
                Ok(unsafe { &*self.address.cast::<T>() })
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

handles! {
    /// An allocation. It is addressed by offset, since not every API has pointers.
    Memory;
    /// A sequence of work that takes effect in order, such as a CUDA stream.
    Queue;
    /// A marker in a queue, which is reached once the work before it is done, such as a CUDA event.
    Fence;
    /// A kernel compiled for one device.
    Code;
    /// A list of commands in a form that one call can queue, such as a CUDA graph.
    Graph;
}

#[cold]
fn foreign(handle: &str) -> Error {
    Error::new(ErrorKind::Other, format!("this {handle} handle belongs to another backend"))
}

/// What was current on a thread before [`Device::enter`](crate::Device::enter): a context's
/// address or a device's ordinal, as the backend likes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ambient(pub usize);
