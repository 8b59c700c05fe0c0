//! A job that uses everything, carries on after any error, and checks whatever it can still read.
//!
//! The host keeps what each buffer should hold. A step that fails must leave its target as it was,
//! or unreadable.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use anygpu::{Buffer, Device, DeviceKind, Grid, Kernel, Result, Stream, Strided};

use crate::native;
use crate::vendor::Vendor;

/// The functions that the job must call, which show that it takes the paths it is meant to.
pub(super) const CUDA_FUNCTIONS: &str = "cuStreamWaitEvent cuEventQuery
    cuEventElapsedTime cuMemHostAlloc cuMemcpy2DAsync_v2 cuMemcpyDtoDAsync_v2 cuMemcpyPeerAsync
    cuPointerGetAttribute cuFuncSetAttribute cuLaunchKernel cuMemsetD32Async cuGraphLaunch
    cuGraphAddKernelNode_v2 cuGraphAddMemsetNode cuGraphAddMemcpyNode
    cuOccupancyMaxActiveBlocksPerMultiprocessor";
pub(super) const HIP_FUNCTIONS: &str = "hipStreamWaitEvent hipEventQuery
    hipEventElapsedTime hipHostMalloc hipMemcpy2DAsync hipMemcpyDtoDAsync hipMemcpyPeerAsync
    hipPointerGetAttribute hipFuncGetAttribute hipModuleLaunchKernel hipMemsetD32Async
    hipGraphLaunch hipGraphAddKernelNode hipGraphAddMemsetNode hipGraphAddMemcpyNode
    hipGraphAddMemcpyNode1D hipModuleOccupancyMaxActiveBlocksPerMultiprocessor";

/// Two rows at a pitch that every driver takes.
const LEN: usize = 256;
/// Enough for a copy between backends to go through pinned staging.
const LONG: usize = 17 << 10;
/// How many elements a kernel works on.
const FEW: usize = 8;

/// Runs the job, and gives the number of errors that it met.
pub(super) fn run(vendor: Vendor) -> u32 {
    let job = Job { vendor, errors: Cell::new(0) };
    job.tolerate(job.everything());
    job.errors.get()
}

struct Job {
    vendor: Vendor,
    errors: Cell<u32>,
}

/// A buffer, and what it should hold.
struct Known {
    buffer: Buffer<f32>,
    expected: Vec<f32>,
}

impl Known {
    fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self { buffer: stream.zeros(len)?, expected: vec![0.0; len] })
    }

    fn counting(stream: &Stream, len: usize, from: usize) -> Result<Self> {
        let expected: Vec<_> = (from..from + len).map(|it| it as f32).collect();
        Ok(Self { buffer: stream.upload(&expected)?, expected })
    }
}

impl Job {
    fn everything(&self) -> Result<()> {
        let open = |ordinal| Device::open(self.vendor.kind().device(ordinal));
        let (here, peer) = (open(1)?, open(0)?);
        let (first, second) = (here.default_stream(), here.create_stream()?);
        let (mut x, mut y) = (Known::counting(&first, LEN, 1)?, Known::zeros(&second, LEN)?);

        // The rest of the job shows that a call can enter the device for itself.
        let guard = self.tolerate(here.enter());
        self.tolerate(self.kernels([&first, &second], &mut x, &mut y));
        self.tolerate(self.transfers([&first, &second], &mut x, &mut y));
        self.tolerate(self.graphs([&first, &second], &mut x, &mut y));
        self.tolerate(self.slices(&second, &mut x, &y));
        self.tolerate(self.interop(&second, &mut x, &y));
        self.tolerate(self.reuse([&first, &second], &mut y));
        drop(guard);
        self.tolerate(self.between_devices(&second, &peer, &mut x, &mut y));

        self.verify(&x);
        self.verify(&y);
        self.tolerate(here.synchronize());
        // This is dropped with its work still queued.
        second.fill(&mut x.buffer, 1.0)
    }

