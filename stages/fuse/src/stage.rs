use std::ops::Range;

use lsi_artifacts::labels::{LABELS, Score};
use lsi_artifacts::{files, table};
use lsi_engine::{Graph, Node, NodeId, Sharded};
use lsi_score::CALIBRATION;
use lsi_zoom::{SCAN, Scan};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Fusion;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// A video's score counts for this many of its last crops.
    #[schemars(range(min = 1, max = 16))]
    pub crops: usize,
    /// The blur's width in pixels; its height follows the frame's shape. Unset: the window's size.
    #[schemars(range(min = 1, max = 1023))]
    pub blur: Option<usize>,
}

pub fn add(graph: &mut Graph, params: &Params, score: &Sharded) -> Sharded {
    let shard_rows = score.layout.shard_rows;
    let shard = |index: usize, frames: Range<usize>| {
        let (own, scores) = (params.clone(), score.shards[index].clone());
        let input = scores.node;
        let node = Node::new("fuse", move |job| {
            let folder = job.input(input);
            let scan: Scan = files::read_json(&folder.join(SCAN))?;
            let (fusion, calibration) =
                (Fusion::new(&scan, &own), files::read_json(&folder.join(CALIBRATION))?);
            let logits: Vec<f32> = table::read::<Score>(folder)?.iter().map(|score| score.logit).collect();
            let by_frame =
                logits.par_chunks(scan.windows().len()).skip(scores.rows.start).take(scores.rows.len());
            let labels: Vec<_> = by_frame.map(|logits| fusion.label(logits, calibration)).collect();
            job.advance(labels.len());
            LABELS.write_planes(job.out(), shard_rows, &labels)
        });
        node.param("fuse", params).inputs([input]).amount(frames.len(), "frames")
    };
    let join = |shards: Vec<NodeId>| {
        Node::new("fuse", move |job| LABELS.join(&job.inputs(&shards), job.out(), shard_rows))
            .param("fuse", params)
    };
    graph.add_sharded("fuse", score.layout, shard, join)
}
