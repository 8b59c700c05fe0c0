//! [`NativeBuilder`]: kernels in a vendor's own form, such as PTX or HIP C++.

use std::sync::Arc;

use bytemuck::Pod;

use super::definition::{Definition, Native, Versions};
use super::handle::Kernel;
use super::signature::{self, Declaration, Element, Passing};
use crate::layout::HostType;
use crate::{Error, Layout, Result, Untyped, hal};

impl Kernel {
    /// Starts a kernel from the `extern "C"` function `name`, in a vendor's own form.
    ///
    /// ```
    /// # use anygpu::{Device, Grid, Kernel};
    /// let source = r#"extern "C" __global__ void twice(float* data, int n) {
    ///     int i = blockIdx.x * blockDim.x + threadIdx.x;
    ///     if (i < n) data[i] *= 2;
    /// }"#;
    /// let portable = Kernel::wgsl(
    ///     "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
    ///      @compute @workgroup_size(64)
    ///      fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2.0; }",
    /// )?;
    /// let twice = Kernel::native("twice", [64, 1, 1])
    ///     .read_write::<f32>("data")
    ///     .length_of::<i32>("data")
    ///     .cuda(source, &[])
    ///     .hip(source, &[])
    ///     .otherwise(&portable);
    /// // SAFETY: those are its parameters, and it touches only the first `n` elements.
    /// let twice = unsafe { twice.build() }?;
    ///
    /// let device = Device::best()?;
    /// let mut data = device.upload(&[1.0f32, 2.0])?;
    /// device.launch(&twice, Grid::threads(2), (&mut data,))?;
    /// assert_eq!(data.to_vec()?, [2.0, 4.0]);
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    ///
    /// Safe code cannot build one:
    ///
    /// ```compile_fail,E0133
    /// let kernel = anygpu::Kernel::native("nothing", [1, 1, 1]).ptx("").build();
    /// ```
    pub fn native(name: impl Into<String>, workgroup_size: [u32; 3]) -> NativeBuilder {
        let program = hal::NativeProgram::new(name, workgroup_size);
        NativeBuilder { program, declarations: Vec::new(), otherwise: None }
    }
}

/// What a native function takes, or points at: a [`Layout`] type, or `Untyped<T>` for any other
/// plain data, of which only the size and alignment are known.
///
/// The trait is sealed.
pub trait NativeType: Described {}

impl<T: Described> NativeType for T {}

/// The sealed half of [`NativeType`].
pub trait Described {
    fn element() -> Element;
}

impl<T: Layout> Described for T {
    fn element() -> Element {
        Element::of::<T>(Some(HostType::of::<T>()))
    }
}

impl<T: Pod> Described for Untyped<T> {
    fn element() -> Element {
        Element::of::<T>(None)
    }
}

/// Describes a [native kernel](Kernel::native): its parameters in order, and its versions.
///
/// A device runs the first version that suits it, in the order that they were added.
#[derive(Clone, Debug)]
#[must_use]
pub struct NativeBuilder {
    program: hal::NativeProgram,
    declarations: Vec<Declaration>,
    otherwise: Option<Kernel>,
}

impl NativeBuilder {
    /// Declares the next parameter as a `T`, which takes plain data.
    pub fn value<T: NativeType>(self, name: impl Into<String>) -> Self {
        self.declare::<T>(name.into(), Passing::Value)
    }

    /// Declares the next parameter as a `const T*`, which takes a buffer or a view.
    pub fn read<T: NativeType>(self, name: impl Into<String>) -> Self {
        self.declare::<T>(name.into(), Passing::Read)
    }

    /// Declares the next parameter as a `T*`, which takes a mutable buffer or view.
    pub fn read_write<T: NativeType>(self, name: impl Into<String>) -> Self {
        self.declare::<T>(name.into(), Passing::ReadWrite)
    }

    /// Declares the next parameter as the number of elements behind the pointer named `buffer`.
    /// It takes no argument, and a launch fails if the number does not fit an `N`.
    pub fn length_of<N: Layout + TryFrom<u64>>(self, buffer: impl Into<String>) -> Self {
        let encode = |len| Some(bytemuck::bytes_of(&N::try_from(len).ok()?).into());
        self.declare::<N>(buffer.into(), Passing::Length(encode))
    }

    /// Adds a version in PTX.
    pub fn ptx(self, text: impl Into<String>) -> Self {
        self.version(hal::Image::Ptx(text.into()))
    }

