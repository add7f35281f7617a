use anyhow::{Result, ensure};
use lsi_artifacts::episodes::{FRAMES, TRUTH};
use lsi_artifacts::labels::{LABELS, Sample};
use lsi_artifacts::{SUMMARY, WEIGHTS, files, table};
use lsi_engine::{Graph, Job, Node, NodeId};
use lsi_nn::{DeviceChoice, Weights};
use lsi_score::Prompt;
use lsi_vision::{Frame, Plane, picture};
use lsi_zoom::{SCAN, Scan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mapper::{Architecture, DESCRIPTION};
use crate::quality::Quality;
use crate::{Mapper, train};

const FRAMES_SHOWN: usize = 18;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// The side to which frames are resized. Maps come out at half of it.
    #[schemars(range(min = 16, max = 512))]
    pub size: usize,
    /// Channels at each level, from fine to coarse. Each level halves the picture.
    #[schemars(length(min = 1, max = 6), inner(range(min = 1, max = 1024)))]
    pub widths: Vec<i64>,
    /// Gradient steps.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub updates: usize,
    /// Frames in each step.
    #[schemars(range(min = 1, max = 4096))]
    pub batch: usize,
    /// Adam's peak learning rate.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub rate: f64,
    /// The share of frames, the last ones, that are kept out of training to measure it.
    #[schemars(range(min = 0.01, max = 0.5))]
    pub held_out: f64,
    /// Seeds the weights and the batches.
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub struct Inputs {
    pub zoom: NodeId,
    pub labels: NodeId,
    pub prompt: NodeId,
}

pub fn add(graph: &mut Graph, params: &Params, inputs: Inputs, device: DeviceChoice) -> Result<NodeId> {
    let halvings = 1 << params.widths.len();
    ensure!(
        params.size.is_multiple_of(halvings),
        "`train-unet.size` must be a multiple of {halvings} for these `train-unet.widths`"
    );
    let own = params.clone();
    let node = Node::new("train-unet", move |job| run(job, &own, inputs, device));
    let node = node.param("train-unet", params).inputs([inputs.zoom, inputs.labels, inputs.prompt]);
    Ok(graph.add(node.amount(params.updates, "updates")))
}

fn run(job: &Job, params: &Params, inputs: Inputs, device: DeviceChoice) -> Result<()> {
    let (zoom, out, device) = (job.input(inputs.zoom), job.out(), device.get()?);
    let samples = table::read::<Sample>(zoom)?;
    let (split, all) = (first_held_out(&samples, params.held_out), samples.len());
    let (frames, labels) =
        (FRAMES.open(zoom)?.frames(0..all)?, LABELS.open(job.input(inputs.labels))?.planes(0..all)?);

    let prompt = Prompt::read(job.input(inputs.prompt))?;
    let architecture = Architecture {
        side: params.size,
        widths: params.widths.clone(),
        prompt_width: prompt.features[0].len() as i64,
    };
    let (mapper, weights) =
        Weights::initialise(params.seed, device, |scope| Mapper::new(scope, &architecture, &prompt, device))?;
    table::write(
        out,
        &train::train(&mapper, &weights, &frames[..split], &labels[..split], params, || job.advance(1))?,
    )?;
    weights.save(&out.join(WEIGHTS))?;
    files::write_json(&out.join(DESCRIPTION), &architecture)?;

    let (frames, labels, scan) =
        (&frames[split..], &labels[split..], files::read_json::<Scan>(&zoom.join(SCAN))?);
    let maps: Vec<Plane> = mapper.maps(frames).iter().map(|map| map.resized(scan.size)).collect();
    let truth = if TRUTH.is_in(zoom) { TRUTH.open(zoom)?.read_rows(split..all)? } else { Vec::new() };
    picture::save(&comparison(frames, labels, &maps), &out.join("held-out.png"))?;
    files::write_json(&out.join(SUMMARY), &Quality::measure(labels, &maps, &truth, scan.window_size()))
}

/// Frames of one episode resemble each other, so the split falls between episodes if it can.
fn first_held_out(samples: &[Sample], share: f64) -> usize {
    let wanted = ((samples.len() as f64 * (1.0 - share)) as usize).clamp(1, samples.len() - 1);
    let boundaries = (1..samples.len()).filter(|index| samples[*index].episode != samples[index - 1].episode);
    boundaries.min_by_key(|index| index.abs_diff(wanted)).unwrap_or(wanted)
}

/// Evenly spaced frames, each beside its label and the U-Net's map.
fn comparison(frames: &[Frame], labels: &[Plane], maps: &[Plane]) -> Frame {
    let triple = |index: usize| {
        let frame = picture::enlarged(&frames[index], 128);
        [frame.clone(), picture::overlay(&frame, &labels[index]), picture::overlay(&frame, &maps[index])]
    };
    picture::sheet(
        &(0..frames.len()).step_by(frames.len().div_ceil(FRAMES_SHOWN)).flat_map(triple).collect::<Vec<_>>(),
        9,
    )
}
