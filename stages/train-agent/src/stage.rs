use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::table::Row;
use lsi_artifacts::{SUMMARY, WEIGHTS, files};
use lsi_engine::{Graph, Job, Node, NodeId, Rounding};
use lsi_env::Environment;
use lsi_nn::{DeviceChoice, Weights};
use lsi_relabel::verdicts::{filter_node, link_pairs, round_folder};
use lsi_relabel::{Models, has_labels};

use crate::checkpoint::{CONFIG, open_weights};
use crate::model::Agent;
use crate::needs::Estimate;
use crate::rounds::{Resident, Round, Training};
use crate::{Draws, Params};

const MOST_ROUNDS: usize = 2000;
/// The artifacts that `train-agent.offline` takes.
pub const OFFLINE_KINDS: &[&str] = &["relabel", "train-agent", "train-agent.round"];
/// The artifacts that `train-agent.init` takes.
pub const INIT_KINDS: &[&str] = &["train-agent", "train-agent.checkpoint"];

pub struct Inputs {
    pub pairs: NodeId,
    /// `relabel.size`, to check weights against before those pairs exist.
    pub side: usize,
    /// `relabel.verdicts`, for pairs that `relabel` does not make in this run.
    pub verdicts: Option<PathBuf>,
    /// Unset if the agent uses no labels.
    pub models: Option<Models>,
    pub env: Rc<Environment>,
}

/// Adds a chain of rounds. Each is keyed by the one before it and not by the total, so a longer run
/// shares every round of a shorter one.
pub fn add(graph: &mut Graph, params: &Params, inputs: Inputs, device: DeviceChoice) -> Result<NodeId> {
    if let Some(adopted) = graph.add_adopted("train-agent") {
        return Ok(adopted);
    }
    let rounds = params.steps.div_ceil(params.round);
    check_settings(params, rounds, inputs.side)?;
    let first_pairs = add_first_pairs(graph, params, &inputs)?;
    let init = add_init(graph, params)?;
    let training = Rc::new(Training {
        params: params.clone(),
        env: inputs.env,
        models: inputs.models,
        device,
        init: init.path.clone(),
        events: graph.store().root().join("tensorboard"),
        resident: RefCell::new(Resident::new(params)),
    });
    let estimate = Estimate::new(params, inputs.side, training.env.size());

    let mut round = Round { number: 0, checkpoint: None, pairs: vec![first_pairs.node] };
    let checked = training.clone();
    let first = init.declare(learning_node(&training, &round, &estimate)).check(move || {
        check_pairs(&checked, first_pairs.stored.as_deref())?;
        check_init(&checked, first_pairs.stored.as_deref(), inputs.side)
    });
    let mut checkpoint = graph.add(first);
    for number in 1..=rounds {
        round.number = number;
        round.checkpoint = Some(checkpoint);
        if params.offline.is_none() {
            let played = graph.add(acting_node(&training, &round, &estimate));
            round.pairs.push(played);
        }
        checkpoint = graph.add(learning_node(&training, &round, &estimate));
    }

    let pairs = round.pairs.clone();
    let whole = Node::new("train-agent", move |job| gather(job, &pairs, checkpoint));
    let whole = init.declare(declare(whole, params)).param("train-agent.steps", params.steps);
    let whole = whole.inputs(round.pairs).inputs([checkpoint]);
    Ok(graph.add(if params.offline.is_none() { training.env.describe(whole) } else { whole }))
}

fn check_settings(params: &Params, rounds: usize, side: usize) -> Result<()> {
    ensure!(
        rounds <= MOST_ROUNDS,
        "`train-agent.steps` makes {rounds} rounds, and the limit is {MOST_ROUNDS}\nhint: raise `train-agent.round`"
    );
    let Draws { promising, rewarded, .. } = params.learning.draws;
    ensure!(
        promising + rewarded < 1.0 + 1e-9,
        "the shares in `train-agent.learning.draws` must add up to at most 1"
    );
    ensure!(
        params.model.patch.is_none_or(|patch| [4, 8].contains(&patch) && 4 * patch <= side as i64),
        "`train-agent.model.patch` must be 4 or 8, and at most a quarter of `relabel.size`"
    );
    Ok(())
}

/// What training starts from.
struct FirstPairs {
    node: NodeId,
    /// Their folder, if another run made them.
    stored: Option<PathBuf>,
}

fn add_first_pairs(graph: &mut Graph, params: &Params, inputs: &Inputs) -> Result<FirstPairs> {
    let mut pairs = match &params.offline {
        Some(id) => {
            let (node, artifact) = graph.add_referred("train-agent.offline", id, OFFLINE_KINDS)?;
            FirstPairs { node, stored: Some(artifact.path) }
        }
        None => {
            let stored = graph.adopted("relabel").map(|artifact| artifact.path.clone());
            FirstPairs { node: inputs.pairs, stored }
        }
    };
    if let Some(file) = inputs.verdicts.as_deref().filter(|_| pairs.stored.is_some()) {
        pairs.node = graph.add(filter_node("train-agent", pairs.node, Some(file)).part("verdict"));
    }
    Ok(pairs)
}

