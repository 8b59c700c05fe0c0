//! Comparing results, and making inputs.

use std::fmt::{Debug, Display};

use anygpu::{Device, Feature};
use bytemuck::Pod;

pub(crate) type Checked<T = ()> = Result<T, Stop>;

/// Why a case ended early.
pub(crate) enum Stop {
    Failed(String),
    Skipped(String),
}

impl From<anygpu::Error> for Stop {
    fn from(error: anygpu::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Runs `body`, and says `what` it was doing if it fails.
pub(crate) fn during(what: impl Display, body: impl FnOnce() -> Checked) -> Checked {
    body().map_err(|stop| match stop {
        Stop::Failed(message) => Stop::Failed(format!("{what}: {message}")),
        skipped @ Stop::Skipped(_) => skipped,
    })
}

pub(crate) fn ensure(holds: bool, otherwise: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Stop::Failed(otherwise.to_string())) }
}

/// Skips the case unless `device` has all of `features`.
pub(crate) fn needs(device: &Device, features: &[Feature]) -> Checked {
    let lacking = features.iter().find(|&&feature| !device.info().features.contains(feature));
    lacking.map_or(Ok(()), |feature| Err(Stop::Skipped(format!("it lacks {feature}"))))
}

pub(crate) fn same<T: PartialEq + Debug>(got: &[T], expected: &[T]) -> Checked {
    if got == expected { Ok(()) } else { agree(got, expected, T::eq) }
}

/// Each value is within `tolerance` of what is expected, relative to the greater of that and 1.
pub(crate) fn close(got: &[f32], expected: &[f64], tolerance: f64) -> Checked {
    agree(got, expected, |&got, &expected| {
        (f64::from(got) - expected).abs() <= tolerance * expected.abs().max(1.0)
    })
}

fn agree<G: Debug, E: Debug>(
    got: &[G],
    expected: &[E],
    accept: impl Fn(&G, &E) -> bool,
) -> Checked {
    let len = got.len();
    ensure(len == expected.len(), format_args!("got {len} values, expected {}", expected.len()))?;
    let mut wrong = (0..len).filter(|&index| !accept(&got[index], &expected[index]));
    let Some(first) = wrong.next() else { return Ok(()) };
    Err(Stop::Failed(format!(
        "{} of {len} values are wrong; at index {first}, got {:?} and expected {:?}",
        wrong.count() + 1,
        got[first],
        expected[first],
    )))
}

/// `len` values of arbitrary bytes, the same for the same `seed`.
pub(crate) fn noise<T: Pod>(seed: u64, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// `len` numbers between `low` and `high`, the same for the same `seed`.
pub(crate) fn floats(seed: u64, len: usize, low: f32, high: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| low + (high - low) * random.f32()).collect()
}

/// `len` bytes with a prime period, so that a misplaced piece shows. It is quick to make.
pub(crate) fn long_noise(seed: u64, len: usize) -> Vec<u8> {
    const PERIOD: usize = 65_521;
    let mut bytes = noise::<u8>(seed, PERIOD).repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_a_wrong_length_and_nan_all_fail() {
        assert!(same(&[1, 2], &[1, 2]).is_ok());
        assert!(same(&[1, 2], &[1, 3]).is_err());
        assert!(same(&[1, 2], &[1, 2, 3]).is_err());
        assert!(close(&[100.0], &[100.5], 0.01).is_ok());
        assert!(close(&[100.0], &[102.0], 0.01).is_err());
        assert!(close(&[f32::NAN], &[0.0], 0.01).is_err());
    }
}
