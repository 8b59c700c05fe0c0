//! The work that a queue can do on memory, and graphs of it.

use std::sync::Arc;

use anygpu_hal::{self as hal, Region};

use crate::launch::Launch;
use crate::memory::Span;
use crate::scratch::Scratch;
use crate::status::Status;

pub(crate) enum Command {
    Fill(Span, [u8; 4]),
    Upload(Span, Box<[u8]>),
    Copy {
        target: Span,
        source: Span,
    },
    /// Each side is its first row and its pitch.
    CopyRows {
        target: (Span, usize),
        source: (Span, usize),
        count: usize,
    },
    Launch(Launch),
    Graph(Graph),
}

impl Command {
    pub(crate) fn new(command: &hal::Command<'_>) -> hal::Result<Self> {
        let pitched = |first: Region<'_>, pitch| Span::of(first).map(|it| (it, pitch as usize));
        Ok(match *command {
            hal::Command::Fill { target, pattern } => Self::Fill(Span::of(target)?, pattern),
            hal::Command::Copy { target, source } => {
                Self::Copy { target: Span::of(target)?, source: Span::of(source)? }
            }
            hal::Command::CopyRows(rows) => Self::CopyRows {
                target: pitched(rows.target, rows.target_pitch)?,
                source: pitched(rows.source, rows.source_pitch)?,
                count: rows.count as usize,
            },
            hal::Command::Launch { code, ref launch } => {
                Self::Launch(Launch::new(code.get()?, launch)?)
            }
            _ => return Err(hal::Error::lacks("this kind of command")),
        })
    }

    /// The stack that a thread needs to run it.
    pub(crate) fn stack_bytes(&self) -> usize {
        match self {
            Self::Launch(launch) => launch.stack_bytes(),
            Self::Graph(graph) => graph.stack_bytes,
            Self::Fill(..) | Self::Upload(..) | Self::Copy { .. } | Self::CopyRows { .. } => 0,
        }
    }

    /// # Safety
    ///
    /// Its memory must be alive, and be as the method of [`hal::Device`] with the same name requires.
    /// The thread must have [enough stack](Self::stack_bytes).
    pub(crate) unsafe fn run(&self, status: &Status, scratch: &mut Scratch) {
        // SAFETY: the memory is live, and this command alone is using what it writes.
        unsafe {
            match *self {
                Self::Fill(target, pattern) => target.fill(pattern),
                Self::Upload(target, ref source) => target.copy_from(source.as_ptr()),
                Self::Copy { target, source } => target.copy_from(source.start),
                Self::CopyRows { target: (to, to_pitch), source: (from, from_pitch), count } => {
                    for row in 0..count {
                        to.moved(row * to_pitch).copy_from(from.moved(row * from_pitch).start);
                    }
                }
                Self::Launch(ref launch) => launch.run(scratch),
                Self::Graph(ref graph) => {
                    for command in graph.commands.iter().take_while(|_| !status.is_stopping()) {
                        command.run(status, scratch);
                    }
                }
            }
        }
    }
}

/// Commands that were bound once, and that a queue takes as one. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Graph {
    commands: Arc<[Command]>,
    stack_bytes: usize,
}

impl Graph {
    pub(crate) fn new(commands: &[hal::Command<'_>]) -> hal::Result<Self> {
        let commands: Arc<[_]> = commands.iter().map(Command::new).collect::<hal::Result<_>>()?;
        let stack_bytes = commands.iter().map(Command::stack_bytes).max().unwrap_or(0);
        Ok(Self { commands, stack_bytes })
    }
}
