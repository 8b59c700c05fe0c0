//! The file that `ANYGPU_PROFILE` names.
//!
//! A program may end at any moment, and several may share the file. So each record is one line,
//! which is appended as soon as it is known, in one write. Its fields are separated by tabs: the
//! operation, process, device, stream, start and duration in nanoseconds, bytes, and kernel.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::record::{Profile, Record};
use crate::Operation;

const OPERATIONS: [Operation; 7] = {
    use Operation::{Compile, Copy, Download, Fill, Launch, Replay, Upload};
    [Launch, Fill, Copy, Upload, Download, Compile, Replay]
};

pub(crate) struct Log(File);

impl Log {
    /// `None` if the variable is not set, or the file cannot be written.
    pub(crate) fn from_environment() -> Option<Self> {
        let path = std::env::var_os("ANYGPU_PROFILE").filter(|it| !it.is_empty())?;
        let file = File::options().create(true).append(true).open(&path);
        file.inspect_err(|cause| tracing::warn!(?path, %cause, "cannot write the profile"))
            .ok()
            .map(Self)
    }

    pub(crate) fn append(&self, record: &Record) {
        if let Err(cause) = (&self.0).write_all(to_line(record).as_bytes()) {
            tracing::warn!(%cause, "cannot write the profile");
        }
    }
}

impl Profile {
    /// Reads the file that programs wrote while `ANYGPU_PROFILE` named it.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let text = fs::read_to_string(path)?;
        // A program that was killed may have left half a line.
        let whole = &text[..text.rfind('\n').map_or(0, |last| last + 1)];
        let records = whole.lines().zip(1..).map(|(line, number): (_, u64)| {
            let why = || format!("line {number} is not a record of a profile");
            from_line(line).ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, why()))
        });
        records.collect()
    }
}

fn to_line(record: &Record) -> String {
    let Record { operation, process, device, bytes, .. } = record;
    let stream = record.stream.map(|it| it.to_string()).unwrap_or_default();
    let start = record.start.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let (duration, kernel) =
        (record.duration.as_nanos(), record.kernel.as_deref().unwrap_or_default());
    let kernel = kernel.replace(char::is_control, " ");
    format!("{operation}\t{process}\t{device}\t{stream}\t{start}\t{duration}\t{bytes}\t{kernel}\n")
}

fn from_line(line: &str) -> Option<Record> {
    let fields: Vec<_> = line.split('\t').collect();
    let [operation, process, device, stream, start, duration, bytes, kernel] = *fields else {
        return None;
    };
    let nanoseconds = |text: &str| text.parse().ok().map(Duration::from_nanos);
    Some(Record {
        operation: OPERATIONS.into_iter().find(|it| it.to_string() == operation)?,
        kernel: (!kernel.is_empty()).then(|| kernel.to_owned()),
        bytes: bytes.parse().ok()?,
        process: process.parse().ok()?,
        device: device.to_owned(),
        stream: if stream.is_empty() { None } else { Some(stream.parse().ok()?) },
        start: UNIX_EPOCH.checked_add(nanoseconds(start)?)?,
        duration: nanoseconds(duration)?,
    })
}
