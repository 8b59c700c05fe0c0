//! Calling a driver as a C program would, with every argument as a machine word.

use std::ffi::{CStr, CString, OsStr};
use std::ptr;

use anygpu_sim::Driver;
use bytemuck::Pod;
use libloading::Library;

pub(super) const NON_BLOCKING: usize = 1;

pub(super) fn at<T: ?Sized>(value: &T) -> usize {
    ptr::from_ref(value).cast::<u8>() as usize
}

pub(super) fn out<T: ?Sized>(value: &mut T) -> usize {
    ptr::from_mut(value).cast::<u8>() as usize
}

pub(super) fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap().to_str().unwrap().into()
}

/// Two cards of each vendor.
pub(super) fn both() -> [Driver; 2] {
    [Driver::cuda(2), Driver::hip(2).version(7, 0)]
}

/// A library. The tests call it in child processes, some of them wrongly on purpose.
pub(super) struct Api {
    library: Library,
    pub(super) is_cuda: bool,
}

impl Api {
    pub(super) fn open(name: impl AsRef<OsStr>) -> Self {
        // SAFETY: the simulators and NVRTC have harmless initialisers.
        Self { library: unsafe { Library::new(name) }.unwrap(), is_cuda: false }
    }

    /// The simulated library with this stem, for the simulated version of ROCm.
    pub(super) fn rocm(stem: &str) -> Self {
        let version = std::env::var("ANYGPU_SIM_HIP_VERSION").unwrap();
        Self::open(format!("lib{stem}.so.{}", &version[..1]))
    }

    /// The simulated driver, not yet initialised.
    pub(super) fn load() -> Self {
        if std::env::var_os("ANYGPU_SIM_HIP_VERSION").is_some() {
            return Self::rocm("amdhip64");
        }
        Self { is_cuda: true, ..Self::open("libcuda.so.1") }
    }

    /// The simulated driver, with device 0 current.
    pub(super) fn ready() -> Self {
        let api = Self::load();
        api.ok("cuInit|hipInit", &[0]);
        api.select(0);
        api
    }

    pub(super) fn has(&self, name: &str) -> bool {
        // SAFETY: the symbol is not used.
        unsafe { self.library.get::<usize>(name.as_bytes()) }.is_ok()
    }