/// The weights of `train-agent.init`, if it is set.
#[derive(Default)]
struct Init {
    path: Option<PathBuf>,
    /// Unset for an outside file.
    node: Option<NodeId>,
}

impl Init {
    fn declare(&self, node: Node) -> Node {
        node.inputs(self.node).files("train-agent.init", self.path.clone().filter(|_| self.node.is_none()))
    }
}

fn add_init(graph: &mut Graph, params: &Params) -> Result<Init> {
    let Some(init) = params.init.as_deref() else { return Ok(Init::default()) };
    if Path::new(init).is_file() {
        return Ok(Init { path: Some(init.into()), node: None });
    }
    let found = graph.add_referred("train-agent.init", init, INIT_KINDS);
    let (node, agent) =
        found.with_context(|| format!("`{init}` is neither a file nor an agent in the store"))?;
    Ok(Init { path: Some(agent.path), node: Some(node) })
}

/// The settings that every node of the stage depends on.
fn declare(node: Node, params: &Params) -> Node {
    let unkeyed = ["train-agent.steps", "train-agent.keep_every", "train-agent.offline", "train-agent.init"];
    unkeyed.into_iter().fold(node.param("train-agent", params), Node::without)
}

fn acting_node(training: &Rc<Training>, round: &Round, estimate: &Estimate) -> Node {
    let act = {
        let (training, round) = (training.clone(), round.clone());
        move |job: &Job| training.act(job, &round)
    };
    let act_early = {
        let (training, round) = (training.clone(), round.clone());
        move |job: &Job| training.act_early(job, &round)
    };
    let node = declare(Node::new("train-agent", act), &training.params).head_start(act_early);
    (training.env.declare(node))
        .part("round")
        .rounding(Rounding::Always)
        .param("round", round.number)
        .inputs(round.checkpoint)
        .inputs(round.pairs.last().copied())
        .inputs(training.models.into_iter().flat_map(Models::nodes))
        .also_reads(round.pairs.clone())
        .needs(estimate.acting())
}

fn learning_node(training: &Rc<Training>, round: &Round, estimate: &Estimate) -> Node {
    let params = &training.params;
    let learn = {
        let (training, round) = (training.clone(), round.clone());
        move |job: &Job| training.learn(job, &round)
    };
    let keeps_the_one_before = round.number > 1 && (round.number - 1).is_multiple_of(params.keep_every);
    declare(Node::new("train-agent", learn), params)
        .part("checkpoint")
        .rounding(Rounding::Always)
        .param("round", round.number)
        .param("offline", params.offline.is_some())
        .inputs(round.pairs.last().copied())
        .inputs(round.checkpoint)
        .also_reads(round.pairs.clone())
        .supersedes(round.checkpoint.filter(|_| !keeps_the_one_before))
        .needs(estimate.learning(round.number))
        .amount(params.updates_in(round.number), "updates")
}

/// Links the last checkpoint and every set of pairs into one artifact.
fn gather(job: &Job, pairs: &[NodeId], checkpoint: NodeId) -> Result<()> {
    let sets = job.inputs(pairs).into_iter().map(pair_sets).collect::<Result<Vec<_>>>()?.concat();
    for (index, set) in sets.iter().enumerate() {
        link_pairs(set, &round_folder(job.out(), index))?;
    }
    files::link_each(job.input(checkpoint), job.out(), &[WEIGHTS, CONFIG, Metric::FILE, SUMMARY])
}

/// Another run's pairs must have the labels that the agent uses, and the spaces of the environment that is played.
fn check_pairs(training: &Training, stored_pairs: Option<&Path>) -> Result<()> {
    let Some(pairs) = stored_pairs else { return Ok(()) };
    ensure!(
        !training.params.uses_labels() || pair_sets(pairs)?.iter().all(|set| has_labels(set)),
        "these pairs have no labels, which the map, the intrinsic reward and jumps need\nhint: add the `dreamer` manifest"
    );
    if training.params.offline.is_some() {
        return Ok(());
    }
    let recorded = training.config_for(pairs)?;
    let played = training.env.spaces()?;
    ensure!(
        recorded.actions == played.actions,
        "the pairs of `use.relabel` have {}, and the environment has {}",
        recorded.actions,
        played.actions
    );
    recorded.check_fits(&played)
}

fn check_init(training: &Training, stored_pairs: Option<&Path>, side: usize) -> Result<()> {
    let Some(path) = &training.init else { return Ok(()) };
    let config = stored_pairs.map_or_else(
        || Ok(training.config(training.env.spaces()?, side)),
        |pairs| training.config_for(pairs),
    )?;
    (open_weights(path)
        .and_then(|source| Weights::check(source.as_ref(), |scope| Agent::new(scope, &config))))
    .with_context(|| {
        format!("`train-agent.init`: {} does not fit `train-agent.model` and the environment", path.display())
    })
}
