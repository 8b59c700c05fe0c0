//! Streams. Work runs only when something waits for it, and then only what that wait depends on,
//! so a missing dependency always shows. A random schedule adds to that: see `shuffle`.

use std::collections::VecDeque;
use std::process;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::code::{INVALID_VALUE, NOT_READY};
use crate::journal::{self, require};
use crate::kernel::Launch;
use crate::transfer::Transfer;
use crate::{Fault, Handle, Machine, Outcome, View, thread_number};

const LEGACY_STREAM: Handle = Handle(1);
const PER_THREAD_STREAM: Handle = Handle(2);
const NON_BLOCKING: u32 = 1;
/// How many queries of unfinished work fail before one runs it.
const REFUSED_QUERIES: u32 = 2;
/// A real queue is finite too: submitting to a full one waits.
const MAX_QUEUE_DEPTH: usize = 4096;

/// A position in a queue, which is reached when its first `count` operations have run.
#[derive(Clone, Copy, Debug)]
pub struct QueuePosition {
    queue: usize,
    count: usize,
}

#[derive(Clone)]
pub(crate) enum Work {
    Nothing,
    Timestamp(Arc<OnceLock<Instant>>),
    Transfer(Transfer),
    Launch(Launch),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Legacy,
    Blocking,
    NonBlocking,
}

pub(crate) struct Queue {
    pub(crate) device: usize,
    kind: Kind,
    finished: usize,
    /// Each operation, and the work in other queues that it follows.
    pub(crate) pending: VecDeque<(Work, Vec<QueuePosition>)>,
    refused_queries: u32,
    is_destroyed: bool,
}

impl Machine {
    /// Creates a stream on `device`.
    pub fn create_stream(&mut self, device: usize, flags: u32) -> Outcome<Handle> {
        require(flags <= NON_BLOCKING, INVALID_VALUE, "unknown stream flags")?;
        let kind = if flags == NON_BLOCKING { Kind::NonBlocking } else { Kind::Blocking };
        let queue = self.add_queue(device, kind);
        Ok(self.streams.insert(queue))
    }

    /// Destroys a stream without waiting. Its queued work goes on, and the end of that is returned.
    pub fn destroy_stream(&mut self, stream: Handle) -> Outcome<QueuePosition> {
        let queue = self.streams.remove(stream)?;
        self.queues[queue].is_destroyed = true;
        Ok(self.tail(queue))
    }

    /// What a synchronisation of `stream` waits for. A default stream is that of `current`.
    pub fn stream_work(&mut self, stream: Handle, current: usize) -> Outcome<QueuePosition> {
        let queue = self.queue(stream, current)?;
        if self.queues[queue].kind == Kind::Legacy && !self.implicit_order(queue).is_empty() {
            return Ok(self.submit(queue, Work::Nothing, Vec::new()));
        }
        Ok(self.tail(queue))
    }

    /// Runs the work of `position` and what it depends on.
    pub fn wait(&mut self, position: QueuePosition) -> Outcome {
        let mut goals = vec![position];
        while let Some(&goal) = goals.last().filter(|_| self.lost.is_none()) {
            if !self.is_done(goal) && self.step_at_random() {
                continue;
            }
            let next = self.queues[goal.queue].pending.front().filter(|_| !self.is_done(goal));
            match next.map(|(_, after)| after.iter().find(|earlier| !self.is_done(**earlier))) {
                None => _ = goals.pop(),
                Some(Some(&earlier)) => goals.push(earlier),
                Some(None) => self.step(goal.queue),
            }
        }
        self.memory.close();
        self.check_not_lost()
    }

    /// Runs all the work of a device.
    pub fn wait_for_device(&mut self, device: usize) -> Outcome {
        self.device_work(device).into_iter().try_for_each(|position| self.wait(position))
    }

    /// Asks whether work has finished. Unfinished work is run only on every third query, so a
    /// caller has to cope with `NOT_READY`.
    pub fn query(&mut self, position: QueuePosition) -> Outcome {
        if self.is_done(position) {
            return Ok(());
        }
        let refused = &mut self.queues[position.queue].refused_queries;
        *refused = (*refused + 1) % (REFUSED_QUERIES + 1);
        if *refused == 0 { self.wait(position) } else { Err(NOT_READY) }
    }

