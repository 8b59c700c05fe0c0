//! Queues: the order of work on a device, and what is known of its progress.

mod backlog;
mod clock;
mod dependencies;
mod ordering;
mod pool;
mod tickets;
mod timeline;
mod timer;
mod timing;
mod waker;

pub(crate) use clock::Timestamp;
pub(crate) use ordering::Need;
pub(crate) use pool::{FinalFence, InUse, QueuePool};
pub(crate) use tickets::{Position, Queue};
pub(crate) use timeline::Ticket;
pub(crate) use timer::{Activity, Listener};
