use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use lsi_env::{Budget, Purpose, Worlds};
use lsi_fuse::Fusion;
use lsi_nn::Placement;
use lsi_relabel::Labeller;
use lsi_run::Manifest;
use lsi_score::Scanner;
use lsi_train_agent::AgentPolicy;
use tch::{Cuda, Device};

use crate::fixtures;
use crate::timing::{Timing, median, median_of};

/// As a round runs it, sampling included. The first updates set libraries up, and do not count.
pub(crate) fn update(settings: &[&str], device: Device, repeats: usize) -> Result<Timing> {
    let manifest = Manifest::parse(settings)?;
    let (mut learner, replay) =
        (fixtures::learner(&manifest, Placement::fast(device))?, fixtures::replay(&manifest)?);
    let (warm_up, mut ends) = (if device.is_cuda() { 4 } else { 1 }, Vec::new());
    learner.train(&replay, 0, warm_up + repeats, lsi_nn::tuning().cuda_graph, || {
        if let Device::Cuda(gpu) = device {
            Cuda::synchronize(gpu as i64);
        }
        ends.push(Instant::now());
    })?;
    let seconds = ends[warm_up - 1..].windows(2).map(|ends| (ends[1] - ends[0]).as_secs_f64());
    Ok((median(seconds.collect()), Vec::new()))
}

/// From a frame to its fused label.
pub(crate) fn label(crops: usize, device: Device, repeats: usize) -> Result<Timing> {
    let manifest = Manifest::parse(&["paper", "env.limit=50", &format!("zoom.crops={crops}")])?;
    let (scan, frames) =
        (manifest.zoom.scan(manifest.env.size.into()), fixtures::episodes(&manifest, 1)?.remove(0).frames);
    let (scorer, prompt) = fixtures::mineclip(Scanner::placement(&scan, device))?;
    let (scanner, fusion) = (Scanner::new(scorer, &scan), Fusion::new(&scan, &manifest.fuse));
    let seconds = median_of(repeats, |repeat| {
        let logits = prompt.logits(&scanner.embed(&frames[repeat % frames.len()]));
        std::hint::black_box(fusion.label(&logits, prompt.calibration));
        Ok(1)
    })?;
    Ok((seconds, vec![("crops", scan.selection().crops.len() as f64)]))
}

/// One environment, played step by step and then labelled, as in a round.
pub(crate) fn act(device: Device, repeats: usize) -> Result<Timing> {
    let (manifest, placement) = (Manifest::parse(&["paper", "env.limit=23"])?, Placement::fast(device));
    let env = manifest.environment()?;
    let (scorer, prompt) = fixtures::mineclip(placement)?;
    let (agent, _) = fixtures::agent(&manifest, placement)?;
    let mut policy =
        AgentPolicy::new(agent, Some(Rc::new(fixtures::swin(&prompt, placement)?)), &env.spaces()?, 0)?;
    let mapper = fixtures::swin(&prompt, placement)?;
    let mut labeller =
        Labeller::new(mapper, Some((scorer, prompt)), manifest.relabel.rules.clone(), Default::default());
    let seconds = median_of(repeats, |repeat| {
        let episode = env
            .gather(&mut policy, Worlds::new(Purpose::Training, 0, repeat), Budget::Episodes(1))?
            .remove(0);
        labeller.label(&episode, None);
        Ok(episode.steps.len())
    })?;
    Ok((seconds, Vec::new()))
}
