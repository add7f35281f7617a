use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Graph, Node, NodeId};

/// How a node's rows are cut into shards. All but the last shard are full.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub rows: usize,
    pub shard_rows: usize,
}

impl Layout {
    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.rows)
            .step_by(self.shard_rows)
            .map(move |start| start..self.rows.min(start + self.shard_rows))
    }
}

/// Where one shard's rows are to be read.
#[derive(Clone, Debug)]
pub struct Shard {
    pub node: NodeId,
    /// The rows within `node`'s artifact, which for an adopted node is the whole one.
    pub rows: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Sharded {
    pub whole: NodeId,
    pub layout: Layout,
    pub shards: Vec<Shard>,
}

impl Graph {
    /// Adds a node for each shard, given its index and rows, and then the named node that joins them.
    pub fn add_sharded(
        &mut self,
        name: &str,
        layout: Layout,
        shard: impl Fn(usize, Range<usize>) -> Node,
        join: impl FnOnce(Vec<NodeId>) -> Node,
    ) -> Sharded {
        if let Some(adopted) = self.adopted(name).map(|artifact| artifact.layout.unwrap_or(layout)) {
            let whole = self.add_adopted(name).expect("it is adopted");
            let shards = adopted.ranges().map(|rows| Shard { node: whole, rows }).collect();
            return Sharded { whole, layout: adopted, shards };
        }
        let shards: Vec<Shard> = (layout.ranges().enumerate())
            .map(|(index, rows)| {
                let node = shard(index, rows.clone()).part("shard");
                let node = node.param("rows", [rows.start, rows.end]).param("shard_rows", layout.shard_rows);
                Shard { node: self.add(node), rows: 0..rows.len() }
            })
            .collect();
        let nodes: Vec<NodeId> = shards.iter().map(|shard| shard.node).collect();
        let mut whole = join(nodes.clone()).inputs(nodes);
        whole.layout = Some(layout);
        Sharded { whole: self.add(whole), layout, shards }
    }
}
