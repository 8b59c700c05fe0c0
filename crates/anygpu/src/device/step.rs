//! [`Step`]: one call that queues work on a backend, as a value.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::code::Code;
use super::queue::Activity;
use super::split::Split;
use crate::Operation;
use crate::hal::{self, Region};

/// A step that borrows what it needs, and so costs no allocation.
pub(crate) type Step<'a> = StepOf<Region<'a>, &'a [u8], Launch<'a>, &'a hal::Graph>;

/// A step that can be kept, for a graph or a backlog. It shares its handles, but nothing in it keeps
/// the allocator from reusing their memory.
pub(crate) type OwnedStep = StepOf<OwnedRegion, Box<[u8]>, OwnedLaunch, hal::Graph>;

/// Each variant stands for the method of [`hal::Device`] that has its name.
#[derive(Clone, Copy)]
pub(crate) enum StepOf<Region, Bytes, Launch, Graph> {
    Fill {
        target: Region,
        pattern: [u8; 4],
    },
    Copy {
        target: Region,
        source: Region,
    },
    CopyFromPeer {
        target: Region,
        source: Region,
    },
    /// Each side is its first row and its pitch.
    CopyRows {
        target: (Region, u64),
        source: (Region, u64),
        count: u64,
    },
    Upload {
        target: Region,
        source: Bytes,
    },
    QueueUpload {
        target: Region,
        source: HostAddress,
    },
    QueueDownload {
        target: HostAddress,
        source: Region,
    },
    Launch(Launch),
    Replay(Graph),
}

/// Host memory that the step's maker keeps alive.
#[derive(Clone, Copy)]
pub(crate) struct HostAddress(pub(crate) *mut u8);

// SAFETY: it is plain memory, which only a backend reaches, in its queue's order.
unsafe impl Send for HostAddress {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostAddress {}

#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) code: &'a Code,
    pub(crate) raw: hal::Launch<'a>,
    /// Set if the launch is indirect and the code is not. The host then reads the grid back.
    pub(crate) read_back: Option<Split>,
}

pub(crate) struct OwnedRegion {
    memory: hal::Memory,
    offset: u64,
    len: u64,
}

enum OwnedArgument {
    Memory(OwnedRegion),
    Data(Box<[u8]>),
}

pub(crate) struct OwnedLaunch {
    pub(crate) code: Code,
    arguments: Box<[OwnedArgument]>,
    indirect: Option<OwnedRegion>,
    /// The launch without the two fields above.
    shape: hal::Launch<'static>,
    read_back: Option<Split>,
}

