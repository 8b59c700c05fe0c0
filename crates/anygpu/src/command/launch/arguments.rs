//! Lists of arguments: tuples, and lists built at run time.

use std::fmt;

use super::argument::{Argument, Bound};
use super::check::{self, parameter_names};
use crate::{ArgumentProblem, Kernel, Result};

/// All the arguments of a launch: a tuple of up to 16 [`Argument`]s, or [`Args`].
///
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of kernel arguments",
    note = "pass a tuple, as in `(&x, &mut y, 2.0f32)` or `(&mut y,)`, or `anygpu::Args`"
)]
pub trait Arguments: BindAll {}

impl<T: BindAll> Arguments for T {}

/// The sealed half of [`Arguments`].
pub trait BindAll {
    /// The arguments in the order of `kernel`'s parameters.
    fn bind<'a>(&'a self, kernel: &Kernel) -> Result<impl AsRef<[Bound<'a>]>>;

    /// Calls `each` with every position below `count`, which is how many arguments there are.
    ///
    /// A tuple spells the calls out, so that each is compiled for its own argument's type.
    fn for_each_position(count: usize, each: impl FnMut(usize) -> Result<()>) -> Result<()> {
        (0..count).try_for_each(each)
    }
}

macro_rules! tuples {
    () => {
        impl BindAll for () {
            fn bind<'a>(&'a self, _: &Kernel) -> Result<impl AsRef<[Bound<'a>]>> {
                Ok([])
            }
        }
    };
    ($first:ident: $first_ty:ident $(, $name:ident: $ty:ident)*) => {
        impl<$first_ty: Argument, $($ty: Argument),*> BindAll for ($first_ty, $($ty,)*) {
            fn bind<'a>(&'a self, _: &Kernel) -> Result<impl AsRef<[Bound<'a>]>> {
                let ($first, $($name,)*) = self;
                Ok([$first.bind(), $($name.bind()),*])
            }

            #[inline(always)]
            fn for_each_position(_: usize, mut each: impl FnMut(usize) -> Result<()>) -> Result<()> {
                let [$first, $($name),*] = std::array::from_fn(|position| position);
                each($first)?;
                $(each($name)?;)*
                Ok(())
            }
        }
        tuples!($($name: $ty),*);
    };
}

tuples!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L, m: M, n: N, o: O, p: P);

/// Arguments gathered at run time, by name or by position.
///
/// ```
/// # use anygpu::{Args, Device, Grid, Kernel};
/// # let kernel = Kernel::wgsl("
/// #     @group(0) @binding(0) var<storage, read_write> data: array<f32>;
/// #     @group(0) @binding(1) var<uniform> factor: f32;
/// #     @compute @workgroup_size(1) fn main() { data[0] *= factor; }")?;
/// # let device = Device::best()?;
/// # let mut data = device.upload(&[2.0f32])?;
/// let arguments = Args::new().named("factor", 3.0f32).named("data", &mut data);
/// device.launch(&kernel, Grid::groups(1), arguments)?;
/// # assert_eq!(data.to_vec()?, [6.0]);
/// # Ok::<(), anygpu::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Args<'a> {
    positional: Vec<Box<dyn Argument + 'a>>,
    named: Vec<(String, Box<dyn Argument + 'a>)>,
}

impl<'a> Args<'a> {
    /// No arguments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the argument for the next parameter, starting from the first.
    pub fn positional(mut self, argument: impl Argument + 'a) -> Self {
        self.positional.push(Box::new(argument));
        self
    }

    /// Adds the argument for the WGSL variable `name`.
    pub fn named(mut self, name: impl Into<String>, argument: impl Argument + 'a) -> Self {
        self.named.push((name.into(), Box::new(argument)));
        self
    }
}

impl BindAll for Args<'_> {
    fn bind<'a>(&'a self, kernel: &Kernel) -> Result<impl AsRef<[Bound<'a>]>> {
        let positional = self.positional.iter().map(|argument| argument.bind());
        let parameters = kernel.parameters();
        if self.named.is_empty() || self.positional.len() > parameters.len() {
            return Ok(positional.chain(self.named.iter().map(|(_, it)| it.bind())).collect());
        }
        let mut slots: Vec<_> = positional.map(Some).collect();
        slots.resize(parameters.len(), None);
        for (name, argument) in &self.named {
            let refuse = |problem| Err(check::argument_error(kernel, name, problem));
            let Some(index) = parameters.iter().position(|it| it.name() == name) else {
                return refuse(ArgumentProblem::Unknown { names: parameter_names(kernel) });
            };
            if slots[index].replace(argument.bind()).is_some() {
                return refuse(ArgumentProblem::Repeated);
            }
        }
        let filled = slots.into_iter().zip(parameters).map(|(slot, parameter)| {
            slot.ok_or_else(|| {
                check::argument_error(kernel, parameter.name(), ArgumentProblem::Missing)
            })
        });
        filled.collect::<Result<Vec<_>>>()
    }
}

/// Launches with the same arguments again and again.
impl BindAll for &mut Args<'_> {
    fn bind<'a>(&'a self, kernel: &Kernel) -> Result<impl AsRef<[Bound<'a>]>> {
        (**self).bind(kernel)
    }
}

impl fmt::Debug for Args<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.named.iter().map(|(name, _)| name).collect();
        (f.debug_struct("Args"))
            .field("positional", &self.positional.len())
            .field("named", &names)
            .finish()
    }
}
