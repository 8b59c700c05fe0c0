//! [`Guard`]: the thread's current device, for foreign libraries. anygpu itself never needs one.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::handle::Device;
use crate::hal::ErrorKind::Unsupported;
use crate::{Operation, Result, hal};

/// Keeps a device [current](Device::current) on this thread.
///
/// The newest live guard is current, in whatever order guards are dropped. The last to go restores
/// what the vendor's API had current before, a foreign context or none included. A guard that is
/// forgotten stays entered.
///
/// It cannot leave its thread:
///
/// ```compile_fail,E0277
/// let guard = anygpu::Device::best().unwrap().enter().unwrap();
/// std::thread::spawn(move || drop(guard));
/// ```
#[derive(Debug)]
#[must_use = "the device is current only until the guard is dropped"]
pub struct Guard {
    serial: u64,
    not_send: PhantomData<*const ()>,
}

struct Entered {
    serial: u64,
    device: Device,
    /// What to make current when no newer guard of the same backend remains.
    previous: hal::Ambient,
}

thread_local! {
    /// Oldest first. No driver is called while it is borrowed.
    static ENTERED: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) };
}

impl Device {
    /// Makes this the thread's [current](Self::current) device, and the vendor's current context,
    /// until the guard is dropped. Nothing in anygpu needs that: it is for code that wants a
    /// current device, and for foreign libraries.
    pub fn enter(&self) -> Result<Guard> {
        let entered = ENTERED.try_with(|all| {
            let previous = self.driver().call(Operation::Enter, |raw| raw.enter())?;
            let mut all = all.borrow_mut();
            let serial = all.last().map_or(0, |newest| newest.serial + 1);
            all.push(Entered { serial, device: self.clone(), previous });
            Ok(Guard { serial, not_send: PhantomData })
        });
        let why = "the thread is exiting";
        entered.map_err(|_| self.driver().error(Operation::Enter, Unsupported, why))?
    }

    /// Runs `body` with this device [entered](Self::enter).
    pub fn scope<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let _guard = self.enter()?;
        Ok(body())
    }

    /// The device of this thread's newest live [`Guard`].
    pub fn current() -> Option<Self> {
        ENTERED.try_with(|all| Some(all.borrow().last()?.device.clone())).ok()?
    }
}

impl Guard {
    /// Takes this guard off the list, and says whether its backend's context must be restored. If a
    /// newer guard of that backend is still alive, it takes over that duty.
    fn leave(&self, all: &mut Vec<Entered>) -> Option<(Entered, bool)> {
        let position = all.iter().rposition(|entry| entry.serial == self.serial)?;
        let left = all.remove(position);
        let kind = left.device.id().kind();
        let next = all[position..].iter_mut().find(|newer| newer.device.id().kind() == kind);
        let restore = next.map(|next| next.previous = left.previous).is_none();
        Some((left, restore))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let Ok(Some((left, true))) = ENTERED.try_with(|all| self.leave(&mut all.borrow_mut()))
            && let Some(raw) = left.device.driver().raw()
        {
            // SAFETY: `previous` came from `enter` on a device of this backend, and on this thread,
            // since the list is the thread's own.
            unsafe { raw.restore(left.previous) }
        }
    }
}
