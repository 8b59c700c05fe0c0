//! A profile's totals, and the table that shows them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::record::Profile;
use crate::Operation;

/// All of one kernel's launches on one device, or all of one other kind of work there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Total {
    /// The device's name.
    pub device: String,
    /// What was done.
    pub operation: Operation,
    /// The kernel's name, or for other work its kind in brackets, such as `(upload)`.
    pub name: String,
    /// How many times.
    pub calls: u64,
    /// How long they took together.
    pub time: Duration,
    /// How many bytes they moved.
    pub bytes: u64,
}

impl Total {
    fn is_on_device(&self) -> bool {
        self.operation != Operation::Compile
    }
}

impl Profile {
    /// The work on devices, longest first, and then the compiles.
    pub fn totals(&self) -> Vec<Total> {
        let mut totals = BTreeMap::new();
        for record in self.records() {
            let (device, operation, name) = (&record.device, record.operation, record.name());
            let total = totals.entry((device, name.clone())).or_insert_with(|| Total {
                device: device.clone(),
                operation,
                name,
                calls: 0,
                time: Duration::ZERO,
                bytes: 0,
            });
            total.calls += 1;
            total.time = total.time.saturating_add(record.duration);
            total.bytes = total.bytes.saturating_add(record.bytes);
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_by_key(|total| Reverse((total.is_on_device(), total.time)));
        totals
    }
}

/// A share is of the time of all the work on devices. Compiles are the host's, and have none.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = self.totals();
        let busy = totals.iter().filter(|it| it.is_on_device()).map(|it| it.time.as_secs_f64());
        let busy = busy.sum::<f64>().max(f64::MIN_POSITIVE);
        let width =
            totals.iter().map(|it| it.name.chars().count()).fold("kernel".len(), usize::max);
        write!(
            f,
            "{:width$}  device     calls   time (ms)   mean (us)   share          MB",
            "kernel"
        )?;
        for total in &totals {
            let Total { device, name, calls, bytes, .. } = total;
            let seconds = total.time.as_secs_f64();
            let (time, mean) = (seconds * 1e3, seconds * 1e6 / *calls as f64);
            write!(f, "\n{name:width$}  {device:8} {calls:7} {time:11.3} {mean:11.1}")?;
            if total.is_on_device() {
                write!(f, " {:6.1}%", 100.0 * seconds / busy)?;
            }
            if *bytes > 0 {
                write!(f, " {:11.3}", *bytes as f64 / 1e6)?;
            }
        }
        Ok(())
    }
}
