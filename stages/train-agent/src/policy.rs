//! An agent as a player of episodes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::Episode;
use lsi_artifacts::spaces::Spaces;
use lsi_env::{Choice, Policy, Turn};
use lsi_nn::tensors;
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Size};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::model::{Agent, Latent, Sampling};
use crate::percept::Percept;
use crate::replay::interleave;

/// An agent that acts on frames, and on the maps that its U-Net makes of them, if it has one.
pub struct AgentPolicy {
    agent: Agent,
    mapper: Option<Rc<Mapper>>,
    /// Whether the most likely action is taken. Latents are always sampled.
    is_greedy: bool,
    rng: RefCell<ChaCha8Rng>,
    initial: Latent,
    /// By the copy of the environment.
    states: BTreeMap<usize, Latent>,
}

impl AgentPolicy {
    /// It samples its actions.
    pub fn new(agent: Agent, mapper: Option<Rc<Mapper>>, spaces: &Spaces, seed: u64) -> Result<Self> {
        agent.config.check_fits(spaces)?;
        ensure!(
            mapper.is_some() || !agent.config.sees_map,
            "the agent sees an affordance map, and this run makes none\nhint: leave `train-agent.map` on"
        );
        let initial = agent.world.dynamics.initial();
        let rng = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
        Ok(Self { initial, agent, mapper, is_greedy: false, rng, states: BTreeMap::new() })
    }

    /// Makes it take the most likely action, or not.
    pub fn greedy(self, is_greedy: bool) -> Self {
        Self { is_greedy, ..self }
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Of an episode's last step.
    fn percept(&self, episode: &Episode, map: Option<&Plane>) -> Percept {
        let config = &self.agent.config;
        let size = Size::square(config.side);
        let row = episode.steps.len() - 1;
        let map = map.map_or_else(|| vec![0; size.area()], |map| map.to_bytes(size));
        Percept {
            picture: interleave(&episode.frames[row].resized(size), &map, config.sees_map),
            vector: episode.extras.vector(row),
            reward: episode.last().reward,
            action: episode.last_action(),
        }
    }
}

impl Policy for AgentPolicy {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let frames: Vec<&Frame> = turns.iter().filter_map(|turn| turn.episode.frames.last()).collect();
        let maps = self.mapper.as_ref().map_or_default(|mapper| mapper.maps(frames));
        let percept = |(row, turn): (usize, &Turn)| self.percept(turn.episode, maps.get(row));
        let percepts: Vec<Percept> = turns.iter().enumerate().map(percept).collect();
        let before: Vec<&Latent> =
            turns.iter().map(|turn| self.states.get(&turn.slot).unwrap_or(&self.initial)).collect();
        let sampling = Sampling::By(&self.rng);
        let state = self.agent.observe(&Latent::cat(&before), &self.initial, &percepts, sampling);
        for (row, turn) in (0..).zip(turns) {
            self.states.insert(turn.slot, state.map(|rows| rows.narrow(0, row, 1)));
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
        Ok(actions.chunks(space.parts()).map(choice).collect())
    }
}
