//! Support for the functions that the [`wgsl`](macro@crate::wgsl) attribute generates.

use std::any::TypeId;
use std::sync::OnceLock;

use bytemuck::Pod;

use crate::command::{Bind, BindAll, Bound};
use crate::{
    Argument, Buffer, InPlace, Kernel, KernelBuilder, Layout, Result, Untyped, View, ViewMut,
};

/// Passes a buffer or a view of 8-bit or 16-bit elements to a [typed kernel](macro@crate::wgsl) that
/// declares `u32`s or `i32`s. The launch compares the types, as [`Layout`] describes.
///
/// Otherwise a typed kernel takes one type of element, so that Rust can infer that of a new buffer.
/// [`Device::launch`](crate::Device::launch) needs no such wrapper.
#[derive(Clone, Copy, Debug)]
pub struct Packed<A>(pub A);

impl<A: Bind> Bind for Packed<A> {
    fn bind(&self) -> Bound<'_> {
        self.0.bind()
    }
}

/// Any number of arguments, which a tuple cannot have.
pub struct List<'a, const N: usize>(pub [&'a dyn Argument; N]);

impl<const N: usize> BindAll for List<'_, N> {
    fn bind<'a>(&'a self, _: &Kernel) -> Result<impl AsRef<[Bound<'a>]>> {
        Ok(self.0.map(|argument| argument.bind()))
    }
}

/// The kernel in `kept`, which is built on first use. A failure is not cached: the source was
/// checked at build time, so the cause is the host's, and may pass.
pub fn build_once(
    kept: &OnceLock<Kernel>,
    builder: fn() -> KernelBuilder<'static>,
) -> Result<&Kernel> {
    match kept.get() {
        Some(kernel) => Ok(kernel),
        None => builder().build().map(|kernel| kept.get_or_init(|| kernel)),
    }
}

/// A place for a generic kernel at each list of types. The list only grows, so it needs no lock.
#[derive(Default)]
pub struct KernelsByType(OnceLock<Box<Instance>>);

struct Instance {
    types: TypeId,
    kernel: OnceLock<Kernel>,
    others: KernelsByType,
}

impl KernelsByType {
    /// None yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The place for the tuple `Types`.
    pub fn of<Types: 'static>(&self) -> &OnceLock<Kernel> {
        let (types, mut rest) = (TypeId::of::<Types>(), self);
        loop {
            let new = || Box::new(Instance { types, kernel: OnceLock::new(), others: Self::new() });
            match rest.0.get_or_init(new) {
                found if found.types == types => return &found.kernel,
                other => rest = &other.others,
            }
        }
    }
}

/// Fits a `var<storage, read>` of `T`s.
pub trait Read<T>: Argument {}
/// Fits a `var<storage, read_write>` of `T`s.
pub trait ReadWrite<T>: Argument {}
/// Fits a `var<uniform>` that is a `T`.
pub trait Uniform<T>: Argument {}
/// Fits a `var<immediate>` that is a `T`.
pub trait Immediate<T>: Argument {}

/// Stands for the element of a variable that no one type can fill.
pub enum Mixed {}

/// An element that smaller ones can be packed into.
pub trait Words {}

impl Words for u32 {}
impl Words for i32 {}
impl<T: Words, const N: usize> Words for [T; N] {}

macro_rules! fit {
    ($kind:ident: $($holder:ty),*) => {$(
        impl<T: Layout> $kind<T> for $holder {}
        impl<T: Pod, Wanted> $kind<Wanted> for Untyped<$holder> {}
        impl<T: Layout, Wanted: Words> $kind<Wanted> for Packed<$holder> {}
    )*};
}

fit!(ReadWrite: &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);
fit!(Read: &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);
fit!(Read: &Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);
fit!(Uniform: &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);
fit!(ReadWrite: InPlace<'_, T>);
fit!(Read: InPlace<'_, T>);
fit!(Uniform: &Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);

impl<T: Layout> Uniform<T> for T {}
impl<T: Layout> Immediate<T> for T {}
impl<Wanted> Uniform<Wanted> for Untyped<&[u8]> {}
impl<Wanted> Immediate<Wanted> for Untyped<&[u8]> {}
