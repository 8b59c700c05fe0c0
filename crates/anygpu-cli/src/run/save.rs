//! `--save`

use std::io::Write;

use anygpu::Kernel;
use anyhow::Result;

use super::bindings::Bindings;
use super::input::Input;
use super::options::DataFile;
use super::packing::{Instance, sole_scalar};
use super::place::Place;
use crate::npy::Array;
use crate::output::file::Draft;

pub(super) struct Save<'a> {
    place: Place<'a>,
    file: &'a DataFile,
    /// The shape of the `.npy` that was given for the same place.
    shape: Option<Vec<u64>>,
}

impl<'a> Save<'a> {
    /// Finds what is wrong with the request before the kernel runs.
    pub(super) fn plan(
        kernel: &'a Kernel,
        name: &str,
        file: &'a DataFile,
        inputs: &[Input<'a>],
    ) -> Result<Self> {
        let place = Place::find(kernel, name)?;
        if let DataFile::Npy(_) = file {
            sole_scalar(place.ty)?;
        }
        let input = inputs.iter().find(|input| input.place == place);
        Ok(Self { shape: input.and_then(|input| input.contents.shape.clone()), place, file })
    }

    pub(super) fn draft(self, bindings: &Bindings<'_>) -> Result<Draft> {
        let bytes = bindings.read(&self.place)?;
        match self.file {
            DataFile::Bin(path) => Draft::new(path, |file| file.write_all(&bytes)),
            DataFile::Npy(path) => {
                let instance = Instance::of_bytes(self.place.ty, bytes.len() as u64)?;
                let scalar = sole_scalar(self.place.ty)?;
                let shape = self.shape.unwrap_or_else(|| instance.shape());
                let array = Array { scalar, shape, data: instance.unpad(bytes, scalar) };
                Draft::new(path, |file| array.write(file))
            }
        }
    }
}
