use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use lsi_artifacts::array::Field;
use lsi_artifacts::episodes::{Episode, FRAMES, Step};
use lsi_artifacts::extras::Extras;
use lsi_artifacts::labels::EMBEDDINGS;
use lsi_artifacts::spaces::SPACES;
use lsi_artifacts::{files, table};
use lsi_engine::{Graph, Job, Layout, Node, NodeId, Rounding, Sharded};
use lsi_nn::{DeviceChoice, Placement, tensors};
use lsi_score::load_scorer;
use lsi_train_unet::Mapper;
use schemars::JsonSchema;
use serde::Deserialize;
use tch::{Device, Tensor};

use crate::jump::Thresholds;
use crate::verdicts::filter_node;
use crate::{Labeller, Rules, write_unlabelled};

/// `[step, height, width]`, as the U-Net gave them.
const EXACT_MAPS: Field<f32> = Field::new("exact_maps.zarr");

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Params {
    /// How many of `collect`'s first steps become the pairs that training starts from.
    #[schemars(range(min = 2, max = 10_000_000))]
    pub steps: usize,
    /// A CSV of `pair_id,verdict,note`. The pairs that it rejects are dropped, here or from `train-agent.offline`.
    pub verdicts: Option<PathBuf>,
    #[serde(flatten)]
    pub rules: Rules,
}

/// The trained parts of the labeller.
#[derive(Clone, Copy)]
pub struct Models {
    pub unet: NodeId,
    /// Only `relabel.scorer_reward` needs it, so an exported agent may come without.
    pub scorer: Option<NodeId>,
    pub prompt: NodeId,
}

impl Models {
    pub fn nodes(self) -> impl Iterator<Item = NodeId> {
        [Some(self.unet), self.scorer, Some(self.prompt)].into_iter().flatten()
    }

    pub fn mapper(self, job: &Job, device: Device) -> Result<Mapper> {
        Mapper::load(job.input(self.unet), job.input(self.prompt), Placement::fast(device))
    }
}

/// Without `models`, the pairs have no labels.
pub fn add(
    graph: &mut Graph,
    params: &Params,
    collect: &Sharded,
    models: Option<Models>,
    device: DeviceChoice,
) -> Result<NodeId> {
    if let Some(adopted) = graph.add_adopted("relabel") {
        return Ok(adopted);
    }
    ensure!(
        [16, 32, 64, 128].contains(&params.rules.size),
        "`relabel.size` must be 16, 32, 64 or 128, not {}",
        params.rules.size
    );
    if params.steps > collect.layout.rows {
        let error = anyhow!(
            "`relabel.steps` = {}, and `collect` has {}\nhint: raise `collect.steps`",
            params.steps,
            collect.layout.rows
        );
        return Ok(graph.add(Node::refused("relabel", error)));
    }
    let pairing = match models {
        Some(models) => labelling_node(graph, params, collect, models, device),
        None => unlabelled_node(params, collect.whole),
    };
    let declare = |node: Node| node.param("relabel.steps", params.steps).param("relabel", &params.rules);
    let pairing = graph.add(declare(pairing).part("pairing"));
    Ok(graph.add(declare(filter_node("relabel", pairing, params.verdicts.as_deref()))))
}

fn unlabelled_node(params: &Params, episodes: NodeId) -> Node {
    let params = params.clone();
    let node = Node::new("relabel", move |job| {
        files::link_each(job.input(episodes), job.out(), &[SPACES])?;
        write_unlabelled(job.out(), first_episodes(job.input(episodes), params.steps)?, &params.rules)
    });
    node.inputs([episodes])
}

