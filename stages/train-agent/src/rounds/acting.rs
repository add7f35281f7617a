//! The half of a round that plays, and labels what it played.

use std::panic::resume_unwind;

use anyhow::Result;
use lsi_artifacts::episodes::Episode;
use lsi_artifacts::files;
use lsi_artifacts::spaces::SPACES;
use lsi_engine::Job;
use lsi_env::{Budget, Purpose, Worlds, derive_seed};
use lsi_relabel::{Labeller, Rules, THRESHOLDS, write_unlabelled};

use super::learning::run_updates;
use super::play::IS_JUDGED;
use super::record::Tally;
use super::resident::Held;
use super::{Round, Training};
use crate::AgentPolicy;
use crate::model::Agent;

/// What a round played, with the labeller whose U-Net it played with.
pub(super) struct Episodes {
    episodes: Vec<Episode>,
    labeller: Option<Labeller>,
}

impl Training {
    pub fn act(&self, job: &Job, round: &Round) -> Result<()> {
        let mut held = self.learner_before(job, round, |held| held.updated.is_none())?;
        let played = match held.played.take() {
            Some(played) => played?,
            None if self.params.overlap => self.play_while_learning(job, round, &mut held)?,
            None => self.play(job, round, held.learner.snapshot()?, &held.record.tally)?,
        };
        self.resident.borrow_mut().held = Some(held);
        files::write_json(&job.out().join(SPACES), &self.env.spaces()?)?;
        files::write_json(
            &job.out().join(IS_JUDGED),
            &played.episodes.iter().any(|episode| episode.is_judged),
        )?;
        let Some(mut labeller) = played.labeller else {
            let rules = Rules::read(round.newest_pairs(job))?;
            return write_unlabelled(job.out(), played.episodes.into_iter().map(Ok), &rules);
        };
        for episode in played.episodes {
            labeller.label(&episode, None);
        }
        labeller.write(job.out())
    }

    /// Plays with the learner that is being saved, for [`Self::act`] to write.
    pub fn act_early(&self, job: &Job, round: &Round) {
        let mut resident = self.resident.borrow_mut();
        let is_due = |held: &&mut Held| held.record.tally.rounds + 1 == round.number && !self.params.overlap;
        if let Some(held) = resident.held.as_mut().filter(is_due) {
            let agent = held.learner.snapshot();
            held.played = Some(agent.and_then(|agent| self.play(job, round, agent, &held.record.tally)));
        }
    }

    /// Also does the round's updates, on the pairs before it, for [`Self::learn`] to save.
    fn play_while_learning(&self, job: &Job, round: &Round, held: &mut Held) -> Result<Episodes> {
        let agent = held.learner.snapshot()?;
        let mut resident = self.resident.borrow_mut();
        let replay = resident.replay_of(&job.inputs(&round.pairs))?;
        let params = &self.params;
        let learner = &mut held.learner;
        std::thread::scope(|threads| {
            let learning = threads.spawn(move || {
                lsi_nn::use_threads(lsi_nn::tuning().threads as i32);
                run_updates(job, params, round.number, learner, replay)
            });
            let played = self.play(job, round, agent, &held.record.tally)?;
            held.updated = Some(learning.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            Ok(played)
        })
    }

    fn play(&self, job: &Job, round: &Round, agent: Agent, tally: &Tally) -> Result<Episodes> {
        let params = &self.params;
        // It carries on as the newest pairs left off.
        let load_labeller = |models| {
            let newest = round.newest_pairs(job);
            let thresholds = files::read_json(&newest.join(THRESHOLDS))?;
            Labeller::load(job, models, Rules::read(newest)?, thresholds, agent.device())
        };
        let labeller = self.models.map(load_labeller).transpose()?;
        let mapper = labeller.as_ref().map(|labeller| labeller.mapper.clone());
        let seed = derive_seed(params.seed, "act", round.number as u64);
        let mut policy = AgentPolicy::new(agent, mapper, &self.env.spaces()?, seed)?;

        // Whole episodes overshoot, and the next rounds make up for it, if need be by playing none.
        let rows = (round.number * params.round).saturating_sub(tally.steps - tally.first_steps);
        let worlds = Worlds::new(Purpose::Training, params.seed, round.number);
        let episodes = match rows {
            0 => Vec::new(),
            _ => self.env.gather(&mut policy, worlds, Budget::Steps { rows, cut: params.cut })?,
        };
        Ok(Episodes { episodes, labeller })
    }
}
