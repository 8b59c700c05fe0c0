//! What the library tells `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use anygpu::{Device, Grid, Kernel};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

/// Keeps a line for each span.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl Subscriber for Spans {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut line = span.metadata().name().to_owned();
        span.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() != "grid" {
                write!(line, " {value:?}").unwrap();
            }
        });
        let mut lines = self.0.lock().unwrap();
        lines.push(line);
        Id::from_u64(lines.len() as u64)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn compiles_copies_and_launches_have_spans() {
    let device = Device::open("cpu:0".parse().unwrap()).unwrap();
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
                  @compute @workgroup_size(1) fn bump() { data[0]++; }";
    let (kernel, spans) = (Kernel::wgsl(source).unwrap(), Spans::default());
    // With only one subscriber, `tracing` lets another test's thread turn a span off for all.
    let _second = Dispatch::new(Spans::default());
    tracing::subscriber::with_default(spans.clone(), || {
        let (first, mut second) = (device.upload(&[1u32, 2]).unwrap(), device.zeros(2).unwrap());
        second.copy_from(&first).unwrap();
        for _ in 0..2 {
            device.launch(&kernel, Grid::groups(1), (&mut second,)).unwrap();
        }
        assert_eq!(second.to_vec().unwrap(), [3, 2]);
    });
    let expected = [
        "copy Upload cpu:0 8",
        "copy Copy cpu:0 8",
        "launch cpu:0 \"bump\"",
        "compile cpu:0 \"bump\"",
        "launch cpu:0 \"bump\"",
        "copy Download cpu:0 8",
    ];
    assert_eq!(*spans.0.lock().unwrap(), expected);
}
