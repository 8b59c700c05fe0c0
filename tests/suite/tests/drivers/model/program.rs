//! One program: rounds in which buffers come and go, and are then dealt out to threads.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::{fmt, mem, thread};

use anygpu::{Buffer, Device, Event, Kernel, Stream};
use fastrand::Rng;

use super::worker::{Exclusive, Shared, Worker};

const ROUNDS: usize = 12;
const MAX_BUFFERS: usize = 8;
const REMEMBERED_OPERATIONS: usize = 60;
/// Few, so that blocks are often reused. The last is too large for a backend's small uploads.
const LENGTHS: [usize; 8] = [0, 7, 61, 200, 200, 256, 1000, 70_001];

/// What a program's threads share.
pub(super) struct World<'a> {
    pub(super) devices: Vec<Device>,
    pub(super) kernel: &'a Kernel,
    pub(super) latest_event: Mutex<Option<Event>>,
    streams: Mutex<Vec<Stream>>,
    /// How many operations there have been, and the last few.
    history: Mutex<(u64, VecDeque<String>)>,
}

impl<'a> World<'a> {
    /// Most programs keep to one backend, since a copy between two holds work back, which hides races.
    pub(super) fn new(seed: u64, all: &[Device], kernel: &'a Kernel) -> Self {
        let mut random = Rng::with_seed(!seed);
        let (first, breadth) = (random.choice(all).unwrap(), random.u32(..5));
        let takes = |other: &&Device| match breadth {
            0 | 1 => *other == first,
            2 | 3 => other.id().kind() == first.id().kind(),
            _ => true,
        };
        let devices: Vec<_> = all.iter().filter(takes).cloned().collect();
        let streams = devices.iter().flat_map(|device| {
            [
                device.default_stream(),
                device.create_stream().unwrap(),
                device.create_stream().unwrap(),
            ]
        });
        let streams = Mutex::new(streams.collect());
        Self { devices, kernel, latest_event: Mutex::default(), streams, history: Mutex::default() }
    }

    /// One of `device`'s streams, with its number.
    pub(super) fn stream(&self, random: &mut Rng, device: &Device) -> (usize, Stream) {
        let streams = self.streams.lock().unwrap();
        let own: Vec<_> = (0..streams.len()).filter(|at| streams[*at].device() == device).collect();
        random.choice(own).map(|at| (at, streams[at].clone())).unwrap()
    }

    pub(super) fn note(&self, operation: fmt::Arguments<'_>) {
        let line = format!("{:?}: {operation}", thread::current().id());
        let (count, lines) = &mut *self.history.lock().unwrap();
        *count += 1;
        lines.push_back(line);
        lines.drain(..lines.len().saturating_sub(REMEMBERED_OPERATIONS));
    }

    pub(super) fn operations(&self) -> u64 {
        self.history.lock().unwrap().0
    }

    pub(super) fn last_operations(&self) -> String {
        self.history.lock().unwrap().1.make_contiguous().join("\n")
    }
}

/// A buffer, and what it should hold.
struct Mirrored {
    name: u64,
    buffer: Buffer<u8>,
    model: Vec<u8>,
}

pub(super) struct Program<'a> {
    world: &'a World<'a>,
    random: Rng,
    buffers: Vec<Mirrored>,
    made: u64,
}

impl<'a> Program<'a> {
    pub(super) fn new(seed: u64, world: &'a World<'a>) -> Self {
        Self { world, random: Rng::with_seed(seed), buffers: Vec::new(), made: 0 }
    }

    pub(super) fn run(mut self) {
        for _ in 0..ROUNDS {
            while self.buffers.len() < MAX_BUFFERS {
                self.allocate();
            }
            self.deal();
            (0..3).for_each(|_| self.tidy());
        }
        mem::take(&mut self.buffers).into_iter().for_each(|it| self.check(it));
        for device in &self.world.devices {
            device.synchronize().unwrap();
            assert_eq!(device.memory_stats().in_use, 0);
        }
    }

    fn allocate(&mut self) {
        let random = &mut self.random;
        let device = random.choice(&self.world.devices).unwrap();
        let (number, stream) = self.world.stream(random, device);
        let (name, mut model) = (self.made, vec![0; random.choice(LENGTHS).unwrap()]);
        self.world.note(format_args!("#{name} gets {} bytes on {stream:?} {number}", model.len()));
        let buffer = if random.bool() {
            random.fill(&mut model);
            if random.bool() {
                stream.upload(&model)
            } else {
                Buffer::from_vec(device, model.clone())
            }
        } else {
            stream.zeros(model.len())
        };
        self.buffers.push(Mirrored { name, buffer: buffer.unwrap(), model });
        self.made += 1;
    }

    /// Each buffer is read by every thread, or cut into two views that one thread each may write.
    fn deal(&mut self) {
        let (random, world) = (&mut self.random, self.world);
        let threads = random.choice([1, 1, 2, 3]).unwrap();
        let mut hands: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        let mut shared = Vec::new();
        for &mut Mirrored { name, ref mut buffer, ref mut model } in &mut self.buffers {
            if random.u32(..4) == 0 {
                shared.push(Shared { name, start: 0, view: buffer.view(), model });
                continue;
            }
            let mid = if random.bool() { random.usize(..=model.len()) } else { 0 };
            let (views, models) = (buffer.split_at_mut(mid).unwrap(), model.split_at_mut(mid));
            for (start, view, model) in [(0, views.0, models.0), (mid, views.1, models.1)] {
                if start > 0 || !model.is_empty() || random.u32(..8) == 0 {
                    hands[random.usize(..threads)].push(Exclusive { name, start, view, model });
                }
            }
        }
        thread::scope(|scope| {
            for hand in hands {
                let (random, shared) = (random.fork(), &shared);
                scope.spawn(move || Worker::new(world, random).run(hand, shared));
            }
        });
    }

    fn tidy(&mut self) {
        let device = self.random.choice(&self.world.devices).unwrap();
        match self.random.u32(..24) {
            0 => {
                self.world.note(format_args!("trim {}", device.id()));
                device.trim().unwrap();
            }
            1 | 2 => {
                let (number, _) = self.world.stream(&mut self.random, device);
                self.world.note(format_args!("replace stream {number}"));
                self.world.streams.lock().unwrap()[number] = device.create_stream().unwrap();
            }
            3 | 4 => {
                let (len, value) = (self.random.choice(LENGTHS).unwrap(), self.random.u8(..));
                let Mirrored { name, buffer, model } = &mut self.buffers[0];
                self.world.note(format_args!("resize #{name} to {len}"));
                buffer.resize(len, value).unwrap();
                model.resize(len, value);
            }
            5 => {
                let Mirrored { name, buffer, model } = &mut self.buffers[0];
                let at = self.random.usize(..=model.len());
                self.world.note(format_args!("split #{} off #{name} at {at}", self.made));
                let (buffer, model) = (buffer.split_off(at).unwrap(), model.split_off(at));
                self.buffers.push(Mirrored { name: self.made, buffer, model });
                self.made += 1;
            }
            choice => {
                let dropped = self.buffers.swap_remove(self.random.usize(..self.buffers.len()));
                self.world.note(format_args!("drop #{}", dropped.name));
                if choice < 11 {
                    self.check(dropped);
                }
            }
        }
    }

    fn check(&self, Mirrored { name, buffer, model }: Mirrored) {
        self.world.note(format_args!("read #{name}"));
        assert!(buffer.into_vec().unwrap() == model, "#{name} differs from its model");
    }
}
