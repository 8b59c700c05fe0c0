//! [`Record`] and [`Profile`].

use std::time::{Duration, SystemTime};

use crate::Operation;

/// One launch, fill, copy, transfer or compile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// What was done.
    pub operation: Operation,
    /// The kernel that was launched or compiled.
    pub kernel: Option<String>,
    /// The bytes that were filled, copied or transferred.
    pub bytes: u64,
    /// The id of the process that did it.
    pub process: u32,
    /// The device's name, such as `cuda:0`.
    pub device: String,
    /// The stream's number on its device, where the default stream is 0. A compile has none. A new
    /// stream may get the number of one that was dropped.
    pub stream: Option<u32>,
    /// When it began.
    pub start: SystemTime,
    /// How long it took, by the device's clock where it has one.
    pub duration: Duration,
}

impl Record {
    /// What a table or a trace calls it.
    pub(super) fn name(&self) -> String {
        match (&self.kernel, self.operation) {
            (Some(kernel), Operation::Launch) => kernel.clone(),
            (Some(kernel), operation) => format!("({operation} {kernel})"),
            (None, operation) => format!("({operation})"),
        }
    }
}

/// Records in the order of their starts. It prints as a table by kernel.
///
/// To join the profiles of several devices, collect their records.
#[derive(Clone, Debug, Default)]
pub struct Profile(Vec<Record>);

impl Profile {
    /// Every record.
    pub fn records(&self) -> &[Record] {
        &self.0
    }
}

impl FromIterator<Record> for Profile {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut records: Vec<_> = records.into_iter().collect();
        records.sort_by_key(|record| record.start);
        Self(records)
    }
}

impl IntoIterator for Profile {
    type Item = Record;
    type IntoIter = std::vec::IntoIter<Record>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