impl<R, B, L, G> StepOf<R, B, L, G> {
    fn map<'a, R2, B2, L2, G2>(
        &'a self,
        region: impl Fn(&'a R) -> R2,
        bytes: impl FnOnce(&'a B) -> B2,
        launch: impl FnOnce(&'a L) -> L2,
        graph: impl FnOnce(&'a G) -> G2,
    ) -> StepOf<R2, B2, L2, G2> {
        match *self {
            Self::Fill { ref target, pattern } => StepOf::Fill { target: region(target), pattern },
            Self::Copy { ref target, ref source } => {
                StepOf::Copy { target: region(target), source: region(source) }
            }
            Self::CopyFromPeer { ref target, ref source } => {
                StepOf::CopyFromPeer { target: region(target), source: region(source) }
            }
            Self::CopyRows {
                target: (ref to, to_pitch),
                source: (ref from, from_pitch),
                count,
            } => {
                let (target, source) = ((region(to), to_pitch), (region(from), from_pitch));
                StepOf::CopyRows { target, source, count }
            }
            Self::Upload { ref target, ref source } => {
                StepOf::Upload { target: region(target), source: bytes(source) }
            }
            Self::QueueUpload { ref target, source } => {
                StepOf::QueueUpload { target: region(target), source }
            }
            Self::QueueDownload { target, ref source } => {
                StepOf::QueueDownload { target, source: region(source) }
            }
            Self::Launch(ref it) => StepOf::Launch(launch(it)),
            Self::Replay(ref it) => StepOf::Replay(graph(it)),
        }
    }

    #[inline]
    pub(crate) fn operation(&self) -> Operation {
        match self {
            Self::Fill { .. } => Operation::Fill,
            Self::Copy { .. } | Self::CopyFromPeer { .. } | Self::CopyRows { .. } => {
                Operation::Copy
            }
            Self::Upload { .. } | Self::QueueUpload { .. } => Operation::Upload,
            Self::QueueDownload { .. } => Operation::Download,
            Self::Launch(_) => Operation::Launch,
            Self::Replay(_) => Operation::Replay,
        }
    }
}

impl<'a> Step<'a> {
    /// Makes the call.
    ///
    /// # Safety
    ///
    /// As for the method that it stands for.
    #[inline(always)]
    pub(super) unsafe fn run(&self, raw: &dyn hal::Device, queue: &hal::Queue) -> hal::Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            match *self {
                Self::Fill { target, pattern } => raw.fill(queue, target, pattern),
                Self::Copy { target, source } => raw.copy(queue, target, source),
                Self::CopyFromPeer { target, source } => raw.copy_from_peer(queue, target, source),
                Self::CopyRows { target, source, count } => {
                    raw.copy_rows(queue, &hal::Rows::new(target, source, count))
                }
                Self::Upload { target, source } => raw.upload(queue, target, source),
                Self::QueueUpload { target, source } => raw.queue_upload(queue, target, source.0),
                Self::QueueDownload { target, source } => {
                    raw.queue_download(queue, target.0, source)
                }
                Self::Launch(ref launch) => match (launch.read_back, launch.raw.indirect) {
                    (Some(split), Some(counts)) => launch.run_read_back(raw, queue, split, counts),
                    _ => raw.launch(queue, &launch.code.raw, &launch.raw),
                },
                Self::Replay(graph) => raw.replay(queue, graph),
            }
        }
    }

    /// The step as part of a backend's graph, if it can be that.
    pub(crate) fn command(&self) -> Option<hal::Command<'a>> {
        match *self {
            Self::Fill { target, pattern } => Some(hal::Command::Fill { target, pattern }),
            Self::Copy { target, source } => Some(hal::Command::Copy { target, source }),
            Self::CopyRows { target, source, count } => {
                Some(hal::Command::CopyRows(hal::Rows::new(target, source, count)))
            }
            Self::Launch(Launch { code, raw, read_back: None }) => {
                Some(hal::Command::Launch { code: &code.raw, launch: raw })
            }
            _ => None,
        }
    }

    /// Whether it is the first piece of its work, and whether it is the last. Only a split launch
    /// has several.
    pub(super) fn is_first_and_last(&self) -> (bool, bool) {
        let Self::Launch(Launch { raw, .. }) = self else { return (true, true) };
        let is_last = |axis: usize| raw.first_group[axis] + raw.groups[axis] == raw.grid[axis];
        (raw.first_group == [0; 3], (0..3).all(is_last))
    }

    pub(super) fn activity(&self) -> Activity {
        let (kernel, bytes) = match self {
            Self::Fill { target: moved, .. }
            | Self::Copy { target: moved, .. }
            | Self::CopyFromPeer { target: moved, .. }
            | Self::Upload { target: moved, .. }
            | Self::QueueUpload { target: moved, .. }
            | Self::QueueDownload { source: moved, .. } => (None, moved.len),
            Self::CopyRows { target: (row, _), count, .. } => (None, row.len * count),
            Self::Launch(launch) => (Some(Arc::clone(&launch.code.name)), 0),
            Self::Replay(_) => (None, 0),
        };
        Activity { operation: self.operation(), kernel, bytes }
    }

    pub(crate) fn to_owned(self) -> OwnedStep {
        self.map(OwnedRegion::new, |&bytes| bytes.into(), OwnedLaunch::new, |&graph| graph.clone())
    }
}

