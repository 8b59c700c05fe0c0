//! Graphs: what orders their nodes and launches, and what must outlive them.

use anygpu_sim::Driver;

use super::api::{Api, NON_BLOCKING, at, both, out};
use super::case::{on, on_both};

super::tests! {
    only_edges_order_nodes,
    an_executable_is_a_copy_of_its_graph,
    only_cuda_orders_launches_on_two_streams,
    only_cuda_lets_a_graph_in_flight_be_destroyed,
    a_graph_keeps_neither_memory_nor_code_alive,
    a_dependency_must_be_in_the_graph,
    rocm_seven_reorders_the_parameters_of_a_fill,
    graphs_can_leak,
}

const LAUNCH: &str = "cuGraphLaunch|hipGraphLaunch";
const ADD_FILL: &str = "cuGraphAddMemsetNode|hipGraphAddMemsetNode";
const DESTROY_EXECUTABLE: &str = "cuGraphExecDestroy|hipGraphExecDestroy";

impl Api {
    fn graph(&self) -> usize {
        self.get("cuGraphCreate|hipGraphCreate", &[0])
    }

    /// Adds the fill of one word, in the layout of CUDA and of ROCm 7. Gives the node or a code.
    fn add_fill(
        &self,
        graph: usize,
        after: &[usize],
        address: usize,
        value: usize,
    ) -> Result<usize, i32> {
        let (fill, mut node) = ([address, 0, value | 4 << 32, 1, 1], 0usize);
        let context = self.get("cuCtxGetCurrent|hipGetDevice", &[]);
        match self
            .call(ADD_FILL, &[out(&mut node), graph, at(after), after.len(), at(&fill), context])
        {
            0 => Ok(node),
            code => Err(code),
        }
    }

    fn instantiate(&self, graph: usize) -> usize {
        self.get("cuGraphInstantiateWithFlags|hipGraphInstantiateWithFlags", &[graph, 0])
    }

    /// An executable that writes `value` to `address`.
    fn filling(&self, address: usize, value: usize) -> usize {
        let graph = self.graph();
        self.add_fill(graph, &[], address, value).unwrap();
        self.instantiate(graph)
    }
}

fn only_edges_order_nodes() {
    on_both().with_api(|api| {
        for (edges, expected) in [(1, 2), (0, 1)] {
            let (graph, address) = (api.graph(), api.allocate(4));
            let first = [api.add_fill(graph, &[], address, 1).unwrap()];
            api.add_fill(graph, &first[..edges], address, 2).unwrap();
            api.ok(LAUNCH, &[api.instantiate(graph), 0]);
            assert_eq!(api.word(address), expected);
        }
    });
}

fn an_executable_is_a_copy_of_its_graph() {
    on_both().with_api(|api| {
        let (graph, address) = (api.graph(), api.upload(&[7u32]));
        let first = api.add_fill(graph, &[], address, 1).unwrap();
        let executable = api.instantiate(graph);
        api.add_fill(graph, &[first], address, 2).unwrap();
        api.ok("cuGraphDestroy|hipGraphDestroy", &[graph]);
        assert_eq!(api.word(address), 7);
        api.ok(LAUNCH, &[executable, 0]);
        assert_eq!(api.word(address), 1);
    });
}

fn only_cuda_orders_launches_on_two_streams() {
    for (driver, expected) in both().into_iter().zip([5, 0]) {
        on(driver).with_api(|api| {
            let (earlier, stream) = (api.upload(&[0u32]), api.stream(NON_BLOCKING));
            let executable = api.filling(api.allocate(4), 1);
            api.fill(earlier, 5, stream);
            api.ok(LAUNCH, &[executable, stream]);
            api.ok(LAUNCH, &[executable, 0]);
            assert_eq!(api.word(earlier), expected);
        });
    }
}

fn only_cuda_lets_a_graph_in_flight_be_destroyed() {
    let [cuda, hip] = both().map(on);
    for (case, code) in [(cuda, 0), (hip.reports("is still queued"), 1)] {
        case.with_api(|api| {
            let address = api.allocate(4);
            let executable = api.filling(address, 3);
            api.ok(LAUNCH, &[executable, 0]);
            assert_eq!((api.call(DESTROY_EXECUTABLE, &[executable]), api.word(address)), (code, 3));
        });
    }
}

fn a_graph_keeps_neither_memory_nor_code_alive() {
    on_both().reports("was freed").with_api(|api| {
        let address = api.allocate(4);
        let executable = api.filling(address, 1);
        api.ok("cuMemFree_v2|hipFree", &[address]);
        api.ok(LAUNCH, &[executable, 0]);
        assert_eq!(api.synchronize(), 700);
    });
    on(Driver::cuda(1)).reports("is not a live function").with_api(|api| {
        let ptx = ".version 6.3\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }";
        let (module, graph, ones) = (api.module(ptx.as_bytes()).unwrap(), api.graph(), 1 | 1 << 32);
        let kernel = [api.function(module, "k"), ones, ones, ones, 0, 0, 0, 0, 0];
        api.get("cuGraphAddKernelNode_v2", &[graph, 0, 0, at(&kernel)]);
        let executable = api.instantiate(graph);
        assert_eq!([api.call(LAUNCH, &[executable, 0]), api.synchronize()], [0, 0]);
        api.ok("cuModuleUnload", &[module]);
        assert_eq!(api.call(LAUNCH, &[executable, 0]), 400);
    });
}

fn a_dependency_must_be_in_the_graph() {
    on_both().reports("a dependency").reports("a dependency").with_api(|api| {
        let (graph, address) = (api.graph(), api.allocate(4));
        let node = api.add_fill(graph, &[], address, 1).unwrap();
        assert_eq!(api.add_fill(api.graph(), &[node], address, 1), Err(1));
        assert_eq!(api.add_fill(graph, &[node, node], address, 1), Err(1));
    });
}

fn rocm_seven_reorders_the_parameters_of_a_fill() {
    for (major, expected) in [(6, [0, 1]), (7, [1, 0])] {
        on(Driver::hip(1).version(major, 0)).with_api(|api| {
            let (graph, address) = (api.graph(), api.allocate(4));
            let old = [address, 4, 1, 0, 9, 1];
            let new = [address, 0, 9 | 4 << 32, 1, 1, 0];
            let add = |fill| api.call(ADD_FILL, &[out(&mut 0usize), graph, 0, 0, at(fill)]);
            assert_eq!([&old, &new].map(add), expected);
        });
    }
}

fn graphs_can_leak() {
    on(Driver::hip(1)).counting_leaks().reports(": graph").reports("executable graph").with_api(
        |api| {
            api.instantiate(api.graph());
        },
    );
}
