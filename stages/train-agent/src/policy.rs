use std::borrow::Borrow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use lsi_artifacts::episodes::Spaces;
use lsi_env::{Choice, Policy, Turn};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Size};
use tch::{Device, Tensor};

use crate::learn::centred;
use crate::model::{Agent, Latent, Sampling};
use crate::replay::interleave;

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
}

impl<M: Borrow<Mapper>> Policy for AgentPolicy<M> {
    fn act(&mut self, turns: &[Turn]) -> Result<Vec<Choice>> {
        let (config, world, device) = (&self.agent.config, &self.agent.world, self.initial.deter.device());
        let frames: Vec<&Frame> = turns.iter().filter_map(|turn| turn.episode.frames.last()).collect();
        let (maps, size) = (self.mapper.borrow().maps(frames.iter().copied()), Size::square(config.side));
        let pictures: Vec<_> = (frames.iter().zip(&maps))
            .map(|(frame, map)| interleave(&frame.resized(size), &map.to_bytes(size), config.sees_map))
            .collect();
        let pictures = Tensor::from_slice(&pictures.concat())
            .view([-1, config.side as i64, config.side as i64, 4])
            .to(device);
        let steps = turns.iter().map(|turn| turn.episode.last());
        let (rewards, actions): (Vec<f32>, Vec<i64>) = steps
            .map(|step| (config.model.reward_scale * step.reward, step.action.map_or(-1, i64::from)))
            .unzip();

        let before: Vec<&Latent> = turns
            .iter()
            .map(|turn| if turn.episode.last().is_first { &self.initial } else { &self.states[&turn.slot] })
            .collect();
        let (evidence, observer) = world
            .dynamics
            .observer(&world.encoder.forward(&centred(&pictures), &Tensor::from_slice(&rewards).to(device)));
        let actions = world.dynamics.encode_actions(&Tensor::from_slice(&actions).to(device));
        let (state, _) = observer.step(&Latent::cat(&before), &actions, &evidence, Sampling::Random);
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
