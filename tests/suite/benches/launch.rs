//! The host's instructions in a warm launch with three buffers, beside cudarc's safe launch, and
//! in the other ways to queue one.
//!
//! Each subject runs under valgrind's callgrind, on a simulated driver. Counting stops inside the
//! driver, so it stands for one that does no work. The simulators need Linux.

use std::error::Error;
use std::process::Command;
use std::{env, fs};

use anygpu::{Device, DeviceKind, Grid, Kernel};
use anygpu_sim::{Driver, Simulation};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Subject = fn() -> Outcome;

/// Enough to take in a fair share of the fences that anygpu records now and then.
const LAUNCHES: u32 = 2000;
const LAUNCHES_IN_GRAPH: u32 = 100;
const SUBJECT_VARIABLE: &str = "ANYGPU_BENCH_SUBJECT";

const SUBJECTS: [(&str, Subject); 11] = [
    ("anygpu, CUDA", || anygpu(DeviceKind::CUDA, Way::Plain)),
    ("anygpu, CUDA, under a guard", || anygpu(DeviceKind::CUDA, Way::Guarded)),
    ("anygpu, CUDA, after a profiler", || anygpu(DeviceKind::CUDA, Way::AfterProfiler)),
    ("anygpu, CUDA, indirect", || anygpu(DeviceKind::CUDA, Way::Indirect)),
    ("anygpu, CUDA, in a graph of 100", || anygpu(DeviceKind::CUDA, Way::Replayed)),
    ("anygpu, HIP", || anygpu(DeviceKind::HIP, Way::Plain)),
    ("anygpu, HIP, under a guard", || anygpu(DeviceKind::HIP, Way::Guarded)),
    ("anygpu, HIP, indirect", || anygpu(DeviceKind::HIP, Way::Indirect)),
    ("anygpu, HIP, in a graph of 100", || anygpu(DeviceKind::HIP, Way::Replayed)),
    ("cudarc, default stream", || cudarc(false)),
    ("cudarc, new stream", || cudarc(true)),
];

#[derive(PartialEq)]
enum Way {
    Plain,
    Guarded,
    AfterProfiler,
    Indirect,
    Replayed,
}

/// Every function of the drivers that a subject calls while it is measured.
const DRIVER_FUNCTIONS: [&str; 17] = [
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuEventCreate",
    "cuEventQuery",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuGraphLaunch",
    "cuLaunchKernel",
    "cuStreamWaitEvent",
    "cuThreadExchangeStreamCaptureMode",
    "hipEvent*",
    "hipGetDevice",
    "hipGraphLaunch",
    "hipModuleLaunchKernel",
    "hipSetDevice",
    "hipStream*",
    "hipThreadExchangeStreamCaptureMode",
];

const WGSL: &str = "
    @group(0) @binding(0) var<storage, read_write> total: array<u32>;
    @group(0) @binding(1) var<storage> a: array<u32>;
    @group(0) @binding(2) var<storage> b: array<u32>;
    @compute @workgroup_size(1) fn main() { total[0] += a[0] + b[0]; }";

const PTX: &str = "
    .version 6.3
    .target sm_70
    .address_size 64
    .visible .entry accumulate(.param .u64 total, .param .u64 a, .param .u64 b) {
        .reg .u64 %p<3>;
        .reg .u32 %v<3>;
        ld.param.u64 %p0, [total]; ld.param.u64 %p1, [a]; ld.param.u64 %p2, [b];
        ld.global.u32 %v0, [%p0]; ld.global.u32 %v1, [%p1]; ld.global.u32 %v2, [%p2];
        add.u32 %v0, %v0, %v1; add.u32 %v0, %v0, %v2;
        st.global.u32 [%p0], %v0;
        ret;
    }";

fn main() -> Outcome {
    if let Ok(wanted) = env::var(SUBJECT_VARIABLE) {
        return SUBJECTS.iter().find(|(name, _)| *name == wanted).ok_or("no such subject")?.1();
    }
    println!("Instructions for each launch, outside the simulated driver:");
    SUBJECTS.into_iter().try_for_each(|(name, _)| {
        println!("{:>6}  {name}", instructions(name)? / u64::from(LAUNCHES));
        Ok(())
    })
}

