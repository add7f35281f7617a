//! The two halves of a round: acting, which makes pairs, and learning, which makes a checkpoint.
//! Each starts from artifacts and a seed alone, so a resumed run goes exactly as one left alone.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::{SPACES, Spaces};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::{Counts, Pairs, pair_sets};
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Job, NodeId};
use lsi_env::{Environment, Purpose, Worlds, derive_seed};
use lsi_nn::{DeviceChoice, Weights, tensors};
use lsi_relabel::{Labeller, Models, Rules, THRESHOLDS};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::checkpoint::open_weights;
use crate::learn::Learner;
use crate::model::{Agent, AgentConfig, Sampling};
use crate::replay::Replay;
use crate::{AgentPolicy, Params, load_agent, tensorboard};

/// How far training has come. It is a checkpoint's summary.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    rounds: usize,
    steps: usize,
    episodes: usize,
    updates: usize,
}

/// What all the rounds of a run share.
pub(crate) struct Training {
    pub params: Params,
    pub env: Rc<Environment>,
    pub models: Models,
    pub device: DeviceChoice,
    /// The weights to start from.
    pub init: Option<PathBuf>,
    /// The folder for TensorBoard. Its files hold times, so they are no part of any artifact.
    pub events: PathBuf,
    /// Kept between rounds, with the sets of pairs that went into it.
    pub replay: RefCell<(Replay, Vec<PathBuf>)>,
}

impl Training {
    pub fn config(&self, spaces: Spaces, side: usize) -> AgentConfig {
        AgentConfig {
            model: self.params.model.clone(),
            actions: spaces.actions as i64,
            side,
            sees_map: self.params.map,
        }
    }

    /// The configuration of an agent for these pairs.
    pub fn config_for(&self, pairs: &Path) -> Result<AgentConfig> {
        let set = &pair_sets(pairs)?[0];
        Ok(self.config(files::read_json(&set.join(SPACES))?, Rules::read(set)?.size))
    }

    /// Plays with the checkpoint, and labels as the `previous` pairs left off.
    pub fn act(&self, job: &Job, round: usize, checkpoint: NodeId, previous: NodeId) -> Result<()> {
        let (checkpoint, previous, device) = (job.input(checkpoint), job.input(previous), self.device.get()?);
        let mut labeller = Labeller::load(
            job,
            self.models,
            Rules::read(previous)?,
            files::read_json(&previous.join(THRESHOLDS))?,
            device,
        )?;
        let (seed, spaces) = (self.params.seed, self.env.spaces()?);
        let agent = load_agent(checkpoint, device)?.0;
        let mut policy = AgentPolicy::new(
            agent,
            &labeller.mapper,
            spaces,
            Sampling::Random,
            derive_seed(seed, "act", round as u64),
        )?;
        // Whole episodes overshoot, and the next round makes up for it.
        let steps = (round * self.params.round)
            .saturating_sub(files::read_json::<Tally>(&checkpoint.join(SUMMARY))?.steps);
        for episode in self.env.gather(&mut policy, Worlds::new(Purpose::Training, seed, round), steps)? {
            labeller.label(&episode, None);
        }
        files::write_json(&job.out().join(SPACES), &spaces)?;
        labeller.write(job.out())
    }

    pub fn updates_in(&self, round: usize) -> usize {
        let by_end_of = |round: usize| round * self.params.round / self.params.steps_per_update;
        if round == 0 { self.params.pretrain } else { by_end_of(round) - by_end_of(round - 1) }
    }