    /// Calls a function, or of `CUDA's|HIP's` the one that this library has.
    pub(super) fn call(&self, names: &str, arguments: &[usize]) -> i32 {
        type W = usize;
        type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W) -> i32;
        let name = names.split_once('|').map_or(names, |it| if self.is_cuda { it.0 } else { it.1 });
        let [a, b, c, d, e, f, g, h, i, j, k] =
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        // SAFETY: on Linux each integer or pointer takes one word, and a callee ignores spare ones.
        // What the words point at is each test's affair.
        unsafe {
            self.library.get::<Function>(name.as_bytes()).unwrap()(a, b, c, d, e, f, g, h, i, j, k)
        }
    }

    #[track_caller]
    pub(super) fn ok(&self, names: &str, arguments: &[usize]) {
        assert_eq!(self.call(names, arguments), 0, "{names}");
    }

    /// Calls a function whose first parameter takes its result.
    #[track_caller]
    pub(super) fn get(&self, names: &str, arguments: &[usize]) -> usize {
        let mut result = 0usize;
        self.ok(names, &[&[out(&mut result)], arguments].concat());
        result
    }

    /// Makes a device current, and returns what a peer copy calls it.
    pub(super) fn select(&self, device: usize) -> usize {
        let handle =
            if self.is_cuda { self.get("cuDevicePrimaryCtxRetain", &[device]) } else { device };
        self.ok("cuCtxSetCurrent|hipSetDevice", &[handle]);
        handle
    }

    pub(super) fn allocate(&self, len: usize) -> usize {
        self.get("cuMemAlloc_v2|hipMalloc", &[len])
    }

    pub(super) fn upload<T: Pod>(&self, values: &[T]) -> usize {
        let address = self.allocate(size_of_val(values));
        self.ok("cuMemcpyHtoD_v2|hipMemcpyHtoD", &[address, at(values), size_of_val(values)]);
        assert_eq!(self.synchronize(), 0);
        address
    }

    #[track_caller]
    pub(super) fn download<T: Pod>(&self, address: usize, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        let arguments = [out(&mut values[..]), address, count * size_of::<T>()];
        self.ok("cuMemcpyDtoH_v2|hipMemcpyDtoH", &arguments);
        values
    }

    #[track_caller]
    pub(super) fn word(&self, address: usize) -> u32 {
        self.download(address, 1)[0]
    }

    pub(super) fn fill(&self, address: usize, value: usize, stream: usize) {
        self.ok("cuMemsetD32Async|hipMemsetD32Async", &[address, value, 1, stream]);
    }

    pub(super) fn stream(&self, flags: usize) -> usize {
        self.get("cuStreamCreate|hipStreamCreateWithFlags", &[flags])
    }

    pub(super) fn event(&self) -> usize {
        self.get("cuEventCreate|hipEventCreateWithFlags", &[0])
    }

    pub(super) fn synchronize(&self) -> i32 {
        self.call("cuCtxSynchronize|hipDeviceSynchronize", &[])
    }

    /// Compiles with hipRTC or NVRTC, as `prefix` says. Gives the output, or the log.
    pub(super) fn compile(
        &self,
        prefix: &str,
        source: &str,
        option: &CStr,
    ) -> Result<Vec<u8>, String> {
        let source = CString::new(source).unwrap();
        let program = self.get(&format!("{prefix}CreateProgram"), &[at(&*source), at(c"test")]);
        let code = self.call(&format!("{prefix}CompileProgram"), &[program, 1, at(&at(option))]);
        let output = if prefix == "nvrtc" { "PTX" } else { "Code" };
        let (what, mut len) = (if code == 0 { output } else { "ProgramLog" }, 0usize);
        self.ok(&format!("{prefix}Get{what}Size"), &[program, out(&mut len)]);
        let mut bytes = vec![0u8; len];
        self.ok(&format!("{prefix}Get{what}"), &[program, out(&mut bytes[..])]);
        self.ok(&format!("{prefix}DestroyProgram"), &[at(&program)]);
        if code == 0 { Ok(bytes) } else { Err(String::from_utf8_lossy(&bytes).into()) }
    }

    /// Gives a module, or a code and the log.
    pub(super) fn module(&self, image: &[u8]) -> Result<usize, (i32, String)> {
        let (image, mut module, mut log) = ([image, &[0]].concat(), 0usize, [0u8; 256]);
        let (options, mut values) = ([5u32, 6], [out(&mut log), 256]);
        let arguments = [out(&mut module), at(&image[..]), 2, at(&options), out(&mut values)];
        match self.call("cuModuleLoadDataEx|hipModuleLoadDataEx", &arguments) {
            0 => Ok(module),
            code => Err((code, text(&log))),
        }
    }

    pub(super) fn function(&self, module: usize, name: &str) -> usize {
        let name = CString::new(name).unwrap();
        self.get("cuModuleGetFunction|hipModuleGetFunction", &[module, at(&*name)])
    }

    /// Launches a two-dimensional grid on the default stream.
    pub(super) fn launch(&self, function: usize, shape: [[usize; 2]; 2], values: &[usize]) -> i32 {
        let ([grid, block], pointers) = (shape, values.iter().map(at).collect::<Vec<_>>());
        let arguments =
            [function, grid[0], grid[1], 1, block[0], block[1], 1, 0, 0, at(&pointers[..])];
        self.call("cuLaunchKernel|hipModuleLaunchKernel", &arguments)
    }
}

/// One block of `threads`.
pub(super) fn block(threads: usize) -> [[usize; 2]; 2] {
    [[1, 1], [threads, 1]]
}
