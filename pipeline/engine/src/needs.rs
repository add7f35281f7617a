use std::collections::BTreeSet;

use serde::Serialize;

use crate::NodeId;
use crate::plan::Plan;

/// A node's estimate of what it takes, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Needs {
    pub disk: u64,
    pub memory: u64,
    /// Tensors, which add to `memory` when the device is the CPU.
    pub device_memory: u64,
}

impl Plan<'_> {
    /// Disk adds up over the nodes, and memory is that of the hungriest.
    pub fn needs(&self, pending: &[NodeId]) -> Needs {
        let nodes = || pending.iter().map(|node| (node, self.graph.node(*node)));
        let superseded: &BTreeSet<NodeId> = &nodes().filter_map(|(_, node)| node.supersedes).collect();
        let disk = |is_kept: bool| {
            nodes().filter(move |(id, _)| superseded.contains(id) != is_kept).map(|(_, node)| node.needs.disk)
        };
        let hungriest =
            nodes().map(|(_, node)| node.needs).max_by_key(|needs| needs.memory + needs.device_memory);
        Needs {
            disk: disk(true).sum::<u64>() + disk(false).max().unwrap_or(0),
            ..hungriest.unwrap_or_default()
        }
    }
}