    /// Carries on from the checkpoint, if there is one, on a replay of `pairs`.
    pub fn learn(&self, job: &Job, round: usize, checkpoint: Option<NodeId>, pairs: &[NodeId]) -> Result<()> {
        let (pairs, params, device) = (job.inputs(pairs), &self.params, self.device.get()?);
        let (learner, mut tally, mut metrics) = match checkpoint.map(|node| job.input(node)) {
            Some(folder) => (
                Learner::load(folder, &params.learning, device)?,
                files::read_json(&folder.join(SUMMARY))?,
                table::read(folder)?,
            ),
            None => (self.first_learner(pairs[0])?, Tally::default(), Vec::<Metric>::new()),
        };
        let (replay, held) = &mut *self.replay.borrow_mut();
        let sets = pairs.iter().map(|artifact| pair_sets(artifact)).collect::<Result<Vec<_>>>()?.concat();
        if !sets.starts_with(held) {
            (*replay, *held) = (Replay::new(params), Vec::new());
        }
        for set in &sets[held.len()..] {
            replay.push(&Pairs::read(set)?);
            held.push(set.clone());
        }

        let mut figures = vec![("replay_steps", replay.len() as f64)];
        if round > 0 && params.offline.is_none() {
            let counts: Counts = files::read_json(&pairs[round].join(SUMMARY))?;
            (tally.steps, tally.episodes) = (tally.steps + counts.steps, tally.episodes + counts.episodes);
            job.note(format!(
                "round {round}: {} of {} episodes succeeded",
                counts.successes, counts.episodes
            ));
            figures.extend(acting_figures(&counts));
        }
        figures.extend(self.run_updates(job, round, &learner, replay)?);
        (tally.rounds, tally.updates) = (round, tally.updates + self.updates_in(round));
        let (update, step) = (tally.updates as u64, params.offline.is_none().then_some(tally.steps as u64));
        let earlier = metrics.len();
        metrics.extend(figures.into_iter().map(|(name, value)| Metric {
            update,
            step,
            name: name.to_owned(),
            value,
        }));
        tensorboard::write_round(&self.events.join(self.name(pairs[0])), round, &metrics[earlier..])?;
        table::write(job.out(), &metrics)?;
        files::write_json(&job.out().join(SUMMARY), &tally)?;
        learner.save(job.out())
    }

    /// The run's name in TensorBoard, which a longer run of the same settings shares.
    fn name(&self, first_pairs: &Path) -> String {
        let settings = Params { steps: 0, keep_every: 0, ..self.params.clone() };
        let identity = format!("{settings:?} {:?} {}", first_pairs.file_name(), self.env.identity());
        format!("seed{}-{}", settings.seed, &blake3::hash(identity.as_bytes()).to_hex()[..8])
    }

    fn first_learner(&self, pairs: &Path) -> Result<Learner> {
        let (config, device) = (self.config_for(pairs)?, self.device.get()?);
        let source = self.init.as_deref().map(open_weights).transpose()?;
        let (agent, weights) =
            Weights::start(source.as_deref(), self.params.seed, device, |scope| Agent::new(scope, &config))?;
        Ok(Learner::new(agent, weights, &self.params.learning))
    }

    /// Returns the mean of each figure over the round's updates.
    fn run_updates(
        &self,
        job: &Job,
        round: usize,
        learner: &Learner,
        replay: &Replay,
    ) -> Result<Vec<(&'static str, f64)>> {
        let (seed, updates) = (derive_seed(self.params.seed, "learn", round as u64), self.updates_in(round));
        tch::manual_seed(seed as i64);
        let (mut rng, mut names, mut sums) =
            (ChaCha8Rng::seed_from_u64(seed), Vec::new(), Tensor::from(0f32));
        for _ in 0..updates {
            let values: Vec<Tensor>;
            (names, values) = learner
                .update(&replay.sample(learner.agent.config.side, &mut rng, self.device.get()?))?
                .into_iter()
                .unzip();
            sums = Tensor::stack(&values, 0) + sums;
            job.advance(1);
        }
        let means: Vec<_> = names
            .into_iter()
            .zip(tensors::to_vec(&sums))
            .map(|(name, sum)| (name, f64::from(sum) / updates as f64))
            .collect();
        let broken = means.iter().find(|(_, mean)| !mean.is_finite()).map(|(name, _)| *name);
        let broken = broken.or_else(|| (!learner.weights.are_finite()).then_some("a weight"));
        ensure!(
            broken.is_none(),
            "{} is not finite in round {round}; the rounds before it are kept\nhint: lower the rates in `train-agent.learning`",
            broken.unwrap_or_default()
        );
        Ok(means)
    }
}

fn acting_figures(counts: &Counts) -> Vec<(&'static str, f64)> {
    let mut figures = vec![
        ("episodes", counts.episodes as f64),
        ("success_rate", counts.successes as f64 / counts.episodes as f64),
        ("gaussian_score", counts.mean_gaussian_score),
        ("jump_pairs", counts.jump_pairs as f64),
        ("closed_pairs", counts.closed_pairs as f64),
        ("jump_flags", counts.jump_flags as f64),
    ];
    figures.extend(counts.mean_interval.map(|interval| ("interval", interval)));
    figures
}
