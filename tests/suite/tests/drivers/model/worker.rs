//! One thread's random operations, each done to a view and then to its model.

use std::ops::Range;
use std::{fmt, mem};

use anygpu::{Buffer, Device, DeviceKind, Guard, HostMemory, Result};
use anygpu::{Stream, Strided, View, ViewMut};
use fastrand::Rng;

use super::mix::Mix;
use super::program::World;

const STEPS: usize = 24;

/// A view, and what it should hold.
#[derive(Clone, Copy)]
pub(super) struct Part<V, M> {
    pub(super) name: u64,
    pub(super) start: usize,
    pub(super) view: V,
    pub(super) model: M,
}

pub(super) type Shared<'a> = Part<View<'a, u8>, &'a [u8]>;
pub(super) type Exclusive<'a> = Part<ViewMut<'a, u8>, &'a mut [u8]>;

impl Shared<'_> {
    fn cut(self, range: Range<usize>) -> Self {
        let (start, view) = (self.start + range.start, self.view.slice(range.clone()).unwrap());
        Self { start, view, model: &self.model[range], ..self }
    }
}

impl Exclusive<'_> {
    fn cut(&mut self, range: Range<usize>) -> Exclusive<'_> {
        let (start, view) = (self.start + range.start, self.view.slice_mut(range.clone()).unwrap());
        Part { name: self.name, start, view, model: &mut self.model[range] }
    }

    fn shared(&self) -> Shared<'_> {
        Part { name: self.name, start: self.start, view: self.view.view(), model: self.model }
    }
}

impl<V, M: AsRef<[u8]>> fmt::Display for Part<V, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}[{}..{}]", self.name, self.start, self.start + self.model.as_ref().len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Fill,
    Write,
    Upload,
    Read,
    Download,
    Copy,
    CopyRows,
    CopyThroughTemporary,
    Launch,
    LaunchIndirect,
    Replay,
    CopyWithin,
    Map,
    MapMut,
    Signal,
    Guard,
}

/// Steps that wait are rare, so that much work is queued at once.
const WEIGHTS: [(Step, usize); 16] = [
    (Step::Fill, 4),
    (Step::Write, 1),
    (Step::Upload, 3),
    (Step::Read, 1),
    (Step::Download, 4),
    (Step::Copy, 6),
    (Step::CopyRows, 3),
    (Step::CopyThroughTemporary, 4),
    (Step::Launch, 6),
    (Step::LaunchIndirect, 3),
    (Step::Replay, 4),
    (Step::CopyWithin, 1),
    (Step::Map, 1),
    (Step::MapMut, 1),
    (Step::Signal, 2),
    (Step::Guard, 1),
];

