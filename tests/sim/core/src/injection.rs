//! Counting calls, and choosing the ones that fail.

use std::collections::BTreeMap;
use std::{process, thread};

use crate::{Code, journal};

/// No driver returns these, so they stand for calls that never return.
const CRASH: Code = -1;
const HANG: Code = -2;

/// `FUNCTION@N=CODE`, or `FUNCTION@N+=CODE` to fail the later calls too. The code may be `crash`
/// or `hang`.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// `None` stands for any function.
    function: Option<String>,
    nth: u64,
    persists: bool,
    code: Code,
}

impl Rule {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (function, rest) = text.split_once('@')?;
        let (nth, code) = rest.split_once('=')?;
        Some(Self {
            function: (function != "*").then(|| function.into()),
            nth: nth.trim_end_matches('+').parse().ok().filter(|nth| *nth > 0)?,
            persists: nth.ends_with('+'),
            code: match code {
                "crash" => CRASH,
                "hang" => HANG,
                code => code.parse().ok().filter(|code| *code > 0)?,
            },
        })
    }
}

#[derive(Default)]
pub(crate) struct Calls {
    /// Each rule, and the number of calls that it has seen.
    rules: Vec<(Rule, u64)>,
    counts: BTreeMap<&'static str, u64>,
}

impl Calls {
    /// Adds a rule, which counts calls from now.
    pub(crate) fn arm(&mut self, rule: Rule) {
        self.rules.push((rule, 0));
    }

    /// Counts a call, and returns the failure that is due, if any.
    pub(crate) fn count(&mut self, function: &'static str, matches_any: bool) -> Option<Code> {
        *self.counts.entry(function).or_default() += 1;
        let mut due = None;
        for (rule, seen) in &mut self.rules {
            if rule.function.as_ref().map_or(matches_any, |name| name == function) {
                *seen += 1;
                if *seen == rule.nth || rule.persists && *seen > rule.nth {
                    due = due.or(Some(rule.code));
                }
            }
        }
        match due {
            Some(CRASH) => {
                eprintln!("simulated driver: {function} crashes");
                process::abort()
            }
            Some(HANG) => loop {
                thread::park();
            },
            _ => {}
        }
        due.inspect(|code| journal::write("injected", format_args!("{function} returns {code}")))
    }

    pub(crate) fn report(&self) {
        for (function, count) in &self.counts {
            journal::write("calls", format_args!("{function} {count}"));
        }
    }
}
