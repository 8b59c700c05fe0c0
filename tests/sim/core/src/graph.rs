//! Graphs, and the executables that are made of them.
//!
//! A node's parameters are copied and checked when it is added. A launch runs the nodes in the
//! stream's order, and among themselves in the least expected order that their edges allow.

use std::slice;

use crate::code::INVALID_VALUE;
use crate::journal::{require, violation};
use crate::queue::Work;
use crate::{Handle, Machine, Outcome, Pitched, QueuePosition, Shape};

/// What a node does. The vendor's own rules have admitted it.
pub enum Operation {
    /// A function, its dimensions and its arguments.
    Launch((Handle, Shape, Vec<u8>)),
    /// Writes `count` elements of `size` bytes, each the low bytes of `value`.
    #[expect(missing_docs, reason = "described on the variant")]
    Fill { address: usize, value: u32, size: u32, count: usize },
    /// As [`Machine::copy_rows`].
    Rows((Pitched, Pitched, usize, usize)),
}

/// A caller's array of nodes, as [`Out`](crate::Out) is a caller's result.
#[repr(transparent)]
pub struct Dependencies(*const Handle);

impl Dependencies {
    /// Copies the array.
    ///
    /// # Safety
    /// It is null, or has `count` elements.
    pub unsafe fn read(self, count: usize) -> Outcome<Vec<Handle>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        require(!self.0.is_null(), INVALID_VALUE, "the dependencies are missing")?;
        // SAFETY: the caller vouches for the length.
        Ok(unsafe { slice::from_raw_parts(self.0, count) }.into())
    }
}

pub(crate) struct Graph {
    pub(crate) device: usize,
    /// In the order of their handles, which is that in which they were added.
    nodes: Vec<Node>,
}

struct Node {
    handle: Handle,
    work: Vec<Work>,
    /// The positions of the nodes that it follows.
    after: Vec<usize>,
}

pub(crate) struct Executable {
    pub(crate) device: usize,
    work: Vec<Work>,
    /// The end of each launch that may not have finished.
    launches: Vec<QueuePosition>,
}

impl Graph {
    /// Its work. The last node comes first, after only those that it must follow.
    fn schedule(&self) -> Vec<Work> {
        let (mut work, mut is_done) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut goals: Vec<_> = (0..self.nodes.len()).collect();
        while let Some(&goal) = goals.last() {
            let node = &self.nodes[goal];
            if let Some(&earlier) = node.after.iter().filter(|&&it| !is_done[it]).max() {
                goals.push(earlier);
                continue;
            }
            if !std::mem::replace(&mut is_done[goal], true) {
                work.extend_from_slice(&node.work);
            }
            goals.pop();
        }
        work
    }
}

impl Machine {
    /// Creates an empty graph, whose nodes will be on `device`.
    pub fn create_graph(&mut self, device: usize, flags: u32) -> Outcome<Handle> {
        require(flags == 0, INVALID_VALUE, "the flags are not 0")?;
        Ok(self.graphs.insert(Graph { device, nodes: Vec::new() }))
    }

    /// Destroys a graph. Its executables are copies, and stay valid.
    pub fn destroy_graph(&mut self, graph: Handle) -> Outcome {
        self.graphs.remove(graph).map(drop)
    }

    /// Adds a node that runs on `device`, once the nodes in `after` have run.
    pub fn add_node(
        &mut self,
        (graph, after): (Handle, Vec<Handle>),
        device: usize,
        operation: Operation,
    ) -> Outcome<Handle> {
        let work = match operation {
            Operation::Launch(launch) => vec![self.launch_work(launch)?],
            Operation::Fill { address, value, size, count } => {
                let is_valid = matches!(size, 1 | 2 | 4) && count > 0;
                require(is_valid, INVALID_VALUE, "the element's size or the width is not valid")?;
                let fits = value.unbounded_shr(8 * size) == 0;
                require(fits, INVALID_VALUE, "the value does not fit the element")?;
                let element = &value.to_le_bytes()[..size as usize];
                vec![self.fill_work((address, element, count), device)?]
            }
            Operation::Rows(rows) => self.rows_work(rows)?,
        };
        require(!work.is_empty(), INVALID_VALUE, "the copy is empty")?;
        let graph = self.graphs.get(graph)?;
        require(graph.device == device, INVALID_VALUE, "a graph on two devices is not simulated")?;
        let mut earlier = Vec::new();
        for handle in after {
            let found = graph.nodes.binary_search_by_key(&handle, |node| node.handle).ok();
            let why = "a dependency is repeated, or is not in the graph";
            let found = found.filter(|position| !earlier.contains(position));
            earlier.push(found.ok_or_else(|| violation(INVALID_VALUE, why))?);
        }
        let handle = Handle::fresh();
        graph.nodes.push(Node { handle, work, after: earlier });
        Ok(handle)
    }

    /// Makes an executable of the nodes that `graph` has now.
    pub fn instantiate(&mut self, graph: Handle, flags: u64) -> Outcome<Handle> {
        require(flags == 0, INVALID_VALUE, "flags are not simulated")?;
        let graph = self.graphs.get(graph)?;
        let (device, work) = (graph.device, graph.schedule());
        Ok(self.executables.insert(Executable { device, work, launches: Vec::new() }))
    }

    /// The launches of `executable` that have not finished.
    pub fn launches_in_flight(&mut self, executable: Handle) -> Outcome<Vec<QueuePosition>> {
        let mut launches = self.executables.get(executable)?.launches.clone();
        launches.retain(|end| !self.is_done(*end));
        Ok(launches)
    }

    /// Destroys an executable. Its queued launches go on.
    pub fn destroy_executable(&mut self, executable: Handle) -> Outcome {
        self.executables.remove(executable).map(drop)
    }

    /// The most local memory that a thread of `executable` has. It fails if a kernel was unloaded.
    pub fn local_bytes_of(&mut self, executable: Handle) -> Outcome<u32> {
        let mut most = 0;
        for work in &self.executables.get(executable)?.work {
            if let Work::Launch(launch) = work {
                most = most.max(self.functions.get(launch.function)?.local_bytes);
            }
        }
        Ok(most)
    }

    /// Queues the work of `executable`, behind that of `stream` and that in `after`.
    pub fn launch_graph(
        &mut self,
        (executable, after): (Handle, Vec<QueuePosition>),
        stream: Handle,
        current: usize,
    ) -> Outcome {
        self.local_bytes_of(executable)?;
        let (queue, mut launches) =
            (self.queue(stream, current)?, self.launches_in_flight(executable)?);
        let Executable { device, work, .. } = self.executables.get(executable)?;
        let is_local = *device == current && *device == self.queues[queue].device;
        require(is_local, INVALID_VALUE, "the graph is of another device")?;
        let work = work.clone();
        self.submit(queue, Work::Nothing, after);
        work.into_iter().for_each(|work| _ = self.submit(queue, work, Vec::new()));
        launches.push(self.tail(queue));
        self.executables.get(executable)?.launches = launches;
        Ok(())
    }
}
