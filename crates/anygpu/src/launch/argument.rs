//! What can be passed to a kernel.

use bytemuck::Pod;

use crate::layout::HostType;
use crate::memory::Extent;
use crate::{Buffer, Layout, View, ViewMut, hal};

/// One argument of a launch.
///
/// | The parameter | Takes |
/// |---|---|
/// | `var<storage, read>` | `&Buffer`, a [`View`], or anything in the next row |
/// | `var<storage, read_write>` | `&mut Buffer`, a [`ViewMut`], or `&mut` of one |
/// | `var<uniform>` | a [`Layout`] value, or anything above |
/// | `var<immediate>` | a [`Layout`] value |
///
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "pass `&buffer`, `&mut buffer`, a view, or a value whose type implements `anygpu::Layout`"
)]
pub trait Argument: Bind {}

impl<T: Bind> Argument for T {}

/// Passes a buffer, a view or a `&[u8]` as raw bytes, without comparing types.
///
/// Its size and access are still checked, and any offset works.
#[derive(Clone, Copy, Debug)]
pub struct Untyped<A>(pub A);

/// The sealed half of [`Argument`].
pub trait Bind {
    fn bind(&self) -> Bound<'_>;
}

/// An argument without its Rust type.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub(super) payload: Payload<'a>,
    pub(super) mutable: bool,
    /// `None` for untyped bytes.
    pub(super) host_type: Option<&'static HostType>,
}

#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Memory(Extent<'a>),
    Data(&'a [u8]),
}

impl<'a> Payload<'a> {
    pub(super) fn extent(self) -> Option<Extent<'a>> {
        match self {
            Self::Memory(extent) => Some(extent),
            Self::Data(_) => None,
        }
    }

    #[inline]
    pub(super) fn argument(self) -> hal::Argument<'a> {
        match self {
            Self::Memory(extent) => hal::Argument::Memory(extent.region()),
            Self::Data(bytes) => hal::Argument::Data(bytes),
        }
    }
}

impl<T: Layout> Bind for T {
    fn bind(&self) -> Bound<'_> {
        let payload = Payload::Data(bytemuck::bytes_of(self));
        Bound { payload, mutable: false, host_type: Some(HostType::of::<T>()) }
    }
}

impl Bind for Untyped<&[u8]> {
    fn bind(&self) -> Bound<'_> {
        Bound { payload: Payload::Data(self.0), mutable: false, host_type: None }
    }
}

macro_rules! memory_arguments {
    ($($holder:ty, mutable: $mutable:literal, |$it:ident| $view:expr;)*) => {$(
        impl<T: Layout> Bind for $holder {
            fn bind(&self) -> Bound<'_> {
                let $it = self;
                let payload = Payload::Memory($view.extent());
                Bound { payload, mutable: $mutable, host_type: Some(HostType::of::<T>()) }
            }
        }

        impl<T: Pod> Bind for Untyped<$holder> {
            fn bind(&self) -> Bound<'_> {
                let $it = &self.0;
                let payload = Payload::Memory($view.extent());
                Bound { payload, mutable: $mutable, host_type: None }
            }
        }
    )*};
}

memory_arguments! {
    &Buffer<T>, mutable: false, |it| it.view();
    View<'_, T>, mutable: false, |it| it;
    &View<'_, T>, mutable: false, |it| it;
    &ViewMut<'_, T>, mutable: false, |it| it.view();
    &mut Buffer<T>, mutable: true, |it| it.view();
    ViewMut<'_, T>, mutable: true, |it| it.view();
    &mut ViewMut<'_, T>, mutable: true, |it| it.view();
}
