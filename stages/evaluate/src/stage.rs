use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use lsi_artifacts::episodes::{Episode, Outcome};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Graph, Job, Node, NodeId, Rounding};
use lsi_env::{Budget, Environment, MOST_TICKS, Policy, Purpose, RandomPolicy, Worlds, derive_seed};
use lsi_nn::{DeviceChoice, Placement};
use lsi_relabel::Models;
use lsi_train_agent::{AgentPolicy, load_agent, read_config};
use lsi_train_unet::Mapper;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::shown::Shown;
use crate::summary::{AGENT, RANDOM, summary};
use crate::{INTERVAL_ERROR, LastRound, Results};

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

impl Params {
    /// `agent` is a `train-agent` artifact.
    pub(crate) fn policy(
        &self,
        agent: &Path,
        mapper: Option<Mapper>,
        env: &Environment,
        device: Device,
    ) -> Result<AgentPolicy> {
        let (agent, _) = load_agent(agent, Placement::fast(device))?;
        let policy = AgentPolicy::new(agent, mapper.map(Rc::new), &env.spaces()?, self.sampling_seed())?;
        Ok(policy.greedy(!self.sample))
    }

    pub(crate) fn worlds(&self) -> Worlds {
        Worlds::new(Purpose::Evaluating, self.seed, 0)
    }

    fn sampling_seed(&self) -> u64 {
        derive_seed(self.seed, "evaluate", 0)
    }
}

#[derive(Clone)]
pub struct Inputs {
    pub agent: NodeId,
    /// Unset if the agent uses no labels.
    pub models: Option<Models>,
    pub env: Rc<Environment>,
}

impl Inputs {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        let of_maps = self.models.into_iter().flat_map(|models| [models.unet, models.prompt]);
        [self.agent].into_iter().chain(of_maps)
    }
}

/// Adds the part of `evaluate` that plays.
pub fn add_play(graph: &mut Graph, params: &Params, inputs: &Inputs, device: DeviceChoice) -> NodeId {
    let (own, read) = (params.clone(), inputs.clone());
    let mut node = inputs.env.declare(Node::new("evaluate", move |job| run(job, &own, &read, device)));
    if let Some(agent) = graph.adopted("train-agent") {
        let (folder, env) = (agent.path.clone(), inputs.env.clone());
        node = node.check(move || read_config(&folder)?.check_fits(&env.spaces()?));
    }
    let node = node.part("play").param("evaluate", params).rounding(Rounding::Always);
    graph.add(node.inputs(inputs.nodes()).amount(2 * params.episodes, "episodes"))
}

fn run(job: &Job, params: &Params, inputs: &Inputs, device: DeviceChoice) -> Result<()> {
    let spaces = inputs.env.spaces()?;
    let device = device.get()?;
    let mapper = inputs.models.map(|models| models.mapper(job, device)).transpose()?;
    let mut policy = params.policy(job.input(inputs.agent), mapper, &inputs.env, device)?;
    let of_agent = play(job, params, &inputs.env, AGENT, &mut policy)?;
    let of_random = play(job, params, &inputs.env, RANDOM, &mut RandomPolicy { actions: spaces.actions })?;

    tch::manual_seed(params.sampling_seed() as i64);
    let last_round = LastRound::read(job.input(inputs.agent))?.filter(|round| round.has_learned_jumps);
    let interval_error = last_round.and_then(|round| policy.agent().interval_error(&round.pairs));
    let mut outcomes = [&of_agent.outcomes[..], &of_random.outcomes[..]].concat();
    // An environment may mention success only when there is one.
    if outcomes.iter().any(|outcome| outcome.success.is_some()) {
        outcomes.iter_mut().for_each(|outcome| outcome.success = outcome.success.or(Some(false)));
    }
    // An environment may keep a shorter limit to itself, as MiniWorld does.
    let longest = outcomes.iter().map(|outcome| outcome.ticks).max().unwrap_or_default();
    let has_own_limit = of_agent.has_timed_out || of_random.has_timed_out || spaces.limit == MOST_TICKS;
    let step_limit = if has_own_limit { longest } else { spaces.limit };
    let mut summary = summary(Results::new(&outcomes, step_limit)?, interval_error.as_ref());
    if let Some(score) = training_score(job.input(inputs.agent))? {
        summary["training_score"] = score.into();
    }

    table::write(job.out(), &outcomes)?;
    of_agent.shown.write(job.out())?;
    files::write_json(&job.out().join(INTERVAL_ERROR), &interval_error)?;
    files::write_json(&job.out().join(SUMMARY), &summary)
}

/// Crafter's score is over the episodes of training.
fn training_score(agent: &Path) -> Result<Option<f64>> {
    let metrics = table::read::<Metric>(agent)?;
    Ok(metrics.iter().rfind(|metric| metric.name == "score").map(|metric| metric.value))
}

/// One policy's episodes.
struct Played {
    outcomes: Vec<Outcome>,
    shown: Shown,
    has_timed_out: bool,
}

fn play(
    job: &Job,
    params: &Params,
    env: &Environment,
    name: &str,
    policy: &mut dyn Policy,
) -> Result<Played> {
    let mut outcomes = BTreeMap::new();
    let mut shown = Shown::default();
    let mut has_timed_out = false;
    env.play(policy, params.worlds(), Budget::Episodes(params.episodes), |index, episode| {
        outcomes.insert(index, outcome(name, &episode));
        has_timed_out |= episode.last().is_last && !episode.last().is_terminal;
        shown.offer(index, &episode);
        job.advance(1);
        Ok(())
    })?;
    Ok(Played { outcomes: outcomes.into_values().collect(), shown, has_timed_out })
}

fn outcome(policy: &str, episode: &Episode) -> Outcome {
    let last = episode.last();
    Outcome {
        policy: policy.to_owned(),
        episode: last.episode,
        success: episode.is_judged.then_some(last.is_success),
        steps: last.step,
        ticks: last.tick,
        reward: episode.episode_return(),
        crashed: episode.has_crashed,
    }
}
