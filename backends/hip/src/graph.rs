//! The nodes of a graph, as AMD's structs describe them.

use std::ptr;

use anygpu_vendor::api::GraphApi;
use anygpu_vendor::driver::{Card, Dispatch, Graphs, Node, Rows};
use anygpu_vendor::ffi::{Handle, Status, output};

use crate::api::{DEVICE_TO_DEVICE, NodeApi};
use crate::device::Gpu;
use crate::status::{INVALID_PITCH, INVALID_VALUE};
use crate::types::*;

// SAFETY: each struct describes the node's work, and nothing else.
unsafe impl Graphs for Gpu {
    type NodeApi = NodeApi;
    /// AMD does not promise it, and its runtime makes a command of each node as it launches.
    const LAUNCHES_ALL_OR_NOTHING: bool = false;

    fn graph_api(&self) -> Option<&(GraphApi, NodeApi)> {
        self.runtime.graphs.as_ref()
    }

    unsafe fn add_node(
        &self,
        api: &NodeApi,
        graph: Handle,
        after: &[Handle],
        node: Node,
    ) -> Status<Option<Handle>> {
        let (count, after) = (after.len(), after.first().map_or(ptr::null(), |_| after.as_ptr()));
        // SAFETY: the runtime copies each struct, and the caller vouches for what is in it.
        let added = output(|it| unsafe {
            match node {
                Node::Fill { target, value, element_bytes, count: width } => {
                    let add = |fill| api.hipGraphAddMemsetNode(it, graph, after, count, fill);
                    self.in_either_order(add, target, (value, element_bytes), width)
                }
                Node::Copy { target, source, len } => {
                    let kind = DEVICE_TO_DEVICE;
                    api.hipGraphAddMemcpyNode1D(it, graph, after, count, target, source, len, kind)
                }
                Node::Rows(rows) => api.hipGraphAddMemcpyNode(it, graph, after, count, &copy(rows)),
                Node::Kernel(dispatch) => {
                    api.hipGraphAddKernelNode(it, graph, after, count, &launch(dispatch))
                }
            }
        });
        match (node, added) {
            (Node::Rows(_), Err(failure))
                if matches!(failure.code, INVALID_VALUE | INVALID_PITCH) =>
            {
                self.clear_last_error();
                Ok(None)
            }
            (_, added) => added.map(Some),
        }
    }
}

impl Gpu {
    /// Gives `add` the parameters of a fill, in each order that the runtime may expect.
    ///
    /// AMD's notes say that HIP 7.0 reorders the fields, and its reference says otherwise. Read in
    /// the wrong order, either struct has elements of zero bytes, which the runtime refuses.
    fn in_either_order(
        &self,
        add: impl Fn(*const hipMemsetParams) -> Status,
        dst: u64,
        (value, element_size): (u32, u32),
        width: usize,
    ) -> Status {
        let (height, pitch) = (1, 0);
        match add(&hipMemsetParams { dst, elementSize: element_size, height, pitch, value, width })
        {
            Err(failure) if failure.code == INVALID_VALUE && self.runtime.version.major() >= 7 => {
                self.clear_last_error();
                let fill = ReorderedMemsetParams { dst, pitch, value, element_size, width, height };
                add((&raw const fill).cast())
            }
            outcome => outcome,
        }
    }
}

fn copy(rows: Rows) -> hipMemcpy3DParms {
    let pitched = |ptr, pitch| hipPitchedPtr { ptr, pitch, xsize: rows.len, ysize: rows.count };
    hipMemcpy3DParms {
        srcPtr: pitched(rows.source, rows.source_pitch),
        dstPtr: pitched(rows.target, rows.target_pitch),
        extent: [rows.len, rows.count, 1],
        kind: DEVICE_TO_DEVICE,
        ..hipMemcpy3DParms::default()
    }
}

/// The header asks for a kernel of the program's, but the runtime also takes a module's function:
/// that is how it captures a launch of one.
fn launch(dispatch: Dispatch) -> hipKernelNodeParams {
    hipKernelNodeParams {
        blockDim: dispatch.workgroup_size,
        extra: dispatch.extra,
        func: dispatch.kernel.get(),
        gridDim: dispatch.groups,
        kernelParams: ptr::null_mut(),
        sharedMemBytes: dispatch.shared_bytes,
    }
}
