//! A profile in Chrome's trace format, which Perfetto opens.
//!
//! The JSON is written by hand, since a library for it would be part of every user's build.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use super::record::{Profile, Record};

impl Profile {
    /// Writes it as JSON for Perfetto or `chrome://tracing`, with a process for each device and a
    /// track for each stream. Each record is one complete event, and a launch has its kernel's name.
    pub fn write_trace(&self, out: impl Write) -> io::Result<()> {
        let (mut out, records) = (BufWriter::new(out), self.records());
        let devices: BTreeSet<_> = records.iter().map(|it| (it.process, &it.device)).collect();
        let has_one_process = records.iter().all(|it| it.process == records[0].process);
        let devices: BTreeMap<_, _> = devices.into_iter().zip(1u32..).collect();
        // Compiles come first, and then the streams.
        let track = |it: &Record| {
            (
                devices[&(it.process, &it.device)],
                it.stream.map_or(1, |number| u64::from(number) + 2),
            )
        };
        let tracks: BTreeMap<_, _> = records.iter().map(|it| (track(it), it.stream)).collect();

        let device_names = devices.iter().map(|(&(process, device), &pid)| {
            let name = if has_one_process {
                device.clone()
            } else {
                format!("{device} in process {process}")
            };
            metadata("process_name", (pid, 0), &name)
        });
        let track_names = tracks.iter().map(|(&track, stream)| {
            let name = stream.map_or("compiles".to_owned(), |number| format!("stream {number}"));
            metadata("thread_name", track, &name)
        });
        let mut ends = BTreeMap::new();
        let events = records.iter().map(|record| {
            let (name, (pid, tid)) = (record.name(), track(record));
            // Rounding can make neighbours on a stream overlap, which a viewer would not show.
            let end = ends.entry((pid, tid)).or_insert(Duration::ZERO);
            let start = record.start.duration_since(records[0].start).unwrap_or_default();
            let start = if record.stream.is_some() { start.max(*end) } else { start };
            *end = start.saturating_add(record.duration);
            format!(
                r#"{{"name":{},"cat":"{}","ph":"X","ts":{},"dur":{},"pid":{pid},"tid":{tid},"args":{{"bytes":{}}}}}"#,
                Quoted(&name),
                record.operation,
                Microseconds(start),
                Microseconds(record.duration),
                record.bytes,
            )
        });

        out.write_all(br#"{"traceEvents":["#)?;
        for (index, event) in device_names.chain(track_names).chain(events).enumerate() {
            write!(out, "{}\n{event}", if index == 0 { "" } else { "," })?;
        }
        out.write_all(b"\n]}\n")?;
        out.flush()
    }
}

fn metadata(kind: &str, (pid, tid): (u32, u64), name: &str) -> String {
    let name = Quoted(name);
    format!(r#"{{"name":"{kind}","ph":"M","pid":{pid},"tid":{tid},"args":{{"name":{name}}}}}"#)
}

struct Microseconds(Duration);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1000)
    }
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", c as u32),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}