/// Adds the parts that it reads.
fn labelling_node(
    graph: &mut Graph,
    params: &Params,
    collect: &Sharded,
    models: Models,
    device: DeviceChoice,
) -> Node {
    let mut maps = Vec::new();
    let mut embeddings = Vec::new();
    for (shard, wanted) in collect.shards.iter().zip(Layout { rows: params.steps, ..collect.layout }.ranges())
    {
        let rows = shard.rows.start..shard.rows.start + wanted.len();
        maps.push(graph.add(maps_node(shard.node, rows.clone(), models, device)));
        if let Some(scorer) = models.scorer.filter(|_| params.rules.scorer_reward) {
            embeddings.push(graph.add(embeddings_node(shard.node, rows, scorer, device)));
        }
    }
    let params = params.clone();
    let episodes = collect.whole;
    let parts = [maps.clone(), embeddings.clone()].concat();
    let node = Node::new("relabel", move |job| {
        pair(job, &params, episodes, [&maps, &embeddings], models, device.get()?)
    });
    node.rounding(Rounding::Always).inputs([episodes]).inputs(models.nodes()).inputs(parts)
}

fn maps_node(episodes: NodeId, rows: Range<usize>, models: Models, device: DeviceChoice) -> Node {
    let (key, count) = ([rows.start, rows.end], rows.len());
    let node = Node::new("relabel", move |job| {
        let maps =
            models.mapper(job, device.get()?)?.maps(&FRAMES.open(job.input(episodes))?.frames(rows.clone())?);
        job.advance(count);
        EXACT_MAPS.write_planes(job.out(), count, &maps)
    });
    node.part("shard")
        .rounding(Rounding::Always)
        .param("rows", key)
        .inputs([episodes, models.unet, models.prompt])
        .amount(count, "frames")
}

fn embeddings_node(episodes: NodeId, rows: Range<usize>, scorer: NodeId, device: DeviceChoice) -> Node {
    let (key, count) = ([rows.start, rows.end], rows.len());
    let node = Node::new("relabel", move |job| {
        let frames = FRAMES.open(job.input(episodes))?.frames(rows.clone())?;
        let values = tensors::to_vec(
            &load_scorer(job.input(scorer), Placement::fast(device.get()?))?.embed_frames(&frames),
        );
        job.advance(count);
        EMBEDDINGS.write(job.out(), &[values.len() / count], count, values.chunks(values.len() / count))
    });
    node.part("embedding")
        .rounding(Rounding::Always)
        .param("rows", key)
        .inputs([episodes, scorer])
        .amount(count, "frames")
}

fn pair(
    job: &Job,
    params: &Params,
    episodes: NodeId,
    [maps, embeddings]: [&[NodeId]; 2],
    models: Models,
    device: Device,
) -> Result<()> {
    let mut labeller = Labeller::load(job, models, params.rules.clone(), Thresholds::default(), device)?;
    let (mut all_maps, mut all_embeddings) = (Vec::new(), Vec::new());
    for folder in job.inputs(maps) {
        let reader = EXACT_MAPS.open(folder)?;
        all_maps.extend(reader.planes(0..reader.rows())?);
    }
    for folder in job.inputs(embeddings) {
        let reader = EMBEDDINGS.open(folder)?;
        all_embeddings.extend(reader.read_rows(0..reader.rows())?);
    }
    let mut all_maps = all_maps.into_iter();
    let mut first = 0;
    for episode in first_episodes(job.input(episodes), params.steps)? {
        let mut episode = episode?;
        let rows = first..first + episode.steps.len();
        first = rows.end;
        episode.maps = all_maps.by_ref().take(rows.len()).collect();
        labeller.label(&episode, all_embeddings.get(rows).map(Tensor::from_slice2));
    }
    files::link_each(job.input(episodes), job.out(), &[SPACES])?;
    labeller.write(job.out())
}

/// Those in the first `count` rows of a `collect` artifact, read one at a time. The last is cut off there.
fn first_episodes(folder: &Path, count: usize) -> Result<impl Iterator<Item = Result<Episode>>> {
    let mut steps = table::read::<Step>(folder)?;
    steps.truncate(count);
    steps[count - 1].is_last = true;
    let frames = FRAMES.open(folder)?;
    let episodes: Vec<Vec<Step>> = steps.split_inclusive(|step| step.is_last).map(<[Step]>::to_vec).collect();
    let mut first = 0;
    Ok(episodes.into_iter().map(move |steps| {
        let rows = first..first + steps.len();
        first = rows.end;
        let extras = Extras::read(folder, rows.clone())?;
        Ok(Episode { steps, frames: frames.frames(rows)?, extras, ..Episode::default() })
    }))
}