impl Launch<'_> {
    /// Waits for `counts`, and launches the grid that they give.
    ///
    /// # Safety
    ///
    /// As for [`hal::Device::launch`].
    #[cold]
    unsafe fn run_read_back(
        &self,
        raw: &dyn hal::Device,
        queue: &hal::Queue,
        split: Split,
        counts: Region<'_>,
    ) -> hal::Result<()> {
        // If the download unwinds, the device may still write these, so they are leaked.
        let mut read = ManuallyDrop::new(Box::new([0u32; 3]));
        // SAFETY: the caller vouches for the region, which holds three words.
        let outcome = unsafe { raw.download(queue, bytemuck::bytes_of_mut(&mut **read), counts) };
        let read = *ManuallyDrop::into_inner(read);
        outcome?;
        let Some(grid) = hal::indirect_grid(read, split.workgroup_size) else { return Ok(()) };
        split.for_each_piece(hal::Launch::new(grid, self.raw.arguments), |piece| {
            // SAFETY: the piece is within the device's limits, and the caller vouches for the rest.
            unsafe { raw.launch(queue, &self.code.raw, &piece) }.map_err(|cause| {
                // Running out of memory must mean that nothing was queued, since the step is retried.
                match (cause.kind(), piece.first_group) {
                    (hal::ErrorKind::OutOfMemory, first) if first != [0; 3] => {
                        hal::Error::new(hal::ErrorKind::Other, cause.to_string())
                    }
                    _ => cause,
                }
            })
        })
    }
}

impl OwnedStep {
    /// The arguments of a launch, which [`borrow`](Self::borrow) needs kept somewhere.
    pub(crate) fn arguments(&self) -> smallvec::SmallVec<[hal::Argument<'_>; 8]> {
        let Self::Launch(launch) = self else { return Default::default() };
        let arguments = launch.arguments.iter().map(|argument| match argument {
            OwnedArgument::Memory(region) => hal::Argument::Memory(region.borrow()),
            OwnedArgument::Data(bytes) => hal::Argument::Data(bytes),
        });
        arguments.collect()
    }

    /// The step, given its own [`arguments`](Self::arguments).
    pub(crate) fn borrow<'a>(&'a self, arguments: &'a [hal::Argument<'a>]) -> Step<'a> {
        let launch = |it: &'a OwnedLaunch| {
            let mut raw: hal::Launch<'a> = it.shape;
            (raw.arguments, raw.indirect) =
                (arguments, it.indirect.as_ref().map(OwnedRegion::borrow));
            Launch { code: &it.code, raw, read_back: it.read_back }
        };
        self.map(OwnedRegion::borrow, |bytes| &**bytes, launch, |graph| graph)
    }
}

impl OwnedRegion {
    fn new(&Region { memory, offset, len }: &Region<'_>) -> Self {
        Self { memory: memory.clone(), offset, len }
    }

    fn borrow(&self) -> Region<'_> {
        Region { memory: &self.memory, offset: self.offset, len: self.len }
    }
}

impl OwnedLaunch {
    fn new(&Launch { code, raw, read_back }: &Launch<'_>) -> Self {
        let arguments = raw.arguments.iter().map(|argument| match argument {
            hal::Argument::Memory(region) => OwnedArgument::Memory(OwnedRegion::new(region)),
            &hal::Argument::Data(bytes) => OwnedArgument::Data(bytes.into()),
            // The runtime makes no other kind.
            _ => OwnedArgument::Data(Box::default()),
        });
        let mut shape = hal::Launch::new(raw.grid, &[]);
        (shape.first_group, shape.groups) = (raw.first_group, raw.groups);
        shape.shared_bytes = raw.shared_bytes;
        let indirect = raw.indirect.as_ref().map(OwnedRegion::new);
        Self { code: code.clone(), arguments: arguments.collect(), indirect, shape, read_back }
    }
}
