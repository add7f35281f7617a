//! The half of a round that updates the agent, and saves it with its figures.

use std::path::Path;

use anyhow::{Result, bail};
use lsi_artifacts::pairs::{Counts, Pairs};
use lsi_artifacts::{SUMMARY, files};
use lsi_engine::Job;
use lsi_env::derive_seed;
use lsi_nn::{Placement, Weights};

use super::play::Play;
use super::record::{Means, Record};
use super::resident::Held;
use super::{Round, Training};
use crate::checkpoint::open_weights;
use crate::learn::Learner;
use crate::model::Agent;
use crate::replay::Replay;
use crate::{Params, bins, calibrate, tensorboard};

impl Training {
    pub fn learn(&self, job: &Job, round: &Round) -> Result<()> {
        let params = &self.params;
        let pairs = job.inputs(&round.pairs);
        let newest = round.newest_pairs(job);
        let is_online_round = round.number > 0 && params.offline.is_none();

        let Held { mut learner, mut record, updated, .. } = self.learner_before(job, round, |_| true)?;
        let mut resident = self.resident.borrow_mut();
        let mut figures = match updated {
            Some(figures) => figures,
            None => {
                let replayed =
                    if params.overlap && is_online_round { &pairs[..round.number] } else { &pairs };
                run_updates(job, params, round.number, &mut learner, resident.replay_of(replayed)?)?
            }
        };

        record.tally.rounds = round.number;
        record.tally.updates += params.updates_in(round.number);
        record.note_pairs(newest);
        if round.number == 0 && params.offline.is_none() {
            record.tally.count(&Play::read(newest)?);
            record.tally.first_steps = record.tally.steps;
        }
        if is_online_round {
            figures.extend(self.count_round(job, round, &mut record, learner.agent())?);
        }
        let metrics = record.add_metrics(figures, params.offline.is_none());
        tensorboard::write_round(&self.events.join(self.name(pairs[0])), round.number, metrics)?;

        record.write(job.out())?;
        learner.save(job)?;
        resident.held = Some(Held::new(learner, record));
        Ok(())
    }

    /// Adds what the round played to the record, and returns its figures. A round that played nothing has none.
    fn count_round(&self, job: &Job, round: &Round, record: &mut Record, agent: &Agent) -> Result<Means> {
        let params = &self.params;
        let pairs = round.newest_pairs(job);
        let play = Play::read(pairs)?;
        if play.episodes == 0 {
            return Ok(Means::new());
        }
        job.note(format!("round {}: {}", round.number, play.describe()));
        let mut figures = record.count_round(&play);
        if params.uses_labels() {
            figures.extend(labelling_figures(&files::read_json(&pairs.join(SUMMARY))?));
        }
        if params.jumps {
            let seed = derive_seed(params.seed, "calibrate", round.number as u64);
            figures.extend(calibrate(agent, &Pairs::read(pairs)?, params, seed));
        }
        Ok(figures)
    }

    /// The learner of the round's checkpoint: the one in memory if it `serves`, or else the saved one.
    pub(super) fn learner_before(&self, job: &Job, round: &Round, serves: fn(&Held) -> bool) -> Result<Held> {
        let held = self.resident.borrow_mut().held.take();
        let Some(checkpoint) = round.checkpoint.map(|node| job.input(node)) else {
            return Ok(Held::new(self.first_learner(job.input(round.pairs[0]))?, Record::default()));
        };
        let record = Record::read(checkpoint)?;
        match held.filter(|held| held.record == record && serves(held)) {
            Some(held) => Ok(held),
            None => {
                Ok(Held::new(Learner::load(checkpoint, &self.params.learning, self.device.get()?)?, record))
            }
        }
    }

    fn first_learner(&self, pairs: &Path) -> Result<Learner> {
        let mut config = self.config_for(pairs)?;
        // Heads that have learnt already must keep the meaning of their bins.
        if self.init.is_none()
            && let limit = bins::limit_for(pairs, &self.params)?
            && limit > config.model.bin_limit
        {
            eprintln!(
                "note: `train-agent.model.bin_limit` is raised to {limit}, to hold this environment's returns"
            );
            config.model.bin_limit = limit;
        }
        let device = self.device.get()?;
        let source = self.init.as_deref().map(open_weights).transpose()?;
        let (_, weights) =
            Weights::start(source.as_deref(), self.params.seed, device, |scope| Agent::new(scope, &config))?;
        Learner::new(&config, weights, &self.params.learning, Placement::fast(device))
    }

    /// The run's name in TensorBoard, which a longer run of the same settings shares.
    fn name(&self, first_pairs: &Path) -> String {
        let settings = Params { steps: 0, keep_every: 0, ..self.params.clone() };
        let identity = format!("{settings:?} {:?} {}", first_pairs.file_name(), self.env.identity());
        format!("seed{}-{}", settings.seed, &blake3::hash(identity.as_bytes()).to_hex()[..8])
    }
}

pub(super) fn run_updates(
    job: &Job,
    params: &Params,
    round: usize,
    learner: &mut Learner,
    replay: &Replay,
) -> Result<Means> {
    bins::check_reward(replay.largest_reward(), &learner.agent().config.model)?;
    let seed = derive_seed(params.seed, "learn", round as u64);
    let as_graph = lsi_nn::tuning().cuda_graph;
    learner.set_entropy_bonus(params.entropy_bonus_in(round));
    let mut figures = learner.train(replay, seed, params.updates_in(round), as_graph, || job.advance(1))?;
    let broken = figures.iter().find(|(_, mean)| !mean.is_finite()).map(|(name, _)| *name);
    if let Some(name) = broken.or_else(|| (!learner.weights.are_finite()).then_some("a weight")) {
        bail!(
            "{name} is not finite in round {round}; the rounds before it are kept\nhint: lower the rates in `train-agent.learning`"
        );
    }
    figures.push(("replay_steps", replay.steps() as f64));
    Ok(figures)
}

fn labelling_figures(counts: &Counts) -> Means {
    let mut figures = vec![
        ("gaussian_score", counts.mean_gaussian_score),
        ("jump_pairs", counts.jump_pairs as f64),
        ("closed_pairs", counts.closed_pairs as f64),
        ("jump_flags", counts.jump_flags as f64),
    ];
    figures.extend(counts.mean_interval.map(|interval| ("interval", interval)));
    figures
}