    fn kernels(&self, [first, second]: [&Stream; 2], x: &mut Known, y: &mut Known) -> Result<()> {
        let (grid, saxpy, add) = (Grid::threads(FEW), native::portable_saxpy(), add_one()?);
        let start = first.record_timed();
        if self.did(first.launch(&add, grid, (&mut x.buffer,))) {
            x.expected[..FEW].iter_mut().for_each(|it| *it += 1.0);
        }
        if self.did(second.launch(&saxpy, grid, (2.0f32, &x.buffer, y.buffer.slice_mut(..FEW)?))) {
            (0..FEW).for_each(|at| y.expected[at] += 2.0 * x.expected[at]);
        }
        // It must not overtake the launch that reads it.
        if self.did(first.fill(x.buffer.slice_mut(..2)?, 0.5)) {
            x.expected[..2].fill(0.5);
        }
        self.tolerate(second.record().and_then(|event| first.wait(&event)));
        self.tolerate(first.is_idle());
        first.record_timed()?.elapsed_since(&start?).map(drop)
    }

    fn transfers(&self, [first, second]: [&Stream; 2], x: &mut Known, y: &mut Known) -> Result<()> {
        // The second has a pitch that CUDA refuses.
        for (stride, stream) in [(LEN / 2, first), (5, second)] {
            let shape = Strided::rows(3, 2).source_row_stride(stride).target_row_stride(stride);
            if self.did(stream.copy_strided(y.buffer.slice_mut(9..)?, &x.buffer, shape)) {
                (0..3).chain(stride..stride + 3).for_each(|at| y.expected[9 + at] = x.expected[at]);
            }
        }
        let mut pinned = first.device().pinned::<f32>(FEW)?;
        pinned.fill(77.0);
        let upload = self.tolerate(first.upload_async(x.buffer.slice_mut(LEN - FEW..)?, pinned));
        if upload.is_some() {
            x.expected[LEN - FEW..].fill(77.0);
        }
        // Its memory must outlive it.
        drop(self.tolerate(first.download_async(&y.buffer, vec![0.0; LEN])));
        let download = second.download_async(&x.buffer, vec![0.0; LEN]).and_then(block_on);
        if let Some(arrived) = self.tolerate(download) {
            assert!(arrived == x.expected, "a download gave wrong data");
        }
        if let Some(mut pinned) = upload.and_then(|upload| self.tolerate(upload.wait())) {
            pinned.fill(-1.0);
        }
        block_on(first.record()?)
    }

    fn graphs(&self, [first, second]: [&Stream; 2], x: &mut Known, y: &mut Known) -> Result<()> {
        let (add, groups) = (add_one()?, first.upload(&[1u32; 3])?);
        let added = |x: &mut Known| x.expected[..FEW].iter_mut().for_each(|it| *it += 1.0);
        if self.did(second.launch_indirect(&add, &groups, (&mut x.buffer,))) {
            added(x);
        }
        // A capture that fails must leave both as they were.
        let graph = first.device().capture(|stream| {
            stream.fill(x.buffer.slice_mut(1..2)?, 6.0)?;
            stream.launch_indirect(&add, &groups, (&mut x.buffer,))?;
            stream.copy(y.buffer.slice_mut(..2)?, x.buffer.slice(..2)?)?;
            let shape = Strided::rows(1, 2).source_row_stride(1).target_row_stride(3);
            stream.copy_strided(y.buffer.slice_mut(2..)?, &x.buffer, shape)
        })?;
        // The graph keeps these alive, and is itself dropped with its work still queued.
        drop((add, groups));
        for stream in [first, second] {
            if self.did(stream.replay(&graph)) {
                x.expected[1] = 6.0;
                added(x);
                for (target, source) in [(0, 0), (1, 1), (2, 0), (5, 1)] {
                    y.expected[target] = x.expected[source];
                }
            }
        }
        Ok(())
    }

    fn slices(&self, stream: &Stream, x: &mut Known, y: &Known) -> Result<()> {
        if let Some(slice) = self.tolerate(y.buffer.map()) {
            assert!(*slice == *y.expected, "a lent slice has wrong data");
        }
        if let Some(mut slice) = self.tolerate(x.buffer.map_mut()) {
            assert!(*slice == *x.expected, "a lent slice has wrong data");
            // If its way back to the card fails, the buffer must become unreadable.
            (slice[3], x.expected[3]) = (8.0, 8.0);
        }
        let expected = vec![5.0; FEW];
        let buffer = Buffer::from_vec(stream.device(), expected.clone())?;
        let mut moved = Known { buffer, expected };
        self.copy(stream, &mut moved, x, 4)?;
        assert!(moved.buffer.into_vec()? == moved.expected, "a vector came back with wrong data");
        Ok(())
    }

