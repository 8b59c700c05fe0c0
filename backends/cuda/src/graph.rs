//! The nodes of a graph, as NVIDIA's structs describe them.

use std::ptr;

use anygpu_vendor::api::GraphApi;
use anygpu_vendor::driver::{Dispatch, Graphs, Node, Rows};
use anygpu_vendor::ffi::{Handle, Status, output};

use crate::api::NodeApi;
use crate::device::Context;
use crate::status;
use crate::types::*;

// SAFETY: each struct describes the node's work, and nothing else.
unsafe impl Graphs for Context {
    type NodeApi = NodeApi;
    const LAUNCHES_ALL_OR_NOTHING: bool = true;

    fn graph_api(&self) -> Option<&(GraphApi, NodeApi)> {
        self.driver.graphs.as_ref()
    }

    unsafe fn add_node(
        &self,
        api: &NodeApi,
        graph: Handle,
        after: &[Handle],
        node: Node,
    ) -> Status<Option<Handle>> {
        let (count, context) = (after.len(), self.primary);
        let after = after.first().map_or(ptr::null(), |_| after.as_ptr());
        // SAFETY: the driver copies each struct, and the caller vouches for what is in it.
        let added = output(|it| unsafe {
            match node {
                Node::Fill { target, value, element_bytes, count: width } => {
                    let fill = CUDA_MEMSET_NODE_PARAMS {
                        dst: target,
                        pitch: 0,
                        value,
                        elementSize: element_bytes,
                        width,
                        height: 1,
                    };
                    api.cuGraphAddMemsetNode(it, graph, after, count, &raw const fill, context)
                }
                Node::Copy { target, source, len } => {
                    // One row needs no pitch, and so may be longer than any.
                    let row =
                        Rows { target, target_pitch: 0, source, source_pitch: 0, len, count: 1 };
                    api.cuGraphAddMemcpyNode(it, graph, after, count, &copy(row), context)
                }
                Node::Rows(rows) => {
                    api.cuGraphAddMemcpyNode(it, graph, after, count, &copy(rows), context)
                }
                Node::Kernel(dispatch) => {
                    api.cuGraphAddKernelNode_v2(it, graph, after, count, &launch(dispatch))
                }
            }
        });
        match (node, added) {
            // It may refuse any pitch that it did not choose itself.
            (Node::Rows(_), Err(failure)) if failure.code == status::INVALID_VALUE => Ok(None),
            (_, added) => added.map(Some),
        }
    }
}

fn copy(rows: Rows) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: rows.source,
        srcPitch: rows.source_pitch,
        srcHeight: rows.count,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstDevice: rows.target,
        dstPitch: rows.target_pitch,
        dstHeight: rows.count,
        WidthInBytes: rows.len,
        Height: rows.count,
        Depth: 1,
        ..CUDA_MEMCPY3D::default()
    }
}

fn launch(dispatch: Dispatch) -> CUDA_KERNEL_NODE_PARAMS {
    let Dispatch { kernel, groups, workgroup_size, shared_bytes, extra } = dispatch;
    CUDA_KERNEL_NODE_PARAMS {
        func: kernel.get(),
        gridDimX: groups[0],
        gridDimY: groups[1],
        gridDimZ: groups[2],
        blockDimX: workgroup_size[0],
        blockDimY: workgroup_size[1],
        blockDimZ: workgroup_size[2],
        sharedMemBytes: shared_bytes,
        extra,
        ..CUDA_KERNEL_NODE_PARAMS::default()
    }
}
