//! One subject's cases, and what has come of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anygpu::DeviceId;
use anyhow::Result;

use super::subject::{Subject, Verdict};
use super::supervise::{End, Shift, supervise};

pub(super) struct Job {
    pub(super) subject: Subject,
    names: Vec<&'static str>,
    /// The cases that have no verdict yet, by index, in the order to try them.
    pending: Vec<usize>,
    /// Cases that were running together when something went wrong. Each is run again alone.
    suspects: Vec<usize>,
    /// What that was, until one of them does it alone.
    unexplained: Option<String>,
    /// Pending cases that were running when a turn ended.
    cut_off: BTreeSet<usize>,
    verdicts: BTreeMap<usize, Verdict>,
    /// Failures that are no one case's.
    mishaps: Vec<String>,
    is_abandoned: bool,
}

impl Job {
    /// With the cases whose names contain one of `filters`, or with all if there is none.
    pub(super) fn new(subject: Subject, filters: &[String]) -> Self {
        let names = subject.case_names();
        let is_wanted =
            |&at: &usize| filters.is_empty() || filters.iter().any(|it| names[at].contains(it));
        Self {
            subject,
            pending: (0..names.len()).filter(is_wanted).collect(),
            names,
            suspects: Vec::new(),
            unexplained: None,
            cut_off: BTreeSet::new(),
            verdicts: BTreeMap::new(),
            mishaps: Vec::new(),
            is_abandoned: false,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.pending.is_empty() || self.is_abandoned
    }

    /// Its share of the time that is left.
    pub(super) fn claim(&self) -> u32 {
        if self.is_done() { 0 } else { self.subject.weight() }
    }

    /// Runs cases until all are done, or until `deadline`.
    pub(super) fn run(&mut self, deadline: Instant, patience: Duration) -> Result<()> {
        while !self.is_done() && Instant::now() < deadline {
            let (threads, cases) = match &self.suspects[..] {
                [] => (self.subject.threads(), &self.pending[..]),
                suspects => (1, suspects),
            };
            let shift = supervise(self.subject, threads, cases, deadline, patience)?;
            self.note(shift);
        }
        Ok(())
    }

    fn note(&mut self, Shift { verdicts, running, end }: Shift) {
        let has_started = !verdicts.is_empty();
        verdicts.into_iter().for_each(|(case, verdict)| self.conclude(case, verdict));
        match (end, &running[..]) {
            (End::Done, _) => {}
            // One of them may hang, and must not use up every turn.
            (End::OutOfTime, _) => {
                self.pending.sort_by_key(|case| running.contains(case));
                self.cut_off.extend(running);
            }
            (End::Trouble(reason), []) if has_started => {
                self.mishaps.push(format!("between cases: {reason}"));
            }
            (End::Trouble(reason), []) => {
                self.mishaps.push(format!("to start: {reason}"));
                self.is_abandoned = true;
            }
            (End::Trouble(reason), &[case]) => {
                self.unexplained = None;
                self.conclude(case, Verdict::Failed(reason));
            }
            (End::Trouble(reason), _) => {
                let names = self.names_of(&running);
                self.unexplained = Some(format!("when run together, {names}: {reason}"));
                self.suspects = running;
            }
        }
        if self.suspects.is_empty() {
            self.mishaps.extend(self.unexplained.take());
        }
    }

    fn conclude(&mut self, case: usize, verdict: Verdict) {
        self.pending.retain(|&other| other != case);
        self.suspects.retain(|&other| other != case);
        self.cut_off.remove(&case);
        self.verdicts.insert(case, verdict);
    }

    fn names_of(&self, cases: &[usize]) -> String {
        cases.iter().map(|&case| self.names[case]).collect::<Vec<_>>().join(", ")
    }

    /// The devices that it has counted.
    pub(super) fn devices(&self) -> Vec<DeviceId> {
        let (Subject::Count(kind), Some(Verdict::Passed(count))) =
            (self.subject, self.verdicts.get(&0))
        else {
            return Vec::new();
        };
        (0..count.parse().unwrap_or(0)).map(|ordinal| kind.device(ordinal)).collect()
    }

    /// Whether it has taken any case of a device to its end.
    pub(super) fn has_tested(&self) -> bool {
        let has_run = |verdict: &Verdict| !matches!(verdict, Verdict::Skipped(_));
        !matches!(self.subject, Subject::Count(_) | Subject::Doctor)
            && self.verdicts.values().any(has_run)
    }

    pub(super) fn failures(&self) -> usize {
        let failed = self.verdicts.values().filter(|it| matches!(it, Verdict::Failed(_)));
        failed.count() + self.mishaps.iter().chain(&self.unexplained).count()
    }

    /// A count that went well is in the doctor's text too.
    fn is_worth_showing(&self) -> bool {
        !matches!(self.subject, Subject::Count(_)) || self.failures() + self.pending.len() > 0
    }

    pub(super) fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.is_worth_showing() {
            return Ok(());
        }
        let count = |is: fn(&&Verdict) -> bool| self.verdicts.values().filter(is).count();
        writeln!(
            out,
            "{}: {} passed, {} failed, {} skipped, {} cut off, {} not reached",
            self.subject,
            count(|it| matches!(it, Verdict::Passed(_))),
            self.failures(),
            count(|it| matches!(it, Verdict::Skipped(_))),
            self.cut_off.len(),
            self.pending.len() - self.cut_off.len(),
        )
    }

    pub(super) fn write_details(&self, out: &mut dyn Write) -> io::Result<()> {
        let verdicts = self.verdicts.iter().map(|(&case, verdict)| match verdict {
            Verdict::Passed(text) => text.clone(),
            Verdict::Skipped(reason) => format!("skipped {}: {reason}\n", self.names[case]),
            Verdict::Failed(reason) => format!("FAILED {}: {reason}\n", self.names[case]),
        });
        let mishaps = self.mishaps.iter().chain(&self.unexplained);
        let mut text: String = verdicts.chain(mishaps.map(|it| format!("FAILED {it}\n"))).collect();
        let (cut_off, unreached): (Vec<_>, Vec<_>) =
            self.pending.iter().partition(|case| self.cut_off.contains(case));
        for (title, cases) in [("cut off while running", cut_off), ("not reached", unreached)] {
            if !cases.is_empty() {
                text += &format!("{title}: {}\n", self.names_of(&cases));
            }
        }
        if self.is_worth_showing() && !text.is_empty() {
            write!(out, "\n## {}\n\n{text}", self.subject)?;
        }
        Ok(())
    }
}
