//! Temporary copies of the arguments that no backend is asked to take as they are: memory that is
//! misaligned for its parameter, and more plain data than fits a launch.

use super::{Few, Payload};
use crate::memory::Allocation;
use crate::{Device, Parameter, ParameterKind, Result, hal};

/// The copies, by the position of their argument. Most launches have none.
pub(super) struct Staging(Vec<(usize, Allocation)>);

impl Staging {
    pub(super) fn new(
        device: &Device,
        parameters: &[Parameter],
        payloads: &[Payload<'_>],
    ) -> Result<Self> {
        let mut copies = Vec::new();
        let mut data_room = hal::MAX_DATA_BYTES;
        // Backwards, so that the immediate, which cannot be in memory, is the first to get room.
        for (index, (parameter, payload)) in parameters.iter().zip(payloads).enumerate().rev() {
            match *payload {
                Payload::Memory(extent)
                    if !extent.offset().is_multiple_of(parameter.alignment()) =>
                {
                    let copy = Allocation::uninitialised(device, extent.len())?;
                    copy.whole().copy_from(extent)?;
                    copies.push((index, copy));
                }
                Payload::Memory(_) => {}
                Payload::Data(bytes) => {
                    match data_room.checked_sub(parameter.size().next_multiple_of(16)) {
                        Some(left) => data_room = left,
                        None => {
                            let copy = Allocation::uninitialised(device, parameter.size())?;
                            copy.whole().part(0, bytes.len() as u64).upload(bytes)?;
                            copies.push((index, copy));
                        }
                    }
                }
            }
        }
        Ok(Self(copies))
    }

    /// What the backend is given.
    pub(super) fn arguments<'a>(&'a self, payloads: &[Payload<'a>]) -> Few<hal::Argument<'a>> {
        let as_given = payloads.iter().map(|payload| match *payload {
            Payload::Memory(extent) => hal::Argument::Memory(extent.region()),
            Payload::Data(bytes) => hal::Argument::Data(bytes),
        });
        let mut arguments: Few<_> = as_given.collect();
        for (index, copy) in &self.0 {
            arguments[*index] = hal::Argument::Memory(copy.whole().region());
        }
        arguments
    }

    /// Puts what the kernel wrote where the user expects it.
    pub(super) fn copy_back(
        &self,
        parameters: &[Parameter],
        payloads: &[Payload<'_>],
    ) -> Result<()> {
        self.0.iter().try_for_each(|(index, copy)| match payloads[*index] {
            Payload::Memory(extent) if parameters[*index].kind() == ParameterKind::ReadWrite => {
                extent.copy_from(copy.whole())
            }
            _ => Ok(()),
        })
    }
}
