//! A map from disjoint ranges of bytes to values. Crates such as `rangemap` do this too, but would
//! add a dependency to every user's build for these few methods.

use std::collections::BTreeMap;
use std::ops::Range;

/// Keyed by each range's end, and holding its start and its value. No range is empty.
pub(crate) struct RangeMap<V>(BTreeMap<u64, (u64, V)>);

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<V: Clone> RangeMap<V> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// From the first byte that has a value to the last.
    pub(crate) fn hull(&self) -> Option<Range<u64>> {
        let ((_, &(start, _)), (&end, _)) =
            self.0.first_key_value().zip(self.0.last_key_value())?;
        Some(start..end)
    }

    /// The entries that share a byte with `range`, in order.
    pub(crate) fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, &V)> {
        let later = self.0.range(range.start + 1..);
        let entries = later.map(|(&end, (start, value))| (*start..end, value));
        entries.take_while(|(entry, _)| overlap(entry, range))
    }

    /// Gives `range` this value, in place of any that its bytes had.
    pub(crate) fn insert(&mut self, range: Range<u64>, value: V) {
        match self.0.get_mut(&range.end) {
            Some((start, known)) if *start == range.start => *known = value,
            _ if range.is_empty() => {}
            _ => {
                self.remove(&range);
                self.0.insert(range.end, (range.start, value));
            }
        }
    }

    /// Leaves the bytes of `range` with no value.
    pub(crate) fn remove(&mut self, range: &Range<u64>) {
        let first = |map: &Self| map.overlapping(range).next().map(|(entry, _)| entry.end);
        while let Some((end, (start, value))) = first(self).and_then(|it| self.0.remove_entry(&it))
        {
            let rests =
                [start..range.start, range.end..end].into_iter().filter(|it| !it.is_empty());
            self.0.extend(rests.map(|rest| (rest.end, (rest.start, value.clone()))));
        }
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.0.retain(|_, (_, value)| keep(value));
    }
}

pub(crate) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

pub(crate) fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_value_for_each_byte() {
        const LEN: u64 = 5;
        let ranges = || (0..=LEN).flat_map(|start| (start..=LEN).map(move |end| start..end));
        let pairs = || ranges().flat_map(|one| ranges().map(move |other| (one.clone(), other)));
        for ((first, second), removed) in
            pairs().flat_map(|it| ranges().map(move |r| (it.clone(), r)))
        {
            let mut map = RangeMap::default();
            map.insert(first.clone(), 1);
            map.insert(second.clone(), 2);
            map.remove(&removed);
            for byte in 0..LEN {
                let newest =
                    [(&second, 2), (&first, 1)].into_iter().find(|(it, _)| it.contains(&byte));
                let expected = newest.map(|(_, value)| value).filter(|_| !removed.contains(&byte));
                let found: Vec<_> = map.overlapping(&(byte..byte + 1)).map(|(_, &it)| it).collect();
                assert_eq!(found, expected.as_slice(), "{first:?}, {second:?}, {removed:?}");
            }
        }
    }
}
