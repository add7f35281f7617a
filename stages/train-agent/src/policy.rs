//! An agent as a player of episodes.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use lsi_artifacts::spaces::{Action, Spaces};
use lsi_env::{Choice, Policy, Turn};
use lsi_nn::tensors;
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Size};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::model::{Agent, Latent, Sampling};
use crate::percept::Percept;
use crate::replay::interleave;

/// What one copy of an environment shows.
pub struct Observation<'a> {
    /// Which copy.
    pub slot: usize,
    pub frame: &'a Frame,
    pub vector: Vec<f32>,
    pub reward: f32,
    /// The one that led here. Without one, an episode starts.
    pub action: Option<Action>,
}

/// An agent that acts on frames, and on the maps that its U-Net makes of them, if it has one.
pub struct AgentPolicy<M = Rc<Mapper>> {
    agent: Agent,
    mapper: Option<M>,
    /// Whether the most likely action is taken. Latents are always sampled.
    is_greedy: bool,
    rng: RefCell<ChaCha8Rng>,
    initial: Latent,
    /// These two are by slot.
    states: BTreeMap<usize, Latent>,
    greedy_rngs: BTreeMap<usize, ChaCha8Rng>,
}

impl<M: Borrow<Mapper>> AgentPolicy<M> {
    /// It samples its actions.
    pub fn new(agent: Agent, mapper: Option<M>, spaces: &Spaces, seed: u64) -> Result<Self> {
        agent.config.check_fits(spaces)?;
        ensure!(
            mapper.is_some() || !agent.config.sees_map,
            "the agent sees an affordance map, and this run makes none\nhint: leave `train-agent.map` on"
        );
        Ok(Self {
            initial: agent.world.dynamics.initial(),
            agent,
            mapper,
            is_greedy: false,
            rng: RefCell::new(ChaCha8Rng::seed_from_u64(seed)),
            states: BTreeMap::new(),
            greedy_rngs: BTreeMap::new(),
        })
    }

    /// Makes it take the most likely action, or not.
    pub fn greedy(self, is_greedy: bool) -> Self {
        Self { is_greedy, ..self }
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    pub fn mapper(&self) -> Option<&Mapper> {
        self.mapper.as_ref().map(Borrow::borrow)
    }

    /// The posterior after a slot's last observation.
    pub fn state(&self, slot: usize) -> Option<&Latent> {
        self.states.get(&slot)
    }

    pub fn choose(&mut self, observations: &[Observation]) -> Vec<Choice> {
        match self.is_greedy {
            true => observations.iter().map(|observation| self.choose_alone(observation)).collect(),
            false => self.choose_together(observations),
        }
    }

    /// A greedy action follows from its episode alone. So every episode has the same random numbers for its
    /// latents, and no batch, whose size would change the rounding.
    fn choose_alone(&mut self, observation: &Observation) -> Choice {
        let carried = self.greedy_rngs.remove(&observation.slot).filter(|_| observation.action.is_some());
        let shared = self.rng.replace(carried.unwrap_or_else(|| ChaCha8Rng::seed_from_u64(0)));
        let choice = self.choose_together(std::slice::from_ref(observation)).remove(0);
        self.greedy_rngs.insert(observation.slot, self.rng.replace(shared));
        choice
    }

    fn choose_together(&mut self, observations: &[Observation]) -> Vec<Choice> {
        let frames = observations.iter().map(|observation| observation.frame);
        let maps = self.mapper().map_or_default(|mapper| mapper.maps(frames));
        let percept = |(row, observation)| self.percept(observation, maps.get(row));
        let percepts: Vec<Percept> = observations.iter().enumerate().map(percept).collect();
        let before: Vec<&Latent> =
            observations.iter().map(|own| self.state(own.slot).unwrap_or(&self.initial)).collect();
        let sampling = Sampling::By(&self.rng);
        let state = self.agent.observe(&Latent::cat(&before), &self.initial, &percepts, sampling);
        for (row, observation) in (0..).zip(observations) {
            self.states.insert(observation.slot, state.map(|rows| rows.narrow(0, row, 1)));
        }

        let sampling = if self.is_greedy { Sampling::MostLikely } else { sampling };
        let actions = tensors::to_vec(&self.agent.policy(&state.features()).choose(sampling));
        let space = &self.agent.config.actions;
        let mut maps = maps.into_iter();
        let choice = |action: &[f32]| {
            let (indices, reals) = action.split_at(space.choices().len());
            let reals = reals.iter().map(|real| real.clamp(-1.0, 1.0));
            Choice { action: indices.iter().copied().chain(reals).collect(), map: maps.next() }
        };
        actions.chunks(space.parts()).map(choice).collect()
    }

    fn percept(&self, observation: &Observation, map: Option<&Plane>) -> Percept {
        let config = &self.agent.config;
        let size = Size::square(config.side);
        let map = map.map_or_else(|| vec![0; size.area()], |map| map.to_bytes(size));
        Percept {
            picture: interleave(&observation.frame.resized(size), &map, config.sees_map),
            vector: observation.vector.clone(),
            reward: observation.reward,
            action: observation.action.clone(),
        }
    }
}

impl Policy for AgentPolicy {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let observations = turns.iter().map(|Turn { slot, episode }| {
            let row = episode.steps.len() - 1;
            Observation {
                slot: *slot,
                frame: &episode.frames[row],
                vector: episode.extras.vector(row),
                reward: episode.last().reward,
                action: episode.last_action(),
            }
        });
        Ok(self.choose(&observations.collect::<Vec<_>>()))
    }
}
