//! The parity tests hold the CPU in 32 bits to the authors' code, and this holds
//! every other way of computing to that.

use anyhow::Result;
use lsi_nn::{Placement, tensors};
use lsi_run::Manifest;
use lsi_train_agent::learn::WorldLoss;
use lsi_train_agent::model::{Sampling, WORLD_MODEL};
use serde::Serialize;
use tch::{Device, Kind};

use crate::fixtures;

/// cuDNN rounds the factors of a convolution to TF32 even in 32 bits.
const ALLOWED_IN_FULL: f32 = 0.01;
const ALLOWED_IN_REDUCED: f32 = 0.05;
const UPDATES_IN_ROUND: usize = 8;

#[derive(Serialize)]
pub struct Comparison {
    pub name: String,
    /// The length of the difference, as a share of the reference's.
    pub error: f32,
    pub allowed: f32,
}

impl Comparison {
    fn new(name: String, found: &[f32], reference: &[f32], allowed: f32) -> Self {
        let difference: f32 =
            found.iter().zip(reference).map(|(found, reference)| (found - reference).powi(2)).sum();
        Self {
            name,
            error: (difference / reference.iter().map(|value| value * value).sum::<f32>()).sqrt(),
            allowed,
        }
    }

    pub fn holds(&self) -> bool {
        self.error <= self.allowed
    }
}

pub fn compare(device: Device) -> Result<Vec<Comparison>> {
    let reference = outputs(Device::Cpu.into())?;
    let mut comparisons = Vec::new();
    for (kind, precision, allowed) in
        [(Kind::Float, "f32", ALLOWED_IN_FULL), (Kind::BFloat16, "bf16", ALLOWED_IN_REDUCED)]
    {
        let placement = Placement { device, kind };
        if placement != Device::Cpu.into() {
            for ((name, found), (_, reference)) in outputs(placement)?.iter().zip(&reference) {
                comparisons.push(Comparison::new(
                    format!("{name} in {precision}"),
                    found,
                    reference,
                    allowed,
                ));
            }
        }
        if device.is_cuda() {
            comparisons.push(Comparison::new(
                format!("CUDA graph in {precision} against eager in f32"),
                &training_figures(placement, true)?,
                &training_figures(device.into(), false)?,
                allowed,
            ));
        }
    }
    Ok(comparisons)
}

fn outputs(placement: Placement) -> Result<[(&'static str, Vec<f32>); 4]> {
    let frames = fixtures::episodes(&Manifest::parse(&["paper", "env.limit=1"])?, 1)?.remove(0).frames;
    let (scorer, prompt) = fixtures::mineclip(placement)?;
    let videos = scorer.embed_recent(&scorer.embed_frames(&frames));
    let maps =
        fixtures::swin(&prompt, placement)?.maps(&frames).into_iter().flat_map(|map| map.values).collect();

    // Few steps, as a latent that rounding tips over changes all the states after it.
    let manifest = Manifest::parse(
        &[&fixtures::SMALL[..], &["train-agent.learning={batch=64,length=2,jump_pairs=12}"]].concat(),
    )?;
    let (agent, weights) = fixtures::agent(&manifest, placement)?;
    let weights: Vec<_> =
        weights.under(WORLD_MODEL).0.values().map(|weight| weight.set_requires_grad(true)).collect();
    let batch = fixtures::replay(&manifest)?.batches(&agent.config, 0).next().expect("batches never end");
    let loss = WorldLoss::new(
        &agent,
        &batch.to(placement.device),
        None,
        &manifest.train_agent.learning.losses,
        Sampling::MostLikely,
    );
    loss.total.backward();
    let gradients = weights.iter().flat_map(|weight| tensors::to_vec(&weight.grad())).collect();
    let losses = loss.row_losses.iter().flat_map(|(_, loss)| tensors::to_vec(loss)).collect();
    Ok([
        ("MineCLIP", videos),
        ("Swin U-Net", maps),
        ("world model's losses", losses),
        ("world model's gradients", gradients),
    ])
}

/// Of two rounds, as the second replays what the first recorded. In logarithms, so that small figures count too.
fn training_figures(placement: Placement, as_graph: bool) -> Result<Vec<f32>> {
    let manifest = Manifest::parse(&["quick"])?;
    let replay = fixtures::replay(&manifest)?;
    let mut learner = fixtures::learner(&manifest, placement)?;
    let mut figures = learner.train(&replay, 0, UPDATES_IN_ROUND, as_graph, || ())?;
    learner.set_entropy_bonus(1.0);
    figures.extend(learner.train(&replay, 1, UPDATES_IN_ROUND, as_graph, || ())?);
    Ok(figures.into_iter().map(|(_, mean)| mean.abs().ln_1p() as f32).collect())
}