pub(super) struct Worker<'a> {
    world: &'a World<'a>,
    random: Rng,
    guards: Vec<(Guard, Device)>,
    /// Each waits for a transfer, and checks what it brings.
    arrivals: Vec<Box<dyn FnOnce()>>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(world: &'a World<'a>, random: Rng) -> Self {
        Self { world, random, guards: Vec::new(), arrivals: Vec::new() }
    }

    pub(super) fn run(mut self, mut hand: Vec<Exclusive<'_>>, shared: &[Shared<'_>]) {
        let steps: Vec<_> = WEIGHTS.iter().flat_map(|&(step, weight)| vec![step; weight]).collect();
        for _ in 0..STEPS {
            self.random.shuffle(&mut hand);
            let Some((target, rest)) = hand.split_first_mut() else { break };
            let sources: Vec<_> =
                rest.iter().map(Exclusive::shared).chain(shared.iter().copied()).collect();
            let Some(source) = self.random.choice(sources) else { break };
            let len = target.model.len().min(source.model.len());
            let len = if self.random.bool() { len } else { self.random.usize(..=len) };
            let source = source.cut(self.range(len, source.model.len()));
            let target = target.cut(self.range(len, target.model.len()));
            let step = *self.random.choice(&steps).unwrap();
            self.take(step, target, source).unwrap();
            assert_eq!(Device::current().as_ref(), self.guards.last().map(|(_, device)| device));
        }
        self.random.shuffle(&mut self.arrivals);
        self.arrivals.into_iter().for_each(|arrive| arrive());
    }

    fn range(&mut self, len: usize, within: usize) -> Range<usize> {
        let start = self.random.usize(..=within - len);
        let start = if self.random.bool() { start & !3 } else { start };
        start..start + len
    }

    /// The target and the source have the same length.
    fn take(&mut self, step: Step, target: Exclusive<'_>, source: Shared<'_>) -> Result<()> {
        let only_reads = matches!(step, Step::Read | Step::Download);
        let device = if only_reads { source.view.device() } else { target.view.device() };
        let (number, stream) = self.world.stream(&mut self.random, device);
        self.world.note(format_args!("{step:?} {target} from {source} on {stream:?} {number}"));
        let (len, is_pinned) = (source.model.len(), self.random.bool());
        match step {
            Step::Fill => {
                let value = self.random.u8(..);
                target.model.fill(value);
                stream.fill(target.view, value)
            }
            Step::Write => {
                self.random.fill(target.model);
                stream.write(target.view, target.model)
            }
            Step::Read => {
                let mut seen = vec![0; len];
                stream.read(source.view, &mut seen)?;
                assert!(seen == source.model, "{source} differs from its model");
                Ok(())
            }
            Step::Upload if is_pinned => {
                self.upload(&stream, target, self.any_device().pinned(len)?)
            }
            Step::Upload => self.upload(&stream, target, vec![0; len]),
            Step::Download if is_pinned => {
                self.download(&stream, source, self.any_device().pinned(len)?)
            }
            Step::Download => self.download(&stream, source, vec![0; len]),
            Step::Copy => {
                target.model.copy_from_slice(source.model);
                stream.copy(target.view, source.view)
            }
            Step::CopyRows => self.copy_rows(&stream, target, source),
            Step::CopyThroughTemporary => self.copy_through_temporary(&stream, target, source),
            Step::Launch | Step::LaunchIndirect => {
                let moved = on_device(source.view, stream.device())?;
                let source =
                    Part { view: moved.as_ref().map_or(source.view, Buffer::view), ..source };
                let (mix, counts) =
                    Mix::random(&mut self.random, len, step == Step::LaunchIndirect);
                // The counts come from another stream, and are dropped while the launch is queued.
                let (_, other) = self.world.stream(&mut self.random, stream.device());
                let counts = counts.map(|it| other.upload(&it)).transpose()?;
                mix.apply(target.model, source.model);
                mix.launch((&stream, self.world.kernel), counts.as_ref(), target.view, source.view)
            }
            Step::Replay => self.replay(&stream, target, source),
            Step::CopyWithin => {
                let count = self.random.usize(..=len);
                let (from, to) = (self.range(count, len), self.range(count, len));
                target.model.copy_within(from.clone(), to.start);
                { target.view }.copy_within(from, to.start)
            }
            Step::Map => {
                source.view.map().map(|it| assert!(*it == *source.model, "{source} is wrong"))
            }
            Step::MapMut => {
                let mut lent = target.view.into_mapped()?;
                assert!(*lent == *target.model, "a lent slice differs from its model");
                self.random.fill(target.model);
                lent.copy_from_slice(target.model);
                Ok(())
            }
            Step::Signal => self.signal(&stream),
            Step::Guard if self.guards.len() > self.random.usize(..3) => {
                drop(self.guards.remove(self.random.usize(..self.guards.len())));
                Ok(())
            }
            Step::Guard => stream
                .device()
                .enter()
                .map(|guard| self.guards.push((guard, stream.device().clone()))),
        }
    }

    fn any_device(&self) -> &'a Device {
        self.random.clone().choice(&self.world.devices).unwrap()
    }

    fn upload(
        &mut self,
        stream: &Stream,
        target: Exclusive<'_>,
        mut host: impl HostMemory<u8>,
    ) -> Result<()> {
        self.random.fill(target.model);
        host.as_mut().copy_from_slice(target.model);
        let transfer = stream.upload_async(target.view, host)?;
        if self.random.bool() {
            // Once the memory is back, writing it must not reach the device.
            self.arrivals.push(Box::new(|| transfer.wait().unwrap().as_mut().fill(0xEE)));
        }
        Ok(())
    }

    fn download(
        &mut self,
        stream: &Stream,
        source: Shared<'_>,
        host: impl HostMemory<u8>,
    ) -> Result<()> {
        let transfer = stream.download_async(source.view, host)?;
        // The simulators would report what a forgotten transfer holds as a leak.
        let is_real = |it: &Device| [DeviceKind::CPU, DeviceKind::WGPU].contains(&it.id().kind());
        match self.random.u32(..16) {
            0 if self.world.devices.iter().all(is_real) => mem::forget(transfer),
            0..4 => drop(transfer),
            _ => {
                let (name, expected) = (source.to_string(), source.model.to_vec());
                self.arrivals.push(Box::new(move || {
                    assert!(transfer.wait().unwrap().as_mut() == expected, "{name} arrived wrong");
                }));
            }
        }
        Ok(())
    }

    fn copy_rows(
        &mut self,
        stream: &Stream,
        target: Exclusive<'_>,
        source: Shared<'_>,
    ) -> Result<()> {
        let width = self.random.usize(1..=1 + source.model.len() / 8);
        let [to, from] = [(); 2].map(|()| width + self.random.usize(..6));
        let height = source.model.len() / to.max(from);
        for row in 0..height {
            target.model[row * to..][..width].copy_from_slice(&source.model[row * from..][..width]);
        }
        let shape = Strided::rows(width, height).target_row_stride(to).source_row_stride(from);
        stream.copy_strided(target.view, source.view, shape)
    }

    /// The temporary is dropped while in use, and may be in a block that another stream still uses.
    fn copy_through_temporary(
        &mut self,
        stream: &Stream,
        target: Exclusive<'_>,
        source: Shared<'_>,
    ) -> Result<()> {
        let device = self.random.choice(&self.world.devices).unwrap();
        let [maker, writer] = [(); 2].map(|()| self.world.stream(&mut self.random, device).1);
        let mut temporary = maker.zeros(source.model.len())?;
        // The rest must read as zeros, whatever the block held.
        let copied = source.model.len() / self.random.usize(1..=2);
        writer.copy(temporary.slice_mut(..copied)?, source.view.slice(..copied)?)?;
        target.model.fill(0);
        target.model[..copied].copy_from_slice(&source.model[..copied]);
        stream.copy(target.view, &temporary)
    }

    /// Captures a few commands, and replays them on any streams, with other work in between.
    fn replay(
        &mut self,
        stream: &Stream,
        mut target: Exclusive<'_>,
        source: Shared<'_>,
    ) -> Result<()> {
        let (device, len, is_indirect) = (stream.device(), source.model.len(), self.random.bool());
        let moved = on_device(source.view, device)?;
        let input = moved.as_ref().map_or(source.view, Buffer::view);
        let (mix, counts) = Mix::random(&mut self.random, len, is_indirect);
        let (copied, value) = (self.random.usize(..=len / 2), self.random.u8(..));
        let graph = device.capture(|stream| {
            let counts = counts.map(|it| stream.upload(&it)).transpose()?;
            mix.launch(
                (stream, self.world.kernel),
                counts.as_ref(),
                target.view.view_mut(),
                input,
            )?;
            stream.copy(target.view.slice_mut(len - copied..)?, input.slice(..copied)?)?;
            stream.fill(target.view.slice_mut(..len.min(1))?, value)
        })?;
        drop(moved);
        for _ in 0..self.random.usize(..4) {
            let [one, other] = [(); 2].map(|()| self.world.stream(&mut self.random, device).1);
            one.replay(&graph)?;
            mix.apply(target.model, source.model);
            target.model[len - copied..].copy_from_slice(&source.model[..copied]);
            target.model[..len.min(1)].fill(value);
            let (count, value) = (self.random.usize(..=len.min(9)), self.random.u8(..));
            let range = self.range(count, len);
            other.fill(target.view.slice_mut(range.clone())?, value)?;
            target.model[range].fill(value);
        }
        Ok(())
    }

    /// Records an event, and uses the one before it, which any thread may have recorded.
    fn signal(&mut self, stream: &Stream) -> Result<()> {
        let event = if self.random.bool() { stream.record() } else { stream.record_timed() }?;
        let Some(earlier) = self.world.latest_event.lock().unwrap().replace(event) else {
            return Ok(());
        };
        match self.random.u32(..6) {
            0 => earlier.wait().and_then(|()| earlier.is_done()).map(|is_done| assert!(is_done)),
            1 => earlier.is_done().map(drop),
            2 => stream.is_idle().map(drop),
            _ => stream.wait(&earlier),
        }
    }
}

/// A copy of `view` on `device`, unless it is there already.
fn on_device(view: View<'_, u8>, device: &Device) -> Result<Option<Buffer<u8>>> {
    (view.device() != device).then(|| view.to_device(device)).transpose()
}
