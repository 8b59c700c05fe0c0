//! What can be passed to a kernel.

use bytemuck::Pod;

use crate::layout::HostType;
use crate::memory::Extent;
use crate::{Buffer, InPlace, Layout, Untyped, View, ViewMut};

/// One argument of a launch.
///
/// | The parameter | Takes |
/// |---|---|
/// | `var<storage, read>` | `&Buffer`, a [`View`], or anything in the next row |
/// | `var<storage, read_write>` | `&mut Buffer`, a [`ViewMut`], `&mut` of one, or an [`InPlace`] |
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

/// The sealed half of [`Argument`].
pub trait Bind {
    fn bind(&self) -> Bound<'_>;
}

/// An argument without its Rust type.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub(super) payload: Payload<'a>,
    pub(super) borrow: Borrow,
    /// `None` for untyped bytes.
    pub(super) host_type: Option<&'static HostType>,
}

/// What the caller has of an argument. Plain data counts as shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Borrow {
    Shared,
    Exclusive,
    /// Exclusive to the launch, but other arguments may be the very same bytes.
    InPlace,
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
}

impl<T: Layout> Bind for T {
    fn bind(&self) -> Bound<'_> {
        let payload = Payload::Data(bytemuck::bytes_of(self));
        Bound { payload, borrow: Borrow::Shared, host_type: Some(HostType::of::<T>()) }
    }
}

impl Bind for Untyped<&[u8]> {
    fn bind(&self) -> Bound<'_> {
        Bound { payload: Payload::Data(self.0), borrow: Borrow::Shared, host_type: None }
    }
}

macro_rules! memory_arguments {
    ($($holder:ty, $borrow:ident, |$it:ident| $view:expr;)*) => {$(
        impl<T: Layout> Bind for $holder {
            fn bind(&self) -> Bound<'_> {
                let $it = self;
                let payload = Payload::Memory($view.extent());
                Bound { payload, borrow: Borrow::$borrow, host_type: Some(HostType::of::<T>()) }
            }
        }

        impl<T: Pod> Bind for Untyped<$holder> {
            fn bind(&self) -> Bound<'_> {
                let $it = &self.0;
                let payload = Payload::Memory($view.extent());
                Bound { payload, borrow: Borrow::$borrow, host_type: None }
            }
        }
    )*};
}

memory_arguments! {
    &Buffer<T>, Shared, |it| it.view();
    View<'_, T>, Shared, |it| it;
    &View<'_, T>, Shared, |it| it;
    &ViewMut<'_, T>, Shared, |it| it.view();
    &mut Buffer<T>, Exclusive, |it| it.view();
    ViewMut<'_, T>, Exclusive, |it| it.view();
    &mut ViewMut<'_, T>, Exclusive, |it| it.view();
    InPlace<'_, T>, InPlace, |it| it.0;
}
