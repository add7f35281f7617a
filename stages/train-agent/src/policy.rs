use std::borrow::Borrow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::Spaces;
use lsi_env::{Choice, Policy, Turn};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Size};
use tch::{Device, Tensor};

use crate::learn::centred;
use crate::model::{Agent, Latent, Sampling};
use crate::replay::interleave;

/// One step as it reaches the agent. Without an action, it starts afresh.
pub(crate) struct Sight {
    pub picture: Vec<u8>,
    pub reward: f32,
    pub action: Option<u32>,
}

impl Agent {
    /// The posterior of each row after its sight.
    pub(crate) fn observe(&self, before: &Latent, initial: &Latent, sights: &[Sight]) -> Latent {
        let (world, side, device) = (&self.world, self.config.side as i64, before.deter.device());
        let pictures = sights.iter().map(|sight| &sight.picture[..]).collect::<Vec<_>>().concat();
        let pictures = centred(&Tensor::from_slice(&pictures).view([-1, side, side, 4]).to(device));
        let (rewards, actions): (Vec<f32>, Vec<i64>) = sights
            .iter()
            .map(|sight| (self.config.model.reward_scale * sight.reward, sight.action.map_or(-1, i64::from)))
            .unzip();
        let (rewards, actions) =
            (Tensor::from_slice(&rewards).to(device), Tensor::from_slice(&actions).to(device));
        let (evidence, observer) = world.dynamics.observer(&world.encoder.forward(&pictures, &rewards));
        let before = before.replaced(&actions.lt(0).unsqueeze(1), initial);
        observer.step(&before, &world.dynamics.encode_actions(&actions), &evidence, Sampling::Random).0
    }
}

/// An agent that acts on frames and on the maps that its U-Net makes of them.
pub struct AgentPolicy<M> {
    agent: Agent,
    mapper: M,
    /// How actions are chosen. Latents are always sampled.
    sampling: Sampling,
    initial: Latent,
    states: BTreeMap<usize, Latent>,
}

impl<M: Borrow<Mapper>> AgentPolicy<M> {
    /// Seeds libtorch's generator, which sampling draws from.
    pub fn new(agent: Agent, mapper: M, spaces: Spaces, sampling: Sampling, seed: u64) -> Result<Self> {
        let known = agent.config.actions;
        ensure!(
            known == spaces.actions as i64,
            "the agent has {known} actions, and the environment has {}",
            spaces.actions
        );
        tch::manual_seed(seed as i64);
        Ok(Self { initial: agent.world.dynamics.initial(), agent, mapper, sampling, states: BTreeMap::new() })
    }

    pub fn agent(&self) -> &Agent {
        &self.agent
    }
}

impl<M: Borrow<Mapper>> Policy for AgentPolicy<M> {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let config = &self.agent.config;
        let frames: Vec<&Frame> = turns.iter().filter_map(|turn| turn.episode.frames.last()).collect();
        let (maps, size) = (self.mapper.borrow().maps(frames.iter().copied()), Size::square(config.side));
        let sight = |((turn, frame), map): ((&Turn, &&Frame), &Plane)| Sight {
            picture: interleave(&frame.resized(size), &map.to_bytes(size), config.sees_map),
            reward: turn.episode.last().reward,
            action: turn.episode.last().action,
        };
        let sights: Vec<Sight> = turns.iter().zip(&frames).zip(&maps).map(sight).collect();
        let before: Vec<&Latent> =
            turns.iter().map(|turn| self.states.get(&turn.slot).unwrap_or(&self.initial)).collect();
        let state = self.agent.observe(&Latent::cat(&before), &self.initial, &sights);
        self.states.extend(
            (0..).zip(turns).map(|(row, turn)| (turn.slot, state.map(|rows| rows.narrow(0, row, 1)))),
        );

        let chosen = Vec::<i64>::try_from(
            self.agent.policy(&state.features()).choose(self.sampling).view(-1).to(Device::Cpu),
        )?;
        Ok(chosen
            .into_iter()
            .zip(maps)
            .map(|(action, map)| Choice { action: action as usize, map: Some(map) })
            .collect())
    }
}