    fn interop(&self, stream: &Stream, x: &mut Known, y: &Known) -> Result<()> {
        let mut loan = stream.lend()?;
        let third = loan.pointer_mut(x.buffer.slice_mut(2..3)?)?;
        if self.vendor.fill_word(loan.raw_stream(), third, 9.0) {
            x.expected[2] = 9.0;
        }
        drop(loan);

        // Another buffer stands for foreign memory, so that its faults are anygpu's to handle.
        let Known { buffer: mut owner, expected } = Known::counting(stream, LEN, 500)?;
        let start = stream.lend()?.pointer_mut(&mut owner)?;
        stream.synchronize()?;
        // SAFETY: the owner's work is done, and nothing can reach it until it is dropped.
        let buffer = unsafe { stream.device().adopt(start, LEN, owner) }?;
        let mut adopted = Known { buffer, expected };
        self.copy(stream, &mut adopted, y, FEW)?;
        self.verify(&adopted);
        stream.fill(&mut adopted.buffer, 3.0)
    }

    fn reuse(&self, [first, second]: [&Stream; 2], y: &mut Known) -> Result<()> {
        let dropped = Known::counting(first, LEN, 1000)?;
        self.copy(second, y, &dropped, 4)?;
        drop(dropped);
        let reused = Known::zeros(first, LEN)?;
        self.verify(&reused);
        self.tolerate(first.fill(&mut { reused }.buffer, 2.0));
        first.device().trim()
    }

    fn between_devices(
        &self,
        stream: &Stream,
        peer: &Device,
        x: &mut Known,
        y: &mut Known,
    ) -> Result<()> {
        let mut far = Known::counting(&peer.default_stream(), LEN, 2000)?;
        self.copy(stream, x, &far, 1)?;
        // It must not overtake the copy that reads it.
        if self.did(far.buffer.fill(4.0)) {
            far.expected.fill(4.0);
        }
        self.verify(&far);

        let cpu = Device::open(DeviceKind::CPU.device(0))?.default_stream();
        let (mut long, mut back) = (Known::zeros(stream, LONG)?, Known::zeros(&cpu, LONG)?);
        self.copy(stream, &mut long, &Known::counting(&cpu, LONG, 3000)?, LONG)?;
        self.copy(&cpu, &mut back, &long, LONG)?;
        self.copy(stream, y, &back, 2)?;
        self.verify(&back);
        Ok(())
    }

    /// Copies the first `len` elements.
    fn copy(&self, stream: &Stream, target: &mut Known, source: &Known, len: usize) -> Result<()> {
        if self.did(stream.copy(target.buffer.slice_mut(..len)?, source.buffer.slice(..len)?)) {
            target.expected[..len].copy_from_slice(&source.expected[..len]);
        }
        Ok(())
    }

    /// Reads all of it, or else its second half, which fewer failures can have poisoned.
    #[track_caller]
    fn verify(&self, Known { buffer, expected }: &Known) {
        for start in [0, buffer.len() / 2] {
            if let Some(read) = self.tolerate(buffer.slice(start..).and_then(|it| it.to_vec())) {
                let wrong = read.iter().zip(&expected[start..]).position(|(a, b)| a != b);
                return assert_eq!(wrong, None, "from {start}: {:?}", &read[..FEW]);
            }
        }
    }

    fn did(&self, outcome: Result<()>) -> bool {
        self.tolerate(outcome).is_some()
    }

    fn tolerate<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|_| self.errors.set(self.errors.get() + 1)).ok()
    }
}

/// Adds 1 to each of the first `FEW` elements.
fn add_one() -> Result<Kernel> {
    Kernel::wgsl(
        "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
         @compute @workgroup_size(8)
         fn main(@builtin(local_invocation_index) i: u32) { x[i] += 1; }",
    )
}

fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
