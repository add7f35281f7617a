use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Outcome};
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Graph, Job, Node, NodeId};
use lsi_env::{Budget, Environment, Policy, Purpose, RandomPolicy, Worlds, derive_seed};
use lsi_nn::{DeviceChoice, Placement};
use lsi_train_agent::{AgentPolicy, load_agent};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, picture};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::{ANIMATION, Imagined, LEARNING_CURVE};
use crate::{Summary, curve, report};

/// The animation shows the first episodes, however they went, up to this many frames of each.
const EPISODES_SHOWN: usize = 4;
const FRAMES_SHOWN: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// Episodes to play, each in a world that training never saw.
    #[schemars(range(min = 1, max = 65_536))]
    pub episodes: usize,
    /// Whether actions are sampled. Otherwise the most likely one is taken, as in the paper.
    pub sample: bool,
    /// Picks the worlds and seeds the sampling.
    pub seed: u64,
}

#[derive(Clone)]
pub struct Inputs {
    pub agent: NodeId,
    pub unet: NodeId,
    pub prompt: NodeId,
    pub env: Rc<Environment>,
}

pub fn add(graph: &mut Graph, params: &Params, inputs: Inputs, device: DeviceChoice) -> NodeId {
    let (own, read) = (params.clone(), inputs.clone());
    let node = inputs.env.declare(Node::new("evaluate", move |job| run(job, &own, &read, device)));
    graph.add(
        node.param("evaluate", params)
            .inputs([inputs.agent, inputs.unet, inputs.prompt])
            .amount(2 * params.episodes, "episodes"),
    )
}

fn run(job: &Job, params: &Params, inputs: &Inputs, device: DeviceChoice) -> Result<()> {
    let (spaces, device, out) = (inputs.env.spaces()?, device.get()?, job.out());
    let (mut shown, mut longest, mut timed_out) = (BTreeMap::new(), 0, false);
    let mut play = |name: &str, policy: &mut dyn Policy| {
        let mut outcomes = BTreeMap::new();
        inputs.env.play(
            policy,
            Worlds::new(Purpose::Evaluating, params.seed, 0),
            Budget::Episodes(params.episodes),
            |index, episode| {
                outcomes.insert(index, outcome(name, &episode));
                longest = longest.max(episode.last().tick);
                timed_out |= !episode.last().is_terminal;
                if index < EPISODES_SHOWN && !episode.maps.is_empty() {
                    shown.insert(index, episode);
                }
                job.advance(1);
                Ok(())
            },
        )?;
        anyhow::Ok(outcomes.into_values().collect::<Vec<_>>())
    };
    let mapper = Mapper::load(job.input(inputs.unet), job.input(inputs.prompt), device)?;
    let (agent, seed) = (
        load_agent(job.input(inputs.agent), Placement::fast(device))?.0,
        derive_seed(params.seed, "evaluate", 0),
    );
    let mut policy = AgentPolicy::new(agent, mapper, spaces, seed)?.greedy(!params.sample);
    let agent = play("agent", &mut policy)?;
    let random = play("random", &mut RandomPolicy { actions: spaces.actions })?;

    let metrics = table::read(job.input(inputs.agent))?;
    tch::manual_seed(seed as i64);
    let imagined = Imagined::new(policy.agent(), job.input(inputs.agent), &metrics)?;
    // An environment may keep a shorter limit to itself, as MiniWorld does.
    let step_limit = if timed_out { longest } else { spaces.limit };
    let summary = Summary::new(&agent, &random, step_limit, imagined.interval_error.as_ref());
    table::write(out, &[agent, random].concat())?;
    curve::draw(&metrics, &summary, &out.join(LEARNING_CURVE))?;
    picture::save_animation(shown.values().flat_map(with_overlays), 100, &out.join(ANIMATION))?;
    report::write(job, inputs, &summary, &metrics, &imagined)?;
    files::write_json(&out.join(SUMMARY), &summary)
}

fn outcome(policy: &str, episode: &Episode) -> Outcome {
    let (last, reward) = (episode.last(), episode.steps.iter().map(|step| step.reward).sum());
    Outcome {
        policy: policy.to_owned(),
        episode: last.episode,
        success: last.is_success,
        steps: last.step,
        ticks: last.tick,
        reward,
    }
}

/// Each frame beside its map. A long episode plays faster.
fn with_overlays(episode: &Episode) -> impl Iterator<Item = Frame> {
    let steps = episode.frames.iter().zip(&episode.maps).step_by(episode.frames.len().div_ceil(FRAMES_SHOWN));
    steps.map(|(frame, map)| {
        picture::enlarged(&picture::sheet(&[frame.clone(), picture::overlay(frame, map)], 2), 192)
    })
}
