//! An open device.

mod code;
mod engine;
mod guard;
mod timeline;

use std::fmt;
use std::sync::{Arc, Weak};

use bytemuck::Pod;

use crate::{
    Arguments, Buffer, DeviceId, DeviceInfo, Grid, Kernel, Result, Selection, discovery, hal,
    launch,
};
pub(crate) use engine::Engine;
pub use guard::Guard;
pub(crate) use timeline::Resource;

/// An open device. Cloning is cheap, and so is opening one that is open already.
///
/// It stays open while any handle to it, or any buffer on it, is alive.
#[derive(Clone)]
pub struct Device(Arc<Engine>);

impl Device {
    /// The device that `ANYGPU_DEVICE` names, or else the best one that opens.
    ///
    /// Discrete GPUs come first, then integrated ones, the CPU backend, and software adapters.
    /// Among GPUs of one class, a vendor's own backend comes before wgpu. Left out are any device
    /// with a known [defect](Self::defect), and the wgpu adapters of a vendor whose cards a
    /// `*_VISIBLE_DEVICES` variable restricts.
    pub fn best() -> Result<Self> {
        Ok(Self::select()?.device)
    }

    /// As [`best`](Self::best), and also says what was passed over and why.
    pub fn select() -> Result<Selection> {
        Selection::make()
    }

    /// Opens a device. It loads that device's backend, and no other.
    ///
    /// ```
    /// let device = anygpu::Device::open("cpu:0".parse()?)?;
    /// # Ok::<(), anygpu::Error>(())
    /// ```
    pub fn open(id: DeviceId) -> Result<Self> {
        discovery::open(id)
    }

    /// Its name, such as `cuda:1`.
    pub fn id(&self) -> DeviceId {
        self.0.id
    }

    /// Its product name, class, memory, limits and features.
    pub fn info(&self) -> &DeviceInfo {
        self.0.info
    }

    /// Bytes that could be allocated now, where the driver says.
    pub fn free_bytes(&self) -> Option<u64> {
        self.0.raw()?.free_bytes()
    }

    /// How the device is known to compute wrongly, if it is.
    pub fn defect(&self) -> Option<String> {
        self.0.raw()?.defect()
    }

    /// A buffer of `len` zeroed elements.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::initialised(self, len, |mut all| all.fill(T::zeroed()))
    }

    /// A buffer that holds a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::initialised(self, data.len(), |mut all| all.copy_from_slice(data))
    }

    /// Compiles `kernel` for this device now, rather than at its first launch.
    pub fn prepare(&self, kernel: &Kernel) -> Result<()> {
        self.code(kernel).map(drop)
    }

    /// Checks the arguments, and queues `kernel` over `grid`. An empty grid does nothing.
    ///
    /// `arguments` is a tuple in the order of [`Kernel::parameters`], or [`Args`](crate::Args).
    /// If the check fails, nothing is queued and no buffer changes.
    pub fn launch(&self, kernel: &Kernel, grid: Grid, arguments: impl Arguments) -> Result<()> {
        launch::launch(self, kernel, grid, arguments.bind(kernel)?.as_ref())
    }

    /// Waits for all work queued so far, and reports any that was skipped for a poisoned input.
    pub fn synchronize(&self) -> Result<()> {
        self.0.drain()?;
        self.0.take_skipped()
    }

    /// Makes this the thread's [current](Self::current) device, and the vendor's current context,
    /// until the guard is dropped. Nothing in anygpu needs that: it is for code that wants an
    /// ambient device, and for foreign libraries.
    pub fn enter(&self) -> Result<Guard> {
        Guard::enter(self)
    }

    /// Runs `body` with this device [entered](Self::enter).
    pub fn scope<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let _guard = self.enter()?;
        Ok(body())
    }

    /// The device of this thread's newest live [`Guard`].
    pub fn current() -> Option<Self> {
        guard::current()
    }

    pub(crate) fn new(
        id: DeviceId,
        info: &'static DeviceInfo,
        raw: Box<dyn hal::Device>,
    ) -> hal::Result<Self> {
        Ok(Self(Arc::new(Engine::new(id, info, raw)?)))
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0
    }

    pub(crate) fn downgrade(&self) -> WeakDevice {
        WeakDevice(Arc::downgrade(&self.0))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.id()).field(&self.info().name).finish()
    }
}

/// A handle that does not keep the device open.
pub(crate) struct WeakDevice(Weak<Engine>);

impl WeakDevice {
    pub(crate) fn upgrade(&self) -> Option<Device> {
        self.0.upgrade().map(Device)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}
