//! `--save`: writes a variable to an `.npy` or `.bin` file after the launch.

use std::io::Write;

use anygpu::Kernel;
use anyhow::Result;

use super::bindings::Bindings;
use super::input::Input;
use super::options::DataFile;
use super::packing::{SizedType, single_scalar_type};
use super::place::Place;
use crate::npy::Array;
use crate::output::file::PendingFile;

pub(super) struct Save<'a> {
    place: Place<'a>,
    file: &'a DataFile,
    /// The shape of the `.npy` that was given for the same place.
    shape: Option<Vec<u64>>,
}

impl<'a> Save<'a> {
    /// Checks the request, so that a mistake in it is reported before the kernel runs.
    pub(super) fn plan(
        kernel: &'a Kernel,
        name: &str,
        file: &'a DataFile,
        inputs: &[Input<'a>],
    ) -> Result<Self> {
        let place = Place::find(kernel, name)?;
        if let DataFile::Npy(_) = file {
            single_scalar_type(place.ty)?;
        }
        let input = inputs.iter().find(|input| input.place == place);
        Ok(Self { shape: input.and_then(|input| input.contents.shape.clone()), place, file })
    }

    /// The variable's bytes as they are now, to [write](Self::write) later.
    pub(super) fn read(&self, bindings: &Bindings<'_>) -> Result<Vec<u8>> {
        bindings.read(&self.place)
    }

    pub(super) fn write(self, bytes: Vec<u8>) -> Result<PendingFile> {
        match self.file {
            DataFile::Bin(path) => PendingFile::new(path, |file| file.write_all(&bytes)),
            DataFile::Npy(path) => {
                let sized = SizedType::of_bytes(self.place.ty, bytes.len() as u64)?;
                let scalar = single_scalar_type(self.place.ty)?;
                let shape = self.shape.unwrap_or_else(|| sized.shape());
                let array = Array { scalar, shape, data: sized.unpad(bytes, scalar) };
                PendingFile::new(path, |file| array.write(file))
            }
        }
    }
}
