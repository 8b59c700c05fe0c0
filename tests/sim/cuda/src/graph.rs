//! Graphs that are built node by node.

use std::ffi::c_void;

use anygpu_sim_core::code::{INVALID_VALUE, NOT_SUPPORTED};
use anygpu_sim_core::journal::require;
use anygpu_sim_core::{
    Code, Dependencies, Handle, Operation, Out, Outcome, Pitched, Shape, export,
};

use crate::LIBRARY;
use crate::memory::pitched;

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
struct KernelNode {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const u8,
    extra: *const *const c_void,
    /// These two are read only if there is no function.
    _library_kernel: [usize; 2],
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
struct MemsetNode {
    address: usize,
    _pitch: usize,
    value: u32,
    size: u32,
    count: usize,
    height: usize,
}

/// One half of `CUDA_MEMCPY3D`.
#[repr(C)]
struct End3d {
    position: [usize; 3],
    level: usize,
    memory_type: u32,
    _host: usize,
    device: usize,
    _array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

#[repr(C)]
struct Copy3d {
    from: End3d,
    to: End3d,
    len: usize,
    count: usize,
    depth: usize,
}

impl End3d {
    fn rows(&self, copy: &Copy3d) -> Outcome<Pitched> {
        let is_known = self.position == [0; 3] && copy.depth == 1;
        require(is_known, NOT_SUPPORTED, "only one plane, from its start, is simulated")?;
        let is_high_enough = self.height == 0 || self.height >= copy.count;
        require(is_high_enough, INVALID_VALUE, "there are more rows than the height")?;
        require(self.level | self.reserved == 0, INVALID_VALUE, "a reserved field is not 0")?;
        let (start, pitch) = pitched(self.memory_type, self.device, self.pitch)?;
        // A single row need not specify its pitch.
        Ok((start, if pitch == 0 && copy.count == 1 { copy.len } else { pitch }))
    }
}

export! {
    Work fn cuGraphCreate(driver, graph: Out<Handle>, flags: u32) {
        let device = driver.current()?;
        graph.set(driver.machine.create_graph(device, flags)?)
    }

    Finish fn cuGraphDestroy(driver, graph: Handle) {
        driver.machine.destroy_graph(graph)
    }

    Work fn cuGraphAddKernelNode_v2(
        driver, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize,
        kernel: &KernelNode,
    ) {
        let KernelNode { function, grid, block, shared_bytes, parameters, extra, .. } = *kernel;
        let (shape, device) = (Shape { grid, block, shared_bytes }, driver.current()?);
        // SAFETY: the C caller gave these lists, and states the number of dependencies.
        let (launch, after) =
            unsafe { (driver.admit_launch(function, shape, parameters, extra)?, after.read(count)?) };
        node.set(driver.machine.add_node((graph, after), device, Operation::Launch(launch))?)
    }

    Work fn cuGraphAddMemsetNode(
        driver, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize,
        fill: &MemsetNode, context: Handle,
    ) {
        // SAFETY: the C caller states the number of dependencies.
        let (after, device) = (unsafe { after.read(count) }?, driver.active(context)?);
        let MemsetNode { address, value, size, count, height, .. } = *fill;
        require(height == 1, NOT_SUPPORTED, "only a fill of one row is simulated")?;
        let fill = Operation::Fill { address, value, size, count };
        node.set(driver.machine.add_node((graph, after), device, fill)?)
    }

    Work fn cuGraphAddMemcpyNode(
        driver, node: Out<Handle>, graph: Handle, after: Dependencies, count: usize,
        copy: &Copy3d, context: Handle,
    ) {
        // SAFETY: the C caller states the number of dependencies.
        let (after, device) = (unsafe { after.read(count) }?, driver.active(context)?);
        let rows = (copy.to.rows(copy)?, copy.from.rows(copy)?, copy.len, copy.count);
        node.set(driver.machine.add_node((graph, after), device, Operation::Rows(rows))?)
    }

    Work fn cuGraphInstantiateWithFlags(driver, executable: Out<Handle>, graph: Handle, flags: u64) {
        driver.current()?;
        executable.set(driver.machine.instantiate(graph, flags)?)
    }

    // One that is in flight is freed once it is done.
    Finish fn cuGraphExecDestroy(driver, executable: Handle) {
        driver.machine.destroy_executable(executable)
    }
}

/// A launch also follows the earlier launches of its executable, on any stream.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Code {
    LIBRARY.call_exclusive("cuGraphLaunch", executable, |driver| {
        let (device, local_bytes) = (driver.current()?, driver.machine.local_bytes_of(executable)?);
        driver.reserve_local(device, local_bytes)?;
        let earlier = driver.machine.launches_in_flight(executable)?;
        driver.machine.launch_graph((executable, earlier), stream, device)
    })
}
