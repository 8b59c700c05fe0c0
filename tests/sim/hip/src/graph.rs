//! Graphs that are built node by node. A node is on the device that is current when it is added.

use std::ffi::c_void;

use anygpu_sim_core::code::{INVALID_VALUE, NOT_SUPPORTED};
use anygpu_sim_core::journal::require;
use anygpu_sim_core::{Code, Dependencies, Handle, Operation, Out, Outcome, Shape, export};

use crate::memory::check_rows;
use crate::{LIBRARY, Runtime};

/// `hipKernelNodeParams`.
#[repr(C)]
struct KernelNode {
    block: [u32; 3],
    extra: *const *const c_void,
    function: Handle,
    grid: [u32; 3],
    parameters: *const *const u8,
    shared_bytes: u32,
}

/// `hipMemsetParams` before ROCm 7.
#[repr(C)]
struct OldMemsetNode {
    address: usize,
    size: u32,
    height: usize,
    _pitch: usize,
    value: u32,
    count: usize,
}

/// `hipMemsetParams` as the notes on ROCm 7 give it.
#[repr(C)]
struct NewMemsetNode {
    address: usize,
    _pitch: usize,
    value: u32,
    size: u32,
    count: usize,
    height: usize,
}

/// One half of `hipMemcpy3DParms`: an array, a position and a `hipPitchedPtr`.
#[repr(C)]
struct End3d {
    array: usize,
    position: [usize; 3],
    address: usize,
    pitch: usize,
    _size: [usize; 2],
}

#[repr(C)]
struct Copy3d {
    from: End3d,
    to: End3d,
    extent: [usize; 3],
    kind: u32,
}

impl Runtime {
    /// # Safety
    /// There are `count` dependencies.
    unsafe fn add_node(
        &mut self,
        (graph, after, count): (Handle, Dependencies, usize),
        operation: Operation,
    ) -> Outcome<Handle> {
        // SAFETY: the caller's promise is the same.
        let (after, device) = (unsafe { after.read(count) }?, self.current());
        self.machine.add_node((graph, after), device, operation)
    }

    /// # Safety
    /// `fill` points at a `hipMemsetParams`, of either layout.
    unsafe fn read_fill(&self, fill: *const c_void) -> Outcome<Operation> {
        require(!fill.is_null(), INVALID_VALUE, "the parameters are missing")?;
        // SAFETY: both layouts have the same size, and hold only integers.
        let (address, value, size, count, height) = unsafe {
            if self.is_rocm7() {
                let NewMemsetNode { address, value, size, count, height, .. } = *fill.cast();
                (address, value, size, count, height)
            } else {
                let OldMemsetNode { address, value, size, count, height, .. } = *fill.cast();
                (address, value, size, count, height)
            }
        };
        // This is how a caller learns that the layout is the other one, so it is no violation.
        if size == 0 {
            return Err(INVALID_VALUE);
        }
        require(height == 1, NOT_SUPPORTED, "only a fill of one row is simulated")?;
        Ok(Operation::Fill { address, value, size, count })
    }
}

export! {
    Work fn hipGraphCreate(runtime, graph: Out<Handle>, flags: u32) {
        let device = runtime.current();
        graph.set(runtime.machine.create_graph(device, flags)?)
    }

    Finish fn hipGraphDestroy(runtime, graph: Handle) {
        runtime.machine.destroy_graph(graph)
    }

    Work fn hipGraphAddKernelNode(
        runtime, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize,
        kernel: &KernelNode,
    ) {
        let KernelNode { block, extra, function, grid, parameters, shared_bytes } = *kernel;
        let launch = (function, Shape { grid, block, shared_bytes }, runtime.current());
        // SAFETY: the C caller gave these lists, and states the number of dependencies.
        node.set(unsafe {
            let launch = runtime.admit_launch(launch, parameters, extra)?;
            runtime.add_node((graph, after, count), Operation::Launch(launch))
        }?)
    }

    Work fn hipGraphAddMemsetNode(
        runtime, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize,
        fill: *const c_void,
    ) {
        // SAFETY: the C caller gave the struct, and states the number of dependencies.
        node.set(unsafe { runtime.add_node((graph, after, count), runtime.read_fill(fill)?) }?)
    }

    Work fn hipGraphAddMemcpyNode1D(
        runtime, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize, to: usize,
        from: usize, len: usize, kind: u32,
    ) {
        check_rows(kind, [0; 2])?;
        let row = Operation::Rows(((to, len), (from, len), len, 1));
        // SAFETY: the C caller states the number of dependencies.
        node.set(unsafe { runtime.add_node((graph, after, count), row) }?)
    }

    Work fn hipGraphAddMemcpyNode(
        runtime, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize, copy: &Copy3d,
    ) {
        let Copy3d { from, to, extent: [len, height, depth], kind } = copy;
        let is_plain = |end: &End3d| end.array == 0 && end.position == [0; 3];
        let is_known = is_plain(to) && is_plain(from) && *depth == 1;
        require(is_known, NOT_SUPPORTED, "only one plane, from its start, is simulated")?;
        check_rows(*kind, [to.pitch, from.pitch])?;
        let rows = ((to.address, to.pitch), (from.address, from.pitch), *len, *height);
        // SAFETY: the C caller states the number of dependencies.
        node.set(unsafe { runtime.add_node((graph, after, count), Operation::Rows(rows)) }?)
    }

    Work fn hipGraphInstantiateWithFlags(
        runtime, executable: Out<Handle>, graph: Handle, flags: u64,
    ) {
        executable.set(runtime.machine.instantiate(graph, flags)?)
    }

    // Unlike NVIDIA, AMD does not say that a launch in flight survives this.
    Finish fn hipGraphExecDestroy(runtime, executable: Handle) {
        let is_idle = runtime.machine.launches_in_flight(executable)?.is_empty();
        runtime.machine.destroy_executable(executable)?;
        require(is_idle, INVALID_VALUE, "a launch of the graph is still queued")
    }
}

/// Unlike CUDA's, it does not follow the earlier launches of its executable on other streams.
#[unsafe(no_mangle)]
unsafe extern "C" fn hipGraphLaunch(executable: Handle, stream: Handle) -> Code {
    LIBRARY.call_exclusive("hipGraphLaunch", executable, |runtime| {
        let ((stream, _), current) = (runtime.stream(stream)?, runtime.current());
        runtime.machine.launch_graph((executable, Vec::new()), stream, current)
    })
}
