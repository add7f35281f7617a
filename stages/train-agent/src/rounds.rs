//! The two halves of a round: acting, which makes pairs, and learning, which makes a checkpoint.
//! Each starts from artifacts and a seed alone, so a resumed run goes exactly as one left alone.

use std::cell::{RefCell, RefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use lsi_artifacts::episodes::{SPACES, Spaces};
use lsi_artifacts::metrics::Metric;
use lsi_artifacts::pairs::{Counts, Pairs, pair_sets};
use lsi_artifacts::{SUMMARY, files, table};
use lsi_engine::{Job, NodeId};
use lsi_env::{Budget, Environment, Purpose, Worlds, derive_seed};
use lsi_nn::{DeviceChoice, Placement, Weights};
use lsi_relabel::{Labeller, Models, Rules, THRESHOLDS};
use serde::{Deserialize, Serialize};

use crate::checkpoint::open_weights;
use crate::learn::Learner;
use crate::model::{Agent, AgentConfig};
use crate::replay::Replay;
use crate::{AgentPolicy, Params, calibrate, load_agent, tensorboard};

/// Holds a hash of the ids of all of a checkpoint's pairs, so that its own id stands for them in later keys.
const PAIRS_SEEN: &str = "pairs.json";

/// How far training has come. It is a checkpoint's summary.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    rounds: usize,
    steps: usize,
    episodes: usize,
    updates: usize,
}

