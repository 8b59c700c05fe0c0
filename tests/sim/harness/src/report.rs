//! What the simulated drivers wrote in their journal.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What every process of a command did to the drivers. It displays as its problems, one a line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The number of calls, by exported name, such as `cuMemAlloc_v2`.
    pub calls: BTreeMap<String, u64>,
    /// The calls that a child made after being forked from an initialised process.
    pub calls_after_fork: Vec<String>,
    /// The CUDA cards whose primary context was ever retained, numbered before any
    /// visibility variable applies.
    pub retained: BTreeSet<usize>,
    /// The calls that were made to fail.
    pub injected: Vec<String>,
    /// What was never released.
    pub leaks: Vec<String>,
    /// The calls that broke a driver's contract.
    pub violations: Vec<String>,
    /// What went wrong on a device, such as a kernel's access out of range.
    pub faults: Vec<String>,
}

impl Report {
    pub(crate) fn parse(journal: &str) -> Self {
        let mut report = Self::default();
        for line in journal.lines() {
            if report.add(line).is_none() {
                report.violations.push(format!("unreadable journal entry `{line}`"));
            }
        }
        report
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let (kind, text) = line.split_once(' ')?;
        match kind {
            "calls" => {
                let (function, count) = text.split_once(' ')?;
                *self.calls.entry(function.into()).or_default() += count.parse::<u64>().ok()?;
            }
            "retained" => self.retained.extend([text.parse::<usize>().ok()?]),
            "forked" => self.calls_after_fork.push(text.into()),
            "injected" => self.injected.push(text.into()),
            "leak" => self.leaks.push(text.into()),
            "violation" => self.violations.push(text.into()),
            "fault" => self.faults.push(text.into()),
            _ => return None,
        }
        Some(())
    }

    /// How often `function` was called.
    pub fn calls_of(&self, function: &str) -> u64 {
        self.calls.get(function).copied().unwrap_or(0)
    }

    /// Whether there were no leaks, violations or faults.
    pub fn is_clean(&self) -> bool {
        self.leaks.is_empty() && self.violations.is_empty() && self.faults.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problems =
            [("violation", &self.violations), ("fault", &self.faults), ("leak", &self.leaks)];
        for (kind, entries) in problems {
            for entry in entries {
                writeln!(f, "{kind}: {entry}")?;
            }
        }
        Ok(())
    }
}
