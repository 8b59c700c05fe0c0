//! One vendor's devices, and the objects that live on them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::code::{INVALID_DEVICE, INVALID_VALUE, OUT_OF_MEMORY};
use crate::code::{PEER_ACCESS_ALREADY_ENABLED, PEER_ACCESS_NOT_ENABLED};
use crate::event::Event;
use crate::graph::{Executable, Graph};
use crate::handle::Table;
use crate::kernel::{Function, Module};
use crate::memory::Memory;
use crate::queue::Queue;
use crate::stall::Stall;
use crate::{Card, Code, Config, Handle, Location, Outcome, Peers, journal};

const MAX_PINNED_BYTES: usize = 4 << 30;

/// One vendor's visible devices. A device is named by its ordinal.
pub struct Machine {
    /// The visible cards, by ordinal.
    pub cards: Vec<Card>,
    /// The fatal error that the process has met.
    pub lost: Option<Code>,
    /// Whether a fault on a device ends the process.
    pub aborts_on_fault: bool,
    pub(crate) stall: Option<Stall>,
    pub(crate) peers: Peers,
    /// Decides what runs when, if the schedule is random.
    pub(crate) shuffle: Option<Rng>,
    /// Ordered pairs of a device and a peer whose memory it may use.
    pub(crate) peer_access: BTreeSet<(usize, usize)>,
    pub(crate) memory: Memory,
    /// The bytes that each device has set aside for local memory.
    local_reserves: BTreeMap<usize, usize>,
    /// Every queue that has existed: a destroyed stream's work goes on.
    pub(crate) queues: Vec<Queue>,
    /// The queues with unfinished work.
    pub(crate) busy: BTreeSet<usize>,
    /// The default queues, by device and by the thread that owns one.
    pub(crate) default_queues: BTreeMap<(usize, Option<u64>), usize>,
    pub(crate) streams: Table<usize>,
    pub(crate) events: Table<Event>,
    pub(crate) modules: Table<Module>,
    pub(crate) functions: Table<Function>,
    pub(crate) graphs: Table<Graph>,
    pub(crate) executables: Table<Executable>,
}

impl Machine {
    /// A machine on which nothing has happened, and whose cards are yet to be found.
    pub fn new(config: &Config) -> Self {
        Self {
            cards: Vec::new(),
            lost: None,
            aborts_on_fault: false,
            stall: None,
            peers: config.peers,
            shuffle: config.shuffle.map(Rng::with_seed),
            peer_access: BTreeSet::new(),
            memory: Memory::default(),
            local_reserves: BTreeMap::new(),
            queues: Vec::new(),
            busy: BTreeSet::new(),
            default_queues: BTreeMap::new(),
            streams: Table::new("stream"),
            events: Table::new("event"),
            modules: Table::new("module"),
            functions: Table::new("function"),
            graphs: Table::new("graph"),
            executables: Table::new("executable graph"),
        }
    }

    /// Checks a caller's ordinal.
    pub fn device(&self, ordinal: i32) -> Outcome<usize> {
        usize::try_from(ordinal).ok().filter(|at| *at < self.cards.len()).ok_or(INVALID_DEVICE)
    }

    /// The card behind a caller's ordinal.
    pub fn card(&self, ordinal: i32) -> Outcome<&Card> {
        Ok(&self.cards[self.device(ordinal)?])
    }

    /// Fails if the process has met a fatal error.
    pub fn check_not_lost(&self) -> Outcome {
        self.lost.map_or(Ok(()), Err)
    }

    /// How many more bytes can be allocated.
    pub fn available(&self, location: Location) -> usize {
        let capacity = match location {
            Location::Device(device) => {
                self.cards[device].memory - self.local_reserves.get(&device).unwrap_or(&0)
            }
            Location::Pinned(_) => MAX_PINNED_BYTES,
        };
        capacity.saturating_sub(self.memory.used(location))
    }

    /// Allocates memory that is full of junk, and returns its address.
    pub fn allocate(&mut self, len: usize, location: Location) -> Outcome<usize> {
        if len > self.available(location) {
            return Err(OUT_OF_MEMORY);
        }
        self.memory.allocate(len, location)
    }

