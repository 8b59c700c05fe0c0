//! Runs a kernel on the target, with copies of its arguments.

use anygpu::hal::{Argument, Error, ErrorKind, Launch, Program, Region, Result};
use anygpu::{Args, Buffer, Device, Grid, Kernel, Parameter, ParameterKind, Untyped};

use crate::memory;

pub(crate) fn compile(target: &Device, program: &Program) -> Result<Kernel> {
    let builder = Kernel::builder(program.wgsl()).entry_point(program.entry_point());
    let builder = program.overrides().fold(builder, |it, (name, value)| it.set(name, value));
    let kernel = builder.build().map_err(relayed)?;
    target.prepare(&kernel).map_err(relayed)?;
    Ok(kernel)
}

pub(crate) fn run(target: &Device, kernel: &Kernel, launch: &Launch<'_>) -> Result<()> {
    let copies = kernel.parameters().iter().zip(launch.arguments);
    let copies = copies.map(|(parameter, &argument)| Copied::new(target, parameter, argument));
    let mut copies = copies.collect::<Result<Vec<_>>>()?;

    let arguments = copies.iter_mut().fold(Args::new(), |arguments, copy| match copy {
        Copied::Data(bytes) => arguments.positional(Untyped(bytes.as_slice())),
        Copied::Input(buffer) | Copied::Output(buffer, _) => arguments.positional(Untyped(buffer)),
    });
    let [x, y, z] = launch.grid.map(|groups| groups as usize);
    target.launch(kernel, Grid::groups_3d(x, y, z), arguments).map_err(relayed)?;

    for copy in copies {
        if let Copied::Output(buffer, home) = copy {
            memory::with(home, |bytes| buffer.copy_to_slice(bytes))?.map_err(relayed)?;
        }
    }
    Ok(())
}

/// An argument as the target takes it.
enum Copied<'a> {
    Data(Vec<u8>),
    Input(Buffer<u8>),
    Output(Buffer<u8>, Region<'a>),
}

impl<'a> Copied<'a> {
    fn new(target: &Device, parameter: &Parameter, argument: Argument<'a>) -> Result<Self> {
        let upload = |region| memory::with(region, |bytes| target.upload(bytes))?.map_err(relayed);
        match (argument, parameter.kind()) {
            (Argument::Data(bytes), _) => {
                let mut padded = bytes.to_vec();
                padded.resize(parameter.size() as usize, 0);
                Ok(Self::Data(padded))
            }
            (Argument::Memory(region), ParameterKind::ReadWrite) => {
                Ok(Self::Output(upload(region)?, region))
            }
            (Argument::Memory(region), ParameterKind::Immediate) => {
                memory::with(region, |bytes| Self::Data(bytes.to_vec()))
            }
            (Argument::Memory(region), _) => upload(region).map(Self::Input),
            _ => Err(Error::lacks("this kind of argument")),
        }
    }
}

/// The target's error as this backend's own.
pub(crate) fn relayed(error: anygpu::Error) -> Error {
    let kind = match error {
        anygpu::Error::OutOfMemory { .. } => ErrorKind::OutOfMemory,
        anygpu::Error::Lost { .. } => ErrorKind::Lost,
        _ => ErrorKind::Other,
    };
    Error::new(kind, error.to_string())
}
