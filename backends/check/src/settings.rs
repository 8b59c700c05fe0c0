//! Which hazards are reported.

use std::env;

use anygpu_hal::Hazard::{self, *};
use anygpu_hal::{Absence, AbsenceKind};

const VARIABLE: &str = "ANYGPU_CHECK";

const NAMES: [(&str, &[Hazard]); 9] = [
    ("reads", &[ReadPastEnd]),
    ("writes", &[WritePastEnd]),
    ("indices", &[ClampedIndex]),
    ("bounds", &[ReadPastEnd, WritePastEnd, ClampedIndex]),
    ("races", &[Race]),
    ("atomics", &[UnorderedAtomics]),
    ("identical-writes", &[IdenticalWrites]),
    ("all", Hazard::ALL),
    ("none", &[]),
];

/// A set of hazards.
#[derive(Clone, Copy)]
pub(crate) struct Settings(u32);

impl Settings {
    pub(crate) fn from_environment() -> Result<Self, Absence> {
        Self::parse(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())
    }

    pub(crate) fn reports(self, hazard: Hazard) -> bool {
        self.0 & 1 << hazard as u32 != 0
    }

    /// The word that turns `hazard` off, after a `-`.
    pub(crate) fn name(hazard: Hazard) -> &'static str {
        NAMES.iter().find(|(_, named)| named.contains(&hazard)).map_or("", |(name, _)| name)
    }

    /// A list that starts with a sign changes the default, and any other replaces it.
    fn parse(text: &str) -> Result<Self, Absence> {
        let mut words = text.split(',').map(str::trim).filter(|word| !word.is_empty()).peekable();
        let Self(mut set) = match words.peek() {
            Some(first) if !first.starts_with(['+', '-']) => Self(0),
            _ => Hazard::DEFAULT.iter().copied().collect(),
        };
        for word in words {
            let name = word.strip_prefix(['+', '-']).unwrap_or(word);
            let known = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let Self(named) = known.ok_or_else(|| unknown(word))?.1.iter().copied().collect();
            set = if word.starts_with('-') { set & !named } else { set | named };
        }
        Ok(Self(set))
    }
}

impl FromIterator<Hazard> for Settings {
    fn from_iter<I: IntoIterator<Item = Hazard>>(hazards: I) -> Self {
        Self(hazards.into_iter().fold(0, |set, hazard| set | 1 << hazard as u32))
    }
}

fn unknown(word: &str) -> Absence {
    let names = NAMES.map(|(name, _)| name).join(", ");
    Absence::new(AbsenceKind::Misconfigured, format!("{VARIABLE} holds `{word}`"))
        .with_remedy(format!("unset it, or list some of {names}"))
}
