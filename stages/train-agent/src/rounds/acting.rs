//! The half of a round that plays, and labels what it played.

use std::panic::resume_unwind;

use anyhow::Result;
use lsi_artifacts::episodes::SPACES;
use lsi_artifacts::files;
use lsi_engine::Job;
use lsi_env::{Budget, Purpose, Worlds, derive_seed};
use lsi_relabel::{Labeller, Rules, THRESHOLDS};

use super::learning::run_updates;
use super::record::Tally;
use super::resident::Held;
use super::{Round, Training};
use crate::AgentPolicy;
use crate::model::Agent;

impl Training {
    pub fn act(&self, job: &Job, round: &Round) -> Result<()> {
        let mut held = self.learner_before(job, round, |held| held.updated.is_none())?;
        let labeller = match held.played.take() {
            Some(played) => played?,
            None if self.params.overlap => self.play_while_learning(job, round, &mut held)?,
            None => self.play(job, round, held.learner.snapshot()?, &held.record.tally)?,
        };
        self.resident.borrow_mut().held = Some(held);
        files::write_json(&job.out().join(SPACES), &self.env.spaces()?)?;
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
    fn play_while_learning(&self, job: &Job, round: &Round, held: &mut Held) -> Result<Labeller> {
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
            let labeller = self.play(job, round, agent, &held.record.tally)?;
            held.updated = Some(learning.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            Ok(labeller)
        })
    }

    /// Labels as the newest pairs left off.
    fn play(&self, job: &Job, round: &Round, agent: Agent, tally: &Tally) -> Result<Labeller> {
        let params = &self.params;
        let previous = job.input(round.pairs[round.number - 1]);
        let thresholds = files::read_json(&previous.join(THRESHOLDS))?;
        let mut labeller =
            Labeller::load(job, self.models, Rules::read(previous)?, thresholds, agent.device())?;

        let seed = derive_seed(params.seed, "act", round.number as u64);
        let mut policy = AgentPolicy::new(agent, &labeller.mapper, self.env.spaces()?, seed)?;
        // Whole episodes overshoot, and the next round makes up for it.
        let rows = (round.number * params.round).saturating_sub(tally.steps);
        let worlds = Worlds::new(Purpose::Training, params.seed, round.number);
        for episode in self.env.gather(&mut policy, worlds, Budget::Steps { rows, cut: params.cut })? {
            labeller.label(&episode, None);
        }
        Ok(labeller)
    }
}
