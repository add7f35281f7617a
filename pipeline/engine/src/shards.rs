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
    /// The rows within `node`'s artifact, which may be an adopted whole.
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
        if let Some(adopted) = self.adopted_shards(name) {
            return adopted;
        }
        let shards: Vec<Shard> = (layout.ranges().enumerate())
            .map(|(index, rows)| {
                let node = shard(index, rows.clone()).part("shard");
                let node = node.param("rows", [rows.start, rows.end]).param("shard_rows", layout.shard_rows);
                Shard { node: self.add(node), rows: 0..rows.len() }
            })
            .collect();
        let nodes: Vec<NodeId> = shards.iter().map(|shard| shard.node).collect();
        let whole = join(nodes.clone()).inputs(nodes).layout(layout);
        Sharded { whole: self.add(whole), layout, shards }
    }

    /// An adopted node's own shards keep what follows them cached. Without them, the whole is read in pieces.
    pub fn adopted_shards(&mut self, name: &str) -> Option<Sharded> {
        let artifact = self.adopted(name)?.clone();
        let (layout, shard_name) = (artifact.layout?, format!("{name}.shard"));
        let ids = artifact.provenance.recipe.inputs.iter().filter(|(input, _)| *input == shard_name);
        let stored: Vec<_> = ids.filter_map(|(_, id)| self.store.artifact(id).ok()).collect();
        let whole = self.add_existing(name, artifact);
        let shards = if stored.len() == layout.ranges().count() {
            let own = |(shard, rows): (_, Range<usize>)| Shard {
                node: self.add_existing_part(name, "shard", shard),
                rows: 0..rows.len(),
            };
            stored.into_iter().zip(layout.ranges()).map(own).collect()
        } else {
            layout.ranges().map(|rows| Shard { node: whole, rows }).collect()
        };
        Some(Sharded { whole, layout, shards })
    }
}
