//! The layout of the log, and how it is read.

use std::io::{self, Write};

use naga::Span;

use super::format::Format;

/// The words of records that one launch may print.
pub(crate) const RECORD_WORDS: u32 = 64 << 10;

/// The words of the header, in order. The records follow, in a kernel that prints.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    /// How many assertions have failed.
    Failures,
    /// How many words of records have been claimed. It may pass the limit.
    Claimed,
    /// How many records found no room.
    Dropped,
    /// The number of the first site that failed, or zero.
    Site,
    /// The global id of the invocation that failed there.
    X,
    Y,
    Z,
}

impl Field {
    pub(crate) const ALL: [Self; 7] =
        [Self::Failures, Self::Claimed, Self::Dropped, Self::Site, Self::X, Self::Y, Self::Z];

    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Self::Failures | Self::Claimed | Self::Dropped)
    }
}

/// A call in the source. They are numbered from 1.
#[derive(Debug)]
pub(crate) enum Site {
    /// Its record is its number, and then the words of its arguments.
    Print(Format),
    Assertion(Span),
}

/// The buffer to which a kernel prints, and in which it notes failed assertions. It must be all
/// zeros when a launch starts.
#[derive(Debug)]
pub struct Log {
    pub(crate) sites: Vec<Site>,
    pub(crate) binding: (u32, u32),
    /// Whether the entry point reaches a site of each kind.
    pub(crate) prints: bool,
    pub(crate) asserts: bool,
}

/// The assertions that failed in one launch.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    /// The call that failed first, as a span of the [module](crate::Program::module).
    pub span: Span,
    /// The global id of the invocation that made it.
    pub invocation: [u32; 3],
    /// How many failed in all, modulo 2³².
    pub count: u32,
}

impl Log {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        4 * (Field::ALL.len() as u64 + if self.prints { RECORD_WORDS.into() } else { 0 })
    }

    /// Whether the kernel has a call that prints.
    pub fn prints(&self) -> bool {
        self.prints
    }

    /// Whether the kernel has an assertion.
    pub fn asserts(&self) -> bool {
        self.asserts
    }

    /// Writes a line for each record in `words`, and returns how many more found no room.
    pub fn print(&self, words: &[u32], out: &mut impl Write) -> io::Result<u32> {
        let mut rest = words.get(Field::ALL.len()..).unwrap_or_default();
        // The records have no gaps, and the zeros after them name no site.
        while let Some((&number, after)) = rest.split_first()
            && let Some(Site::Print(format)) = self.site(number)
            && let Some((arguments, after)) = after.split_at_checked(format.words())
        {
            out.write_all(format.line(arguments).as_bytes())?;
            rest = after;
        }
        Ok(field(words, Field::Dropped))
    }

    /// What `words` say of failed assertions, if there were any.
    pub fn failure(&self, words: &[u32]) -> Option<Failure> {
        let (number, count) = (field(words, Field::Site), field(words, Field::Failures));
        let span = match self.site(number) {
            Some(&Site::Assertion(span)) => span,
            Some(Site::Print(_)) | None => Span::UNDEFINED,
        };
        let invocation = [Field::X, Field::Y, Field::Z].map(|axis| field(words, axis));
        (number != 0 || count != 0).then_some(Failure { span, invocation, count: count.max(1) })
    }

    fn site(&self, number: u32) -> Option<&Site> {
        self.sites.get(number.checked_sub(1)? as usize)
    }
}

fn field(words: &[u32], field: Field) -> u32 {
    words.get(field as usize).copied().unwrap_or(0)
}