    /// Makes pinned memory non-coherent: the host sees what a copy writes there only after a
    /// [`flush`](Self::flush).
    pub fn make_noncoherent(&mut self, address: usize) {
        self.memory.make_noncoherent(address);
    }

    /// Releases to the host what copies have written to non-coherent memory.
    pub fn flush(&mut self) {
        self.memory.flush();
    }

    /// Sets aside `bytes` of a device for the local memory of kernels, unless that many are set
    /// aside already.
    pub fn reserve_local(&mut self, device: usize, bytes: usize) -> Outcome {
        let more = bytes.saturating_sub(self.local_reserves.get(&device).copied().unwrap_or(0));
        if more > self.available(Location::Device(device)) {
            return Err(OUT_OF_MEMORY);
        }
        *self.local_reserves.entry(device).or_default() += more;
        Ok(())
    }

    /// The device that owns the allocation of the stated kind that starts at `address`.
    pub fn owner(&self, address: usize, kind: fn(usize) -> Location) -> Outcome<usize> {
        match self.memory.find(address) {
            Some((range, found)) if range.start == address && found == kind(found.device()) => {
                Ok(found.device())
            }
            _ => {
                let message = format_args!("{address:#x} is not a live allocation of this kind");
                Err(journal::violation(INVALID_VALUE, message))
            }
        }
    }

    /// A pointer attribute, which both vendors number alike: the sort of memory, or its device.
    pub fn pointer_attribute(&self, address: usize, number: u32) -> Outcome<u32> {
        // Asking is how a caller learns that an address is unknown, so that is no violation.
        let (_, location) = self.memory.find(address).ok_or(INVALID_VALUE)?;
        match (number, location) {
            (2, Location::Pinned(_)) => Ok(1),
            (2, Location::Device(_)) => Ok(2),
            (9, _) => Ok(location.device() as u32),
            _ => Err(journal::violation(INVALID_VALUE, format!("{number} is not simulated"))),
        }
    }

    /// Frees an allocation without waiting. Queued work that still uses it will fault.
    pub fn free(&mut self, address: usize, kind: fn(usize) -> Location) -> Outcome {
        self.owner(address, kind).map(|_| self.memory.free(address))
    }

    /// Whether `device` could be given access to the memory of `peer`.
    pub fn can_access(&self, device: usize, peer: usize) -> bool {
        device != peer && self.peers != Peers::Unsupported
    }

    /// Lets `device` use the memory of `peer`, but not the reverse.
    pub fn enable_peer(&mut self, device: usize, peer: usize) -> Outcome {
        self.peer_access.insert((device, peer)).then_some(()).ok_or(PEER_ACCESS_ALREADY_ENABLED)
    }

    /// Undoes [`Machine::enable_peer`].
    pub fn disable_peer(&mut self, device: usize, peer: usize) -> Outcome {
        self.peer_access.remove(&(device, peer)).then_some(()).ok_or(PEER_ACCESS_NOT_ENABLED)
    }

    /// Destroys everything on a device, and describes what was still alive.
    fn reset(&mut self, device: usize) -> Vec<String> {
        // Work that nobody waited for may use memory that has gone. The journal gets that fault.
        _ = self.wait_for_device(device);
        self.peer_access.retain(|pair| pair.0 != device && pair.1 != device);
        self.local_reserves.remove(&device);
        self.functions.evict(|function| function.device == device);
        let mut alive = self.memory.evict(device);
        alive.extend(self.streams.evict(|queue| self.queues[*queue].device == device));
        alive.extend(self.events.evict(|event| event.device == device));
        alive.extend(self.modules.evict(|module| module.device == device));
        alive.extend(self.graphs.evict(|graph| graph.device == device));
        alive.extend(self.executables.evict(|executable| executable.device == device));
        alive
    }

    /// Resets a device, and records as leaks what was still alive. After a fatal error nothing can
    /// be released, so nothing counts.
    pub fn report_leaks(&mut self, vendor: &str, device: usize) {
        let alive = self.reset(device);
        for object in alive.iter().filter(|_| self.lost.is_none()) {
            journal::write("leak", format_args!("{vendor}:{device}: {object}"));
        }
    }

    /// The device that a stream belongs to.
    pub fn stream_device(&mut self, stream: Handle, current: usize) -> Outcome<usize> {
        self.queue(stream, current).map(|queue| self.queues[queue].device)
    }
}