/// A learner after a round's updates, with their figures.
type Learnt = (Learner, Vec<(&'static str, f64)>);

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
    /// Kept between rounds, with the artifacts that went into it.
    pub replay: RefCell<(Replay, Vec<PathBuf>)>,
    /// What was learnt while a round acted, with the checkpoint that it started from.
    pub learnt: RefCell<Option<(PathBuf, Learnt)>>,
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

    /// Plays with the checkpoint. If the run overlaps, it also does the round's learning for [`Self::learn`] to save.
    pub fn act(&self, job: &Job, round: usize, checkpoint: NodeId, earlier: &[NodeId]) -> Result<()> {
        let (checkpoint, earlier) = (job.input(checkpoint), job.inputs(earlier));
        let play = || self.play(job, round, checkpoint, earlier[round - 1]);
        if !self.params.overlap {
            return play();
        }
        let learner = Learner::load(checkpoint, &self.params.learning_in(round), self.device.get()?)?;
        let (replay, params) = (&*self.replay_of(&earlier)?, &self.params);
        std::thread::scope(|threads| {
            let learning = threads.spawn(move || {
                lsi_nn::use_threads(lsi_nn::tuning().threads as i32);
                run_updates(job, params, round, learner, replay)
            });
            play()?;
            let learnt = learning.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.learnt.replace(Some((checkpoint.to_owned(), learnt)));
            Ok(())
        })
    }

    /// Labels as the `previous` pairs left off.
    fn play(&self, job: &Job, round: usize, checkpoint: &Path, previous: &Path) -> Result<()> {
        let device = self.device.get()?;
        let mut labeller = Labeller::load(
            job,
            self.models,
            Rules::read(previous)?,
            files::read_json(&previous.join(THRESHOLDS))?,
            device,
        )?;
        let (seed, spaces) = (self.params.seed, self.env.spaces()?);
        let agent = load_agent(checkpoint, Placement::fast(device))?.0;
        let mut policy =
            AgentPolicy::new(agent, &labeller.mapper, spaces, derive_seed(seed, "act", round as u64))?;
        // Whole episodes overshoot, and the next round makes up for it.
        let steps = (round * self.params.round)
            .saturating_sub(files::read_json::<Tally>(&checkpoint.join(SUMMARY))?.steps);
        let budget = Budget::Steps { rows: steps, cut: self.params.cut };
        for episode in self.env.gather(&mut policy, Worlds::new(Purpose::Training, seed, round), budget)? {
            labeller.label(&episode, None);
        }
        files::write_json(&job.out().join(SPACES), &spaces)?;
        labeller.write(job.out())
    }

    /// Carries on from the checkpoint, if there is one, on a replay of `pairs`.
    pub fn learn(&self, job: &Job, round: usize, checkpoint: Option<NodeId>, pairs: &[NodeId]) -> Result<()> {
        let (checkpoint, pairs, params) =
            (checkpoint.map(|node| job.input(node)), job.inputs(pairs), &self.params);
        let (learner, mut figures) = match self.learnt.take() {
            Some((start, learnt)) if Some(start.as_path()) == checkpoint => learnt,
            _ => {
                let learner = match checkpoint {
                    Some(folder) => Learner::load(folder, &params.learning_in(round), self.device.get()?)?,
                    None => self.first_learner(pairs[0])?,
                };
                let replayed = if params.overlap { &pairs[..round.clamp(1, pairs.len())] } else { &pairs };
                run_updates(job, params, round, learner, &*self.replay_of(replayed)?)?
            }
        };
        let (mut tally, mut metrics) = match checkpoint {
            Some(folder) => (files::read_json(&folder.join(SUMMARY))?, table::read(folder)?),
            None => (Tally::default(), Vec::<Metric>::new()),
        };
        let seen: Option<String> =
            checkpoint.map(|folder| files::read_json(&folder.join(PAIRS_SEEN))).transpose()?;
        let seen = format!(
            "{}{}",
            seen.unwrap_or_default(),
            pairs[pairs.len() - 1].file_name().unwrap_or_default().display()
        );
        files::write_json(&job.out().join(PAIRS_SEEN), &blake3::hash(seen.as_bytes()).to_hex().as_str())?;
        if round > 0 && params.offline.is_none() {
            let counts: Counts = files::read_json(&pairs[round].join(SUMMARY))?;
            (tally.steps, tally.episodes) = (tally.steps + counts.steps, tally.episodes + counts.episodes);
            job.note(format!(
                "round {round}: {} of {} episodes succeeded",
                counts.successes, counts.episodes
            ));
            figures.extend(acting_figures(&counts));
            if params.jumps {
                let seed = derive_seed(params.seed, "calibrate", round as u64);
                figures.extend(calibrate(learner.agent(), &Pairs::read(pairs[round])?, params, seed));
            }
        }
        (tally.rounds, tally.updates) = (round, tally.updates + params.updates_in(round));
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

    fn replay_of(&self, pairs: &[&Path]) -> Result<RefMut<'_, Replay>> {
        let (mut replay, mut held) =
            RefMut::map_split(self.replay.borrow_mut(), |(replay, held)| (replay, held));
        if held.len() > pairs.len() || held.iter().zip(pairs).any(|(held, wanted)| held != wanted) {
            (*replay, *held) = (Replay::new(&self.params), Vec::new());
        }
        for artifact in &pairs[held.len()..] {
            for set in pair_sets(artifact)? {
                replay.push(&Pairs::read(&set)?);
            }
            held.push(artifact.to_path_buf());
        }
        Ok(replay)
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
        let (_, weights) =
            Weights::start(source.as_deref(), self.params.seed, device, |scope| Agent::new(scope, &config))?;
        Learner::new(&config, weights, &self.params.learning_in(0), Placement::fast(device))
    }
}

fn run_updates(
    job: &Job,
    params: &Params,
    round: usize,
    mut learner: Learner,
    replay: &Replay,
) -> Result<Learnt> {
    let (seed, as_graph) = (derive_seed(params.seed, "learn", round as u64), lsi_nn::tuning().cuda_graph);
    let mut figures = learner.train(replay, seed, params.updates_in(round), as_graph, || job.advance(1))?;
    let broken = figures.iter().find(|(_, mean)| !mean.is_finite()).map(|(name, _)| *name);
    if let Some(name) = broken.or_else(|| (!learner.weights.are_finite()).then_some("a weight")) {
        bail!(
            "{name} is not finite in round {round}; the rounds before it are kept\nhint: lower the rates in `train-agent.learning`"
        );
    }
    figures.push(("replay_steps", replay.steps() as f64));
    Ok((learner, figures))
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
