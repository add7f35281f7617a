//! The sizes, data and networks that the benchmarks work on.

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Step};
use lsi_artifacts::pairs::{Evidence, JumpPair, Pairs, Views};
use lsi_artifacts::spaces::ActionSpace;
use lsi_env::{Budget, Purpose, RandomPolicy, Worlds};
use lsi_nn::{Placement, Weights};
use lsi_run::Manifest;
use lsi_score::{Clip, ClipConfig, Prompt, Scorer, mineclip_scorer};
use lsi_train_agent::Replay;
use lsi_train_agent::learn::Learner;
use lsi_train_agent::model::{Agent, AgentConfig};
use lsi_train_unet::{Architecture, Mapper, Network};
use lsi_vision::Size;

const ACTIONS: ActionSpace = ActionSpace::Discrete(12);

/// As much imagination as the authors' code has when a tenth of the rows are zoomed and 5% of the states flagged.
pub const PAPER: [&str; 2] = ["paper", "train-agent.learning={jump_pairs=52,restarts=214}"];
pub const SMALL: [&str; 3] = [
    PAPER[0],
    PAPER[1],
    "train-agent.model={deter=256,hidden=256,units=256,stoch=16,classes=16,depth=16,head_layers=2,actor_layers=2,reward_layers=0}",
];

/// Random play in the built-in world.
pub fn episodes(manifest: &Manifest, steps: usize) -> Result<Vec<Episode>> {
    let env = manifest.environment()?;
    env.gather(
        &mut RandomPolicy { actions: ACTIONS },
        Worlds::new(Purpose::Collecting, 0, 0),
        Budget::Steps { rows: steps, cut: 0 },
    )
}

/// About a thousand steps, of which every tenth starts a jump.
pub fn pairs(side: usize) -> Result<Pairs> {
    let (mut pairs, size) = (Pairs::default(), Size::square(side));
    for episode in episodes(&Manifest::parse(&["quick"])?, 1000)? {
        pairs.views.frames.extend(episode.frames.iter().map(|frame| frame.resized(size)));
        pairs.steps.extend::<Vec<Step>>(episode.steps);
    }
    pairs.views.maps = pairs.views.frames.iter().map(|frame| frame.pixels[..size.area()].to_vec()).collect();
    pairs.evidence = vec![Evidence { intrinsic: 0.01, ..Evidence::default() }; pairs.steps.len()];
    let jump = |row: usize| JumpPair {
        row: row as u32,
        is_jump: row.is_multiple_of(20),
        interval: Some(9),
        ..JumpPair::default()
    };
    pairs.jumps = (0..pairs.steps.len() - 9).step_by(10).map(jump).collect();
    let Views { frames, maps } = &pairs.views;
    pairs.zoomed =
        Views { frames: frames[..pairs.jumps.len()].to_vec(), maps: maps[..pairs.jumps.len()].to_vec() };
    Ok(pairs)
}

pub fn replay(manifest: &Manifest) -> Result<Replay> {
    let mut replay = Replay::new(&manifest.train_agent);
    replay.push(&pairs(manifest.relabel.rules.size)?);
    Ok(replay)
}

pub fn config(manifest: &Manifest) -> AgentConfig {
    let (model, side) = (manifest.train_agent.model.clone(), manifest.relabel.rules.size);
    AgentConfig { model, actions: ACTIONS, vector: 0, side, sees_map: true }
}

pub fn agent(manifest: &Manifest, placement: Placement) -> Result<(Agent, Weights)> {
    Weights::initialise(0, placement, |scope| Agent::new(scope, &config(manifest)))
}

pub fn learner(manifest: &Manifest, placement: Placement) -> Result<Learner> {
    let (_, weights) = agent(manifest, placement.device.into())?;
    Learner::new(&config(manifest), weights, &manifest.train_agent.learning, placement)
}

pub fn mineclip(placement: Placement) -> Result<(Box<dyn Scorer>, Prompt)> {
    let scorer = mineclip_scorer(
        Weights::initialise(0, placement, |scope| Clip::new(scope, &ClipConfig::mineclip(true)))?.0,
    );
    scorer.prompt("Cut a tree", &[]).map(|prompt| (scorer, prompt))
}

pub fn swin(prompt: &Prompt, placement: Placement) -> Result<Mapper> {
    let architecture = Architecture { conv: None, prompt_width: prompt.features[0].len() as i64 };
    let (network, _) = Weights::initialise(0, placement, |scope| Network::new(scope, &architecture))?;
    Ok(Mapper::new(network, prompt, placement.device))
}