    /// Adds a version in NVIDIA's machine code: a cubin or a fatbin.
    pub fn cubin(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.version(hal::Image::Cubin(bytes.into()))
    }

    /// Adds a version in CUDA C++, which needs NVRTC. `options` are NVRTC's, such as `-DTILE=16`.
    pub fn cuda(self, source: impl Into<String>, options: &[&str]) -> Self {
        self.version(hal::Image::Cuda(source.into(), owned(options)))
    }

    /// Adds a version in AMD's machine code: a code object or an offload bundle.
    pub fn code_object(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.version(hal::Image::CodeObject(bytes.into()))
    }

    /// Adds a version in HIP C++. `options` are hipRTC's.
    pub fn hip(self, source: impl Into<String>, options: &[&str]) -> Self {
        self.version(hal::Image::Hip(source.into(), owned(options)))
    }

    /// Runs the WGSL of `kernel` on each device that no native version suits.
    ///
    /// A launch then takes that kernel's arguments on every device, and each native parameter gets
    /// the one of its name. The workgroups must be of one size.
    pub fn otherwise(mut self, kernel: &Kernel) -> Self {
        self.otherwise = Some(kernel.clone());
        self
    }

    /// Checks the declarations. The code is checked by each device that loads it.
    ///
    /// # Safety
    ///
    /// Nothing checks what native code does. For every version, and for every launch that the
    /// program makes of the kernel or its clones, with that launch's grid and arguments:
    ///
    /// 1. The function's parameters have the declared order, sizes and alignments, and each pointer
    ///    needs no more alignment than its declared type has.
    /// 2. It reads no memory but its arguments' and its own, and none of its own that it has not
    ///    written. It writes no argument that is not declared `read_write`.
    /// 3. It stays within each buffer or view, and keeps no pointer to one for a later launch.
    /// 4. It has no other undefined behaviour, such as a barrier that only some threads reach.
    /// 5. A binary is what the vendor's tools made, or the start of that. Compiler options are
    ///    ones that the compiler survives, and do not choose an architecture.
    pub unsafe fn build(self) -> Result<Kernel> {
        let Self { mut program, declarations, otherwise } = self;
        let refuse = |reason| Error::Declaration { kernel: program.entry_point.clone(), reason };
        let wgsl = check_outline(&program, otherwise.as_ref()).map_err(refuse)?;
        let parameters = match wgsl {
            Some(wgsl) => wgsl.internal().declared_parameters().cloned().collect::<Vec<_>>(),
            None => declarations.iter().filter_map(Declaration::parameter).collect(),
        };
        let sources = signature::sources(&declarations, &parameters).map_err(refuse)?;
        program.parameters = declarations.iter().map(Declaration::layout).collect();
        let (name, workgroup_size) = (program.entry_point.clone(), program.workgroup_size);
        let versions = Versions::Native(Native { program, sources }, wgsl.cloned());
        Ok(Kernel::new(Arc::new(Definition { name, workgroup_size, parameters, versions })))
    }

    fn declare<T: NativeType>(mut self, name: String, passing: Passing) -> Self {
        self.declarations.push(Declaration { name, passing, element: T::element() });
        self
    }

    fn version(mut self, image: hal::Image) -> Self {
        self.program.images.push(image);
        self
    }
}

/// Checks everything except the parameters, and returns the fallback's WGSL, if there is one.
fn check_outline<'a>(
    program: &hal::NativeProgram,
    otherwise: Option<&'a Kernel>,
) -> Result<Option<&'a hal::Program>, String> {
    let size = program.workgroup_size;
    if program.entry_point.is_empty() || program.entry_point.contains('\0') {
        return Err("that is not a function's name".to_owned());
    }
    if size.contains(&0) {
        return Err(format!("a workgroup of {size:?} is empty"));
    }
    if program.images.is_empty() {
        return Err("no version of it was added".to_owned());
    }
    match otherwise.map(Kernel::wgsl_program) {
        Some(None) => Err("the kernel to run otherwise has no WGSL".to_owned()),
        Some(Some(wgsl)) if wgsl.workgroup_size() != size => {
            Err(format!("its workgroup is {size:?}, and the WGSL's is {:?}", wgsl.workgroup_size()))
        }
        wgsl => Ok(wgsl.flatten()),
    }
}

fn owned(options: &[&str]) -> Vec<String> {
    options.iter().copied().map(String::from).collect()
}
