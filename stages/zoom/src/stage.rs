use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use lsi_artifacts::episodes::{FRAMES, Step, TRUTH};
use lsi_artifacts::labels::{Crop, Sample};
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Graph, Layout, Needs, Node, NodeId, Sharded};
use lsi_vision::{Size, picture};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{LEVELS, Scan, crop};

/// Holds the [`Scan`]. Later stages pass it along.
pub const SCAN: &str = "scan.json";
const EXAMPLES: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// Frames to label.
    #[schemars(range(min = 2, max = 1_000_000))]
    pub frames: usize,
    /// One frame in this many steps is labelled.
    #[schemars(range(min = 1, max = 10_000))]
    pub every: usize,
    /// Window positions along each side.
    #[schemars(range(min = 2, max = 32))]
    pub grid: usize,
    /// The window's sides as a share of the frame's.
    #[schemars(range(min = 0.05, max = 1.0))]
    pub window: f64,
    /// Which of a video's 16 pictures the scorer sees: 0 is the whole frame, and 15 the window.
    #[schemars(length(min = 1, max = 16), inner(range(max = 15)))]
    pub levels: Vec<usize>,
    /// The most crops of a frame that the scorer embeds. The rest are interpolated from those. 0: all of them.
    #[schemars(range(max = 1024))]
    pub crops: usize,
    /// Frames in each cached shard of `zoom`, `embed`, `score` and `fuse`.
    #[schemars(range(min = 1, max = 1000))]
    pub shard: usize,
}

impl Params {
    pub fn steps_needed(&self) -> usize {
        self.frames * self.every
    }

    pub fn scan(&self, size: Size) -> Scan {
        Scan {
            size,
            grid: self.grid,
            window: self.window,
            levels: self.levels.clone(),
            crops: (self.crops > 0).then_some(self.crops),
        }
    }
}

/// `size` is that of the environment's frames.
pub fn add(graph: &mut Graph, params: &Params, collect: &Sharded, size: Size) -> Result<Sharded> {
    ensure!(params.levels.is_sorted_by(|a, b| a < b), "`zoom.levels` must rise, with no level twice");
    let episodes = collect.whole;
    // A shard copies its frames. If `collect` grows it gives the same bytes, so nothing after it reruns.
    let shard = |_, frames: Range<usize>| {
        let (own, count) = (params.clone(), frames.len());
        let node = Node::new("zoom", move |job| {
            write_shard(job.input(episodes), job.out(), &own, frames.clone())?;
            job.advance(count);
            Ok(())
        });
        // The frames, and the labels and embeddings that later stages make of them.
        let disk = count * (7 * size.area() + params.grid.pow(2) * 2048);
        let needs = Needs { disk: disk as u64, ..Needs::default() };
        node.param("zoom", params)
            .without("zoom.frames")
            .inputs([episodes])
            .needs(needs)
            .amount(count, "frames")
    };
    let join = |shards: Vec<NodeId>| {
        if (params.frames - 1) * params.every >= collect.layout.rows {
            let (Params { frames, every, .. }, needed, rows) =
                (params, params.steps_needed(), collect.layout.rows);
            let error = anyhow!(
                "`zoom.frames` = {frames} at `zoom.every` = {every} needs {needed} steps, and `collect` has {rows}\n\
                 hint: raise `collect.steps`, or lower those"
            );
            return Node::refused("zoom", error);
        }
        let shard_rows = params.shard;
        Node::new("zoom", move |job| write_whole(&job.inputs(&shards), job.out(), shard_rows))
            .param("zoom", params)
    };
    Ok(graph.add_sharded("zoom", Layout { rows: params.frames, shard_rows: params.shard }, shard, join))
}

fn write_shard(episodes: &Path, out: &Path, params: &Params, frames: Range<usize>) -> Result<()> {
    let rows = || frames.clone().map(|frame| frame * params.every);
    for array in [FRAMES, TRUTH].iter().filter(|array| array.is_in(episodes)) {
        let reader = array.open(episodes)?;
        let chosen = rows().map(|row| reader.read(row..row + 1)).collect::<Result<Vec<_>>>()?;
        array.write(out, &reader.row_shape(), params.shard, chosen.iter().map(Vec::as_slice))?;
    }
    let steps = table::read::<Step>(episodes)?;
    let sample = |(frame, row): (usize, usize)| Sample {
        frame: frame as u32,
        episode: steps[row].episode,
        step: steps[row].step,
    };
    table::write(out, &frames.clone().zip(rows()).map(sample).collect::<Vec<_>>())?;
    files::write_json(&out.join(SCAN), &params.scan(FRAMES.open(episodes)?.size()))
}

fn write_whole(parts: &[&Path], out: &Path, shard_rows: usize) -> Result<()> {
    for array in [FRAMES, TRUTH].iter().filter(|array| array.is_in(parts[0])) {
        array.join(parts, out, shard_rows)?;
    }
    files::link_each(parts[0], out, &[SCAN])?;
    let frames = table::join::<Sample>(parts, out)?.len();

    let scan: Scan = files::read_json(&out.join(SCAN))?;
    let (windows, embedded) = (scan.windows(), scan.selection().crops);
    let mut crops = Vec::new();
    for (window, rect) in (0..).zip(&windows) {
        crops.extend((0..LEVELS).map(|level| {
            let rect = crop(scan.size, *rect, level);
            let [x0, y0, x1, y1] = [rect.x0, rect.y0, rect.x1, rect.y1].map(|edge| edge as u32);
            Crop {
                window,
                level: level as u32,
                x0,
                y0,
                x1,
                y1,
                is_embedded: scan.levels.contains(&level) && embedded.contains(&rect),
            }
        }));
    }
    table::write(out, &crops)?;

    for (index, frame) in FRAMES.open(out)?.frames(0..EXAMPLES.min(frames))?.iter().enumerate() {
        let window = windows[(windows.len() / 2 + index) % windows.len()];
        let video = (0..LEVELS)
            .map(|level| picture::enlarged(&frame.zoomed(crop(scan.size, window, level), scan.size), 160));
        picture::save_animation(video, 120, &out.join(format!("example-{index}.gif")))?;
    }
    let summary =
        json!({ "frames": frames, "videos_per_frame": windows.len(), "crops_per_frame": embedded.len() });
    files::write_json(&out.join(SUMMARY), &summary)
}
