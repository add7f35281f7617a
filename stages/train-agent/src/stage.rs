use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::pair_sets;
use lsi_artifacts::table::Row;
use lsi_artifacts::{SUMMARY, WEIGHTS, files};
use lsi_engine::{Graph, Node, NodeId, Rounding};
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
    ensure!(
        rounds <= MOST_ROUNDS,
        "`train-agent.steps` makes {rounds} rounds, and the limit is {MOST_ROUNDS}\nhint: raise `train-agent.round`"
    );
    let Draws { promising, rewarded, .. } = params.learning.draws;
    ensure!(
        promising + rewarded < 1.0 + 1e-9,
        "the shares in `train-agent.learning.draws` must add up to at most 1"
    );
    if let Some(patch) = params.model.patch {
        ensure!(
            [4, 8].contains(&patch) && 4 * patch <= inputs.side as i64,
            "`train-agent.model.patch` must be 4 or 8, and at most a quarter of `relabel.size`"
        );
    }
    let (first_pairs, stored_pairs) = match &params.offline {
        Some(id) => graph
            .add_referred("train-agent.offline", id, &["relabel", "train-agent", "train-agent.round"])
            .map(|(node, pairs)| (node, Some(pairs.path)))?,
        None => (inputs.pairs, graph.adopted("relabel").map(|artifact| artifact.path.clone())),
    };
    let first_pairs = match inputs.verdicts.as_deref().filter(|_| stored_pairs.is_some()) {
        Some(file) => graph.add(filter_node("train-agent", first_pairs, Some(file)).part("verdict")),
        None => first_pairs,
    };
    let (init, init_node) = match params.init.as_deref() {
        Some(file) if Path::new(file).is_file() => (Some(PathBuf::from(file)), None),
        Some(id) => {
            let found =
                graph.add_referred("train-agent.init", id, &["train-agent", "train-agent.checkpoint"]);
            found
                .map(|(node, agent)| (Some(agent.path), Some(node)))
                .with_context(|| format!("`{id}` is neither a file nor an agent in the store"))?
        }
        None => (None, None),
    };
    let events = graph.store().root().join("tensorboard");
    let training = Rc::new(Training {
        params: params.clone(),
        env: inputs.env,
        models: inputs.models,
        device,
        init,
        events,
        resident: RefCell::new(Resident::new(params)),
    });
    let declare = |node: Node| {
        let unkeyed =
            ["train-agent.steps", "train-agent.keep_every", "train-agent.offline", "train-agent.init"];
        unkeyed.into_iter().fold(node.param("train-agent", params), Node::without)
    };
    let with_init = |node: Node| {
        node.inputs(init_node)
            .files("train-agent.init", training.init.clone().filter(|_| init_node.is_none()))
    };

    let estimate = Estimate::new(params, inputs.side, training.env.size());
    let (mut pairs, mut checkpoint) = (vec![first_pairs], None);
    for round in 0..=rounds {
        if let (Some(checkpoint), None) = (checkpoint, &params.offline) {
            let previous = pairs[round - 1];
            let half = Rc::new((
                training.clone(),
                Round { number: round, checkpoint: Some(checkpoint), pairs: pairs.clone() },
            ));
            let early = half.clone();
            let node = Node::new("train-agent", move |job| half.0.act(job, &half.1))
                .head_start(move |job| early.0.act_early(job, &early.1))
                .part("round")
                .rounding(Rounding::Always);
            let node = training.env.declare(declare(node)).param("round", round).also_reads(pairs.clone());
            pairs.push(
                graph.add(
                    node.needs(estimate.acting())
                        .inputs([checkpoint, previous])
                        .inputs(inputs.models.into_iter().flat_map(Models::nodes)),
                ),
            );
        }
        let (own, read) = (training.clone(), Round { number: round, checkpoint, pairs: pairs.clone() });
        let node = Node::new("train-agent", move |job| own.learn(job, &read))
            .part("checkpoint")
            .rounding(Rounding::Always);
        let mut node = declare(node)
            .param("round", round)
            .param("offline", params.offline.is_some())
            .inputs(pairs.last().copied())
            .inputs(checkpoint)
            .also_reads(pairs.clone());
        if round == 0 {
            let (own, stored_pairs) = (training.clone(), stored_pairs.clone());
            node = with_init(node).check(move || {
                check_pairs(&own, stored_pairs.as_deref())?;
                check_init(&own, stored_pairs.as_deref(), inputs.side)
            });
        }
        let older = checkpoint.filter(|_| round == 1 || !(round - 1).is_multiple_of(params.keep_every));
        checkpoint = Some(
            graph.add(
                node.supersedes(older)
                    .needs(estimate.learning(round))
                    .amount(params.updates_in(round), "updates"),
            ),
        );
    }

    let (last, read) = (checkpoint.expect("round 0 always runs"), pairs.clone());
    let node = Node::new("train-agent", move |job| {
        let sets = job.inputs(&read).into_iter().map(pair_sets).collect::<Result<Vec<_>>>()?.concat();
        for (index, set) in sets.iter().enumerate() {
            link_pairs(set, &round_folder(job.out(), index))?;
        }
        files::link_each(job.input(last), job.out(), &[WEIGHTS, CONFIG, Metric::FILE, SUMMARY])
    });
    let node = with_init(declare(node)).param("train-agent.steps", params.steps).inputs(pairs).inputs([last]);
    Ok(graph.add(if params.offline.is_none() { training.env.describe(node) } else { node }))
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
