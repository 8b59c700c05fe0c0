//! The lowest layer: an open device with its driver, queues, allocator and compiled code. It knows
//! nothing of buffers or streams.

mod allocator;
mod code;
mod compile;
mod debug;
mod driver;
mod fit;
mod guard;
mod handle;
mod host;
mod open;
mod queue;
mod reclaim;
mod split;
mod staging;
mod state;
mod step;
mod submitter;

pub(crate) use allocator::{Access, Block};
pub(crate) use code::{Code, Loaded};
pub(crate) use debug::{Doubts, Readout, Waited};
pub(crate) use driver::{Driver, Resource};
pub(crate) use fit::{binding_fits, max_binding, within};
pub use guard::Guard;
pub use handle::Device;
pub(crate) use host::HostBlock;
pub(crate) use open::OpenDevices;
pub(crate) use queue::{
    Activity, FinalFence, InUse, Listener, Need, Position, Queue, Ticket, Timestamp,
};
pub(crate) use split::{Split, max_grid_groups};
pub(crate) use staging::Slot;
pub(crate) use step::{HostAddress, Launch, OwnedStep, Step, StepOf};
pub(crate) use submitter::Submitter;