/// Runs this program again as `subject`, and counts what it does within [`measured`].
fn instructions(subject: &str) -> Outcome<u64> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new("valgrind");
    command
        .args(["--tool=callgrind", "--callgrind-out-file=counts"])
        .args(["--zero-before=launch::measured", "--dump-after=launch::measured"])
        .args(DRIVER_FUNCTIONS.map(|function| format!("--toggle-collect={function}")))
        .arg("--collect-atstart=yes")
        .arg(env::current_exe()?)
        .env(SUBJECT_VARIABLE, subject)
        .current_dir(&folder);
    let simulation = Simulation::of(Driver::cuda(2)).and(Driver::hip(2));
    let (output, _) =
        simulation.output(&mut command).map_err(|cause| format!("cannot run valgrind: {cause}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let counts = fs::read_to_string(folder.path().join("counts.1"))?;
    let total = counts.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.ok_or("callgrind gave no total")?.parse()?)
}

#[inline(never)]
fn measured(calls: u32, call: &mut dyn FnMut() -> Outcome) -> Outcome {
    (0..calls).try_for_each(|_| call())
}

/// Each `call` makes so many `launches`. It returns what they should add up to.
fn warm_and_measure(launches: u32, mut call: impl FnMut() -> Outcome) -> Outcome<u32> {
    call()?;
    measured(LAUNCHES / launches, &mut call)?;
    Ok(3 * (LAUNCHES + launches))
}

fn check(total: &[u32], expected: u32) -> Outcome {
    if total == [expected] { Ok(()) } else { Err("the total is wrong".into()) }
}

/// The second card is not a HIP thread's own, so without a guard both vendors must switch to it.
fn anygpu(kind: DeviceKind, way: Way) -> Outcome {
    let (device, kernel) = (Device::open(kind.device(1))?, Kernel::wgsl(WGSL)?);
    let _guard = (way == Way::Guarded).then(|| device.enter()).transpose()?;
    if way == Way::AfterProfiler {
        device.profile()?.finish()?;
    }
    let (mut total, a, b) =
        (device.upload(&[0u32])?, device.upload(&[1u32])?, device.upload(&[2u32])?);
    let mut launch = || device.launch(&kernel, Grid::groups(1), (&mut total, &a, &b));
    let expected = match way {
        Way::Indirect => {
            let groups = device.upload(&[1; 3])?;
            warm_and_measure(1, || {
                Ok(device.launch_indirect(&kernel, &groups, (&mut total, &a, &b))?)
            })
        }
        Way::Replayed => {
            let graph = device.capture(|_| (0..LAUNCHES_IN_GRAPH).try_for_each(|_| launch()))?;
            warm_and_measure(LAUNCHES_IN_GRAPH, || Ok(device.replay(&graph)?))
        }
        _ => warm_and_measure(1, || Ok(launch()?)),
    }?;
    check(&total.to_vec()?, expected)
}

/// With a stream of its own, cudarc orders buffers across streams, as anygpu always does.
fn cudarc(has_own_stream: bool) -> Outcome {
    let context = CudaContext::new(1)?;
    let stream = if has_own_stream { context.new_stream()? } else { context.default_stream() };
    let kernel = context.load_module(Ptx::from_src(PTX))?.load_function("accumulate")?;
    let upload = |value: u32| stream.clone_htod(&[value]);
    let (mut total, a, b) = (upload(0)?, upload(1)?, upload(2)?);
    let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    let expected = warm_and_measure(1, || {
        let mut launch = stream.launch_builder(&kernel);
        // SAFETY: those are the kernel's parameters, and it touches the first element of each.
        unsafe { launch.arg(&mut total).arg(&a).arg(&b).launch(shape) }?;
        Ok(())
    })?;
    let total = stream.clone_dtoh(&total)?;
    stream.synchronize()?;
    check(&total, expected)
}
