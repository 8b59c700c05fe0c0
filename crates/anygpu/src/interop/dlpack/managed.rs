//! What the two forms of managed tensor have in common.

use std::ptr;

use super::abi::{DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor};
use super::describe::refusal;
use crate::Result;

const VERSION: DLPackVersion = DLPackVersion { major: 1, minor: 0 };
const READ_ONLY: u64 = 1;

/// [`DLManagedTensorVersioned`], or the older [`DLManagedTensor`].
pub trait Managed: Sealed + 'static {}

impl Managed for DLManagedTensor {}
impl Managed for DLManagedTensorVersioned {}

type Deleter<M> = unsafe extern "C" fn(*mut M);

/// Its methods take pointers, since a later version's struct may be shorter than this one's.
///
/// Each requires that `this` is a live tensor, of any version.
pub trait Sealed: Sized {
    fn new(tensor: DLTensor, deleter: Deleter<Self>) -> Self;
    unsafe fn tensor(this: *const Self) -> Result<DLTensor>;
    /// Only for one that gave its [`tensor`](Self::tensor).
    unsafe fn is_read_only(this: *const Self) -> bool;
    unsafe fn deleter(this: *const Self) -> Option<Deleter<Self>>;
}

impl Sealed for DLManagedTensor {
    fn new(dl_tensor: DLTensor, deleter: Deleter<Self>) -> Self {
        Self { dl_tensor, manager_ctx: ptr::null_mut(), deleter: Some(deleter) }
    }

    unsafe fn tensor(this: *const Self) -> Result<DLTensor> {
        // SAFETY: the tensor is live.
        Ok(unsafe { (*this).dl_tensor })
    }

    unsafe fn is_read_only(_: *const Self) -> bool {
        false
    }

    unsafe fn deleter(this: *const Self) -> Option<Deleter<Self>> {
        // SAFETY: the tensor is live.
        unsafe { (*this).deleter }
    }
}

impl Sealed for DLManagedTensorVersioned {
    fn new(dl_tensor: DLTensor, deleter: Deleter<Self>) -> Self {
        let (manager_ctx, deleter) = (ptr::null_mut(), Some(deleter));
        Self { version: VERSION, manager_ctx, deleter, flags: 0, dl_tensor }
    }

    unsafe fn tensor(this: *const Self) -> Result<DLTensor> {
        // SAFETY: every version starts with its number.
        let DLPackVersion { major, minor } = unsafe { (*this).version };
        if major != VERSION.major {
            return Err(refusal(format!("its version is {major}.{minor}, and only 1.x is known")));
        }
        // SAFETY: it has this version's layout.
        Ok(unsafe { (*this).dl_tensor })
    }

    unsafe fn is_read_only(this: *const Self) -> bool {
        // SAFETY: it has this version's layout.
        unsafe { (*this).flags & READ_ONLY != 0 }
    }

    unsafe fn deleter(this: *const Self) -> Option<Deleter<Self>> {
        // SAFETY: every version keeps its deleter in this place.
        unsafe { (*this).deleter }
    }
}
