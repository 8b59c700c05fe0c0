//! Another library in the process, which calls the simulated drivers for itself.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use anygpu::Device;
use libloading::Library;

use crate::vendor::Vendor;

/// Calls a function of `$vendor`'s library, and gives its status.
macro_rules! call {
    ($vendor:expr, $name:expr, $($argument:expr => $ty:ty),*) => {{
        // SAFETY: the library is the simulated driver, and is never unloaded.
        let library = ManuallyDrop::new(unsafe { Library::new($vendor.file()) }.unwrap());
        // SAFETY: each use gives the function's own prototype, and valid pointers.
        unsafe {
            let function = library.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name.as_bytes());
            function.unwrap()($($argument),*)
        }
    }};
}

impl Vendor {
    /// The file that anygpu loaded.
    fn file(self) -> String {
        self.detail("library").unwrap()
    }

    /// How many devices the driver itself says there are.
    pub(crate) fn drivers_count(self) -> usize {
        let (name, mut count) = (self.pick("cuDeviceGetCount", "hipGetDeviceCount"), 0);
        // Where it fails, there are none.
        call!(self, name, &raw mut count => *mut c_int);
        count as usize
    }

    /// The thread's raw context, or its HIP device.
    pub(crate) fn current(self) -> usize {
        let (mut context, mut ordinal) = (0, 0);
        let status = match self {
            Self::Cuda => call!(self, "cuCtxGetCurrent", &raw mut context => *mut usize),
            Self::Hip => call!(self, "hipGetDevice", &raw mut ordinal => *mut c_int),
        };
        assert_eq!(status, 0);
        self.pick(context, ordinal as usize)
    }

    /// What [`current`](Self::current) gives while a card is current. It retains a CUDA context,
    /// until [`release`](Self::release).
    pub(crate) fn retain(self, ordinal: c_int) -> usize {
        let mut context = ordinal as usize;
        if self == Self::Cuda {
            let name = "cuDevicePrimaryCtxRetain";
            assert_eq!(call!(self, name, &raw mut context => *mut usize, ordinal => c_int), 0);
        }
        context
    }

    pub(crate) fn release(self, ordinal: c_int) {
        if self == Self::Cuda {
            assert_eq!(call!(self, "cuDevicePrimaryCtxRelease_v2", ordinal => c_int), 0);
        }
    }

    pub(crate) fn set_current(self, current: usize) {
        let status = match self {
            Self::Cuda => call!(self, "cuCtxSetCurrent", current => usize),
            Self::Hip => call!(self, "hipSetDevice", current as c_int => c_int),
        };
        assert_eq!(status, 0);
    }

    /// Queues the writing of one word, and says whether that succeeded.
    pub(crate) fn fill_word(self, stream: *mut c_void, target: *mut f32, value: f32) -> bool {
        let (name, bits) = (self.pick("cuMemsetD32Async", "hipMemsetD32Async"), value.to_bits());
        0 == call!(self, name, target => *mut f32, bits => u32, 1 => usize, stream => *mut c_void)
    }

    pub(crate) fn allocate(self, device: &Device, bytes: usize) -> ForeignMemory {
        let (name, mut start) = (self.pick("cuMemAlloc_v2", "hipMalloc"), 0);
        let _guard = device.enter().unwrap();
        assert_eq!(call!(self, name, &raw mut start => *mut usize, bytes => usize), 0);
        ForeignMemory { vendor: self, device: device.clone(), start }
    }

    /// Makes the next call of `function` return `code`.
    pub(crate) fn fail_next(self, function: &str, code: i32) {
        self.inject(&format!("{function}@1={code}"));
    }

    pub(crate) fn inject(self, fault: &str) {
        let fault = CString::new(fault).unwrap();
        assert_eq!(call!(self, "anygpu_sim_inject", fault.as_ptr() => *const c_char), 0);
    }
}

/// Device memory that anygpu did not allocate.
pub(crate) struct ForeignMemory {
    vendor: Vendor,
    device: Device,
    start: usize,
}

impl ForeignMemory {
    pub(crate) fn start(&self) -> *mut u8 {
        self.start as *mut u8
    }
}

impl Drop for ForeignMemory {
    fn drop(&mut self) {
        let (name, _guard) = (self.vendor.pick("cuMemFree_v2", "hipFree"), self.device.enter());
        // It fails after a fault or a shutdown. Otherwise the simulator reports a leak.
        call!(self.vendor, name, self.start => usize);
    }
}
