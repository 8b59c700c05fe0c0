//! [`DebugLogs`]: the logs that are on their way to the host, and the failures that no call has
//! reported yet.

use std::io::{self, BufWriter};
use std::sync::Arc;

use super::readout::Readout;
use super::verdict::{Verdict, first_of};
use crate::device::{Driver, HostBlock, Position, Queue, Ticket};
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::{Error, Operation, Result, hal};

/// A queue with this many unread logs makes its next launch that has one wait.
const MAX_UNREAD: usize = 64;
/// Past so many unreported failures, those of one stream are kept as one.
const MAX_FAILED: usize = 256;
/// The most blocks of host memory to keep for reuse.
const MAX_SPARE: usize = 256;

/// What a call has waited for.
#[derive(Clone, Copy)]
pub(crate) enum Waited<'a> {
    Device,
    Stream(&'a Queue),
    Event(&'a Queue, Ticket),
    /// For a call that consumes its data, which another launch's failure must not cost.
    Nothing,
}

/// One for each device.
pub(crate) struct DebugLogs {
    driver: Arc<Driver>,
    /// Whether there is any entry. It is all that a wait reads if no kernel prints or asserts.
    is_busy: AtomicBool,
    lists: Mutex<Lists>,
}

#[derive(Default)]
struct Lists {
    /// In the order of submission.
    unread: Vec<(Entry, Vec<Readout>)>,
    failed: Vec<Entry>,
    /// Host memory, by length. It is reused, since pinning is slow and unpinning may wait.
    spare: Vec<(u64, HostBlock)>,
}

struct Entry {
    verdict: Arc<Verdict>,
    /// The last ticket of the stream that submitted it. Later ones are those of another stream.
    stream_end: Ticket,
}

impl Entry {
    fn position(&self) -> &Position {
        &self.verdict.position
    }

    fn is_covered_by(&self, waited: Waited<'_>) -> bool {
        let (queue, ticket) = match waited {
            Waited::Device => return true,
            Waited::Nothing => return false,
            Waited::Stream(queue) => (queue, queue.completed()),
            Waited::Event(queue, ticket) => (queue, ticket),
        };
        self.position().is_on(queue) && (self.position().ticket..=self.stream_end).contains(&ticket)
    }
}

/// Replaces the unreported failures of each queue's stream, and those of its earlier streams, by the
/// first of them with the count of all.
fn fold(failed: &mut Vec<Entry>) {
    let key = |it: &Entry| (it.position().queue_address(), it.stream_end == Ticket::MAX);
    failed.retain(|it| !it.verdict.is_reported());
    failed.sort_by_key(key);
    let folded = failed.chunk_by(|a, b| key(a) == key(b)).map(|entries| {
        let verdict = Verdict::new(entries[0].position().clone());
        let failures = entries.iter().filter_map(|it| it.verdict.failure());
        verdict.decide(first_of(failures.map(|it| Error::clone(it))));
        Entry { verdict, stream_end: entries[0].stream_end }
    });
    *failed = folded.collect();
}

impl DebugLogs {
    pub(in crate::device) fn new(driver: &Arc<Driver>) -> Arc<Self> {
        let (driver, is_busy) = (Arc::clone(driver), AtomicBool::new(false));
        Arc::new(Self { driver, is_busy, lists: Mutex::default() })
    }

    /// Room on the host for `program`'s log, which has so many `bytes`.
    pub(crate) fn readout(&self, program: &hal::Program, bytes: u64) -> Result<Readout> {
        let mut lists = self.lists.lock();
        let spare = lists.spare.iter().rposition(|(len, _)| *len == bytes);
        let spare = spare.map(|position| lists.spare.swap_remove(position).1);
        drop(lists);
        let block = spare.map_or_else(|| HostBlock::zeroed(&self.driver, bytes), Ok)?;
        Ok(Readout { program: program.clone(), block, bytes })
    }

    /// Waits until `queue` has few unread logs, so that a program that never waits stays bounded.
    pub(crate) fn throttle(&self, queue: &Queue) -> Result<()> {
        let lists = self.lists.lock();
        let newest_first = lists.unread.iter().rev().filter(|(it, _)| it.position().is_on(queue));
        let mut tickets = newest_first
            .flat_map(|(entry, readouts)| readouts.iter().map(|_| entry.position().ticket));
        let excess = tickets.nth(MAX_UNREAD - 1);
        drop(lists);
        excess.map_or(Ok(()), |ticket| queue.wait_for(ticket).map(|()| self.read_finished()))
    }

    /// Takes `readouts`, which the work that is now on `queue` fills.
    pub(super) fn add(&self, queue: &Arc<Queue>, readouts: Vec<Readout>) -> Arc<Verdict> {
        let mut lists = self.lists.lock();
        let verdict = Verdict::new(queue.position());
        let entry = Entry { verdict: Arc::clone(&verdict), stream_end: Ticket::MAX };
        lists.unread.push((entry, readouts));
        self.is_busy.store(true, Ordering::Release);
        verdict
    }

    /// Prints the logs of finished work, and fails if an assertion has that the wait covers. Every
    /// public wait ends with this.
    #[inline]
    pub(crate) fn report(&self, waited: Waited<'_>) -> Result<()> {
        if self.is_busy.load(Ordering::Acquire) { self.read_and_report(waited) } else { Ok(()) }
    }

    #[cold]
    fn read_and_report(&self, waited: Waited<'_>) -> Result<()> {
        // The wait may have covered other queues too, through events and shared buffers.
        let unread = |(entry, _): &(Entry, _)| entry.position().clone();
        let positions: Vec<_> = self.lists.lock().unread.iter().map(unread).collect();
        positions.iter().for_each(|it| _ = it.is_reached());
        self.read_finished();

        let mut lists = self.lists.lock();
        let is_due = |it: &mut Entry| it.verdict.is_reported() || it.is_covered_by(waited);
        let first =
            first_of(lists.failed.extract_if(.., is_due).filter_map(|it| it.verdict.report()));
        self.is_busy.store(!lists.unread.is_empty() || !lists.failed.is_empty(), Ordering::Release);
        first.map_or(Ok(()), Err)
    }

    /// Prints each log whose work is known to be done, and decides its verdict. The lock keeps the
    /// output in order, and keeps another thread's wait from returning before it is written.
    pub(super) fn read_finished(&self) {
        let mut lists = self.lists.lock();
        // A thread that holds stderr may wait for a device, so that lock comes first.
        let _stderr = if lists.unread.iter().flat_map(|(_, it)| it).any(Readout::prints) {
            drop(lists);
            let stderr = io::stderr().lock();
            lists = self.lists.lock();
            Some(stderr)
        } else {
            None
        };
        let Lists { unread, failed, spare } = &mut *lists;
        for (entry, readouts) in unread.extract_if(.., |(it, _)| it.position().pending().is_none())
        {
            let mut out = BufWriter::new(io::stderr());
            // SAFETY: the position after the copies is reached.
            let failures =
                readouts.iter().filter_map(|it| unsafe { it.read(self.driver.id, &mut out) });
            entry.verdict.decide(first_of(failures));
            spare.extend(readouts.into_iter().map(|it| (it.bytes, it.block)));
            if !entry.verdict.has_passed() {
                failed.push(entry);
            }
        }
        if failed.len() > MAX_FAILED {
            fold(failed);
        }
        let _excess = spare.split_off(spare.len().min(MAX_SPARE));
        drop(lists);
    }

    /// Notes that `queue` now serves a new stream, whose waits must not report the old one's work.
    pub(in crate::device) fn disown(&self, queue: &Queue) {
        if self.is_busy.load(Ordering::Acquire) {
            let Lists { unread, failed, .. } = &mut *self.lists.lock();
            let all = unread.iter_mut().map(|(entry, _)| entry).chain(failed);
            for entry in all.filter(|it| it.position().is_on(queue) && it.stream_end == Ticket::MAX)
            {
                entry.stream_end = queue.issue_ticket() - 1;
            }
        }
    }

    pub(in crate::device) fn trim(&self) {
        self.read_finished();
        let spare = std::mem::take(&mut self.lists.lock().spare);
        drop(spare);
    }

    /// Prints what is left when the device closes, once no work can run.
    pub(in crate::device) fn close(&self) {
        self.read_finished();
        let lists = self.lists.lock();
        // Only a lost device has unread logs now. Another may hold copies of that work's results.
        let lost = || self.driver.check(Operation::Wait).err();
        lists.unread.iter().for_each(|(entry, _)| entry.verdict.decide(lost()));
        let unreported = lists.failed.iter().filter(|it| !it.verdict.is_reported());
        let unreported =
            first_of(unreported.filter_map(|it| it.verdict.failure().map(|it| (**it).clone())));
        drop(lists);
        if let Some(error) = unreported {
            // No call is left to return it, and the kernel did ask for it to be known.
            _ = io::Write::write_all(&mut io::stderr(), format!("anygpu: {error}\n").as_bytes());
        }
    }
}