    /// The unfinished work of a device, the newest stream's first: callers tend to rely by
    /// accident on the opposite order.
    pub fn device_work(&self, device: usize) -> Vec<QueuePosition> {
        let queues = self.busy.iter().rev().filter(|queue| self.queues[**queue].device == device);
        queues.map(|queue| self.tail(*queue)).collect()
    }

    /// Makes the later work of `stream` follow `after`.
    pub fn order(&mut self, stream: Handle, current: usize, after: Vec<QueuePosition>) -> Outcome {
        self.queue(stream, current).map(|queue| _ = self.submit(queue, Work::Nothing, after))
    }

    pub(crate) fn queue(&mut self, stream: Handle, current: usize) -> Outcome<usize> {
        let (thread, kind) = match stream {
            Handle::NULL | LEGACY_STREAM => (None, Kind::Legacy),
            PER_THREAD_STREAM => (Some(thread_number()), Kind::Blocking),
            _ => return self.streams.get(stream).copied(),
        };
        let known = self.default_queues.get(&(current, thread)).copied();
        let queue = known.unwrap_or_else(|| self.add_queue(current, kind));
        self.default_queues.insert((current, thread), queue);
        Ok(queue)
    }

    pub(crate) fn submit(
        &mut self,
        queue: usize,
        work: Work,
        mut after: Vec<QueuePosition>,
    ) -> QueuePosition {
        if self.queues[queue].pending.len() >= MAX_QUEUE_DEPTH {
            // If this wait meets a fault, a later call reports it.
            let count = self.queues[queue].finished + MAX_QUEUE_DEPTH / 2;
            _ = self.wait(QueuePosition { queue, count });
        }
        after.extend(self.implicit_order(queue));
        self.queues[queue].pending.push_back((work, after));
        self.busy.insert(queue);
        self.tail(queue)
    }

    pub(crate) fn is_done(&self, position: QueuePosition) -> bool {
        self.queues[position.queue].finished >= position.count
    }

    pub(crate) fn is_destroyed(&self, position: QueuePosition) -> bool {
        self.queues[position.queue].is_destroyed
    }

    /// A device's legacy stream and its blocking streams wait for each other.
    fn implicit_order(&self, queue: usize) -> Vec<QueuePosition> {
        let mut work = self.device_work(self.queues[queue].device);
        work.retain(|other| {
            let kinds = (self.queues[queue].kind, self.queues[other.queue].kind);
            matches!(kinds, (Kind::Legacy, Kind::Blocking) | (Kind::Blocking, Kind::Legacy))
        });
        work
    }

    fn add_queue(&mut self, device: usize, kind: Kind) -> usize {
        let pending = VecDeque::new();
        self.queues.push(Queue {
            device,
            kind,
            finished: 0,
            pending,
            refused_queries: 0,
            is_destroyed: false,
        });
        self.queues.len() - 1
    }

    pub(crate) fn tail(&self, queue: usize) -> QueuePosition {
        let count = self.queues[queue].finished + self.queues[queue].pending.len();
        QueuePosition { queue, count }
    }

    /// Runs the next operation of a queue.
    pub(crate) fn step(&mut self, index: usize) {
        let queue = &mut self.queues[index];
        let Some((work, _)) = queue.pending.pop_front() else { return };
        queue.finished += 1;
        if queue.pending.is_empty() {
            self.busy.remove(&index);
        }
        let result = match work {
            Work::Nothing => Ok(()),
            Work::Timestamp(time) => {
                time.get_or_init(Instant::now);
                Ok(())
            }
            Work::Transfer(transfer) => transfer.run(&mut self.memory),
            Work::Launch(launch) => {
                launch.run(View::new(&mut self.memory, queue.device, &self.peer_access))
            }
        };
        if let Err(Fault { code, message }) = result {
            journal::write("fault", &message);
            if self.aborts_on_fault {
                eprintln!("Memory access fault by simulated GPU: {message}");
                process::abort();
            }
            self.lost = Some(code);
        }
    }
}
