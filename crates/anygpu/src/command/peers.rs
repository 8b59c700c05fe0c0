//! Direct copies between devices.
//!
//! A driver may offer a direct path and report success while the bus drops the data. So each
//! ordered pair carries a test pattern first.

use std::sync::Arc;

use super::sink::Sink;
use super::value::Steps;
use crate::device::Step;
use crate::memory::{Effect, Extent, Use};
use crate::{Device, Error, Operation, Result, hal};

/// Many pages, since some broken paths carry the first.
const PATTERN_WORDS: u32 = 64 << 10;

/// Whether `target` can copy from `source`, another device, without the host.
pub(crate) fn is_direct(target: &Device, source: &Device) -> Result<bool> {
    target.driver().check(Operation::Copy)?;
    source.driver().check(Operation::Copy)?;
    if target.id().kind() != source.id().kind() {
        return Ok(false);
    }
    // The lock is held during the test, so that each pair is tested once. The test locks no
    // other device's list.
    let mut verdicts = target.state().peers.lock();
    let key = Arc::downgrade(source.driver());
    if let Some(&(_, is_direct)) = verdicts.iter().find(|(known, _)| known.ptr_eq(&key)) {
        return Ok(is_direct);
    }
    let outcome = carries_pattern(target, source);
    tracing::debug!(from = %source.id(), to = %target.id(), ?outcome, "tested a direct copy");
    let is_direct = match outcome {
        Err(error @ Error::Lost { .. }) => return Err(error),
        // Running out of memory says nothing about the path, so the next copy tests again.
        Err(Error::OutOfMemory { .. }) => return Ok(false),
        outcome => outcome.unwrap_or(false),
    };
    verdicts.retain(|(known, _)| known.strong_count() > 0);
    verdicts.push((key, is_direct));
    Ok(is_direct)
}

/// Overwrites `target`, which comes from an exclusive borrow, with `source` of the same length. That
/// is on a device from which the sink's copies [directly](is_direct).
pub(super) fn copy(sink: Sink<'_>, target: Extent<'_>, source: Extent<'_>) -> Result<()> {
    send(sink, Use::overwrite(target), source)
}

fn send(sink: Sink<'_>, target: Use<'_>, source: Extent<'_>) -> Result<()> {
    let step = Step::CopyFromPeer { target: target.extent.region(), source: source.region() };
    let (uses, steps) = ([Use::read(source), target], [step]);
    // SAFETY: the devices are connected, and the two sides are equal in length and not empty.
    sink.send(&unsafe { Steps::new(Operation::Copy, &uses, &steps) })
}

fn carries_pattern(target: &Device, source: &Device) -> Result<bool> {
    let peer = source.driver().raw().ok_or(Error::Forked { device: source.id() })?;
    let connect = |raw: &dyn hal::Device| raw.connect(peer);
    if target.driver().try_call(Operation::Copy, connect)?.is_none() {
        return Ok(false);
    }
    // No word is zero, and none is like another.
    let pattern: Vec<u32> = (1..=PATTERN_WORDS).map(|it| it.wrapping_mul(0x9E37_79B1)).collect();
    let bytes: &[u8] = bytemuck::cast_slice(&pattern);
    // Queues of their own keep the test from waiting for the user's work.
    let ((there, _in_use), (here, _also_in_use)) =
        (source.acquire_queue()?, target.acquire_queue()?);
    let (sender, receiver) = (Sink::new(source, &there, None), Sink::new(target, &here, None));
    let (sent, received) =
        (sender.allocate(bytes.len() as u64)?, receiver.allocate(bytes.len() as u64)?);
    sender.upload(sent.borrow(), bytes)?;
    // Its zeros are written first, since a reused block could hold an earlier test's pattern.
    send(receiver, Use { extent: received.borrow(), effect: Effect::Update }, sent.borrow())?;
    let mut arrived = vec![0; bytes.len()];
    receiver.download(&mut arrived, received.borrow())?;
    if arrived != bytes {
        tracing::warn!(from = %source.id(), to = %target.id(), "direct copies lose data");
    }
    Ok(arrived == bytes)
}
