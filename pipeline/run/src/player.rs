//! An agent in a loop that someone else drives.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use lsi_artifacts::spaces::{Action, Spaces};
use lsi_env::fitted;
use lsi_nn::Placement;
use lsi_train_agent::model::AgentConfig;
use lsi_train_agent::{AgentPolicy, ImaginedState, Observation, load_agent};
use lsi_train_unet::Mapper;
use lsi_vision::{Frame, Plane, Size};

use crate::StoredAgent;

const MOST_IMAGINED_STEPS: usize = 1000;

/// What one environment gave. Its frame may have any size.
pub struct Input {
    pub frame: Frame,
    pub vector: Vec<f32>,
    pub reward: Option<f32>,
    pub is_first: bool,
}

/// It remembers an episode for each place in a batch.
pub struct Player {
    policy: AgentPolicy<Mapper>,
    /// The size that the environment's frames had in training.
    size: Size,
    has_jumps: bool,
    last_actions: BTreeMap<usize, Action>,
}

impl Player {
    pub fn new(stored: &StoredAgent, placement: Placement, is_greedy: bool, seed: u64) -> Result<Self> {
        let (agent, _) = load_agent(stored.folder()?, placement)?;
        let AgentConfig { actions, vector, .. } = agent.config.clone();
        let spaces = Spaces { actions, vector, limit: 0, info: Vec::new() };
        Ok(Self {
            policy: AgentPolicy::new(agent, stored.mapper(placement)?, &spaces, seed)?.greedy(is_greedy),
            size: stored.manifest.env.size.into(),
            has_jumps: stored.manifest.train_agent.jumps,
            last_actions: BTreeMap::new(),
        })
    }

    pub fn config(&self) -> &AgentConfig {
        &self.policy.agent().config
    }

    pub fn act(&mut self, inputs: &[Input]) -> Result<Vec<Action>> {
        ensure!(!inputs.is_empty(), "the batch has no observations");
        let frames: Vec<Frame> = inputs.iter().map(|input| fitted(&input.frame, self.size)).collect();
        let observe = |(slot, input)| self.observation(slot, input, &frames[slot]);
        let observations = inputs.iter().enumerate().map(observe).collect::<Result<Vec<_>>>()?;
        let choices = self.policy.choose(&observations);
        let actions: Vec<Action> = choices.into_iter().map(|choice| choice.action).collect();
        self.last_actions.extend(actions.iter().cloned().enumerate());
        Ok(actions)
    }

    /// At the size of the frame.
    pub fn map(&self, frame: &Frame) -> Result<Plane> {
        let mapper = self.policy.mapper().context("this agent has no U-Net, since it uses no labels")?;
        Ok(mapper.maps([&fitted(frame, self.size)])[0].resized(frame.size))
    }

    /// From where one place in the batch is now.
    pub fn imagine(&self, slot: usize, steps: usize) -> Result<Vec<ImaginedState>> {
        ensure!((1..=MOST_IMAGINED_STEPS).contains(&steps), "`steps` must be 1 to {MOST_IMAGINED_STEPS}");
        let start = self.policy.state(slot).with_context(|| {
            format!("environment {slot} has no state to imagine from\nhint: act on an observation first")
        })?;
        Ok(self.policy.agent().imagine(start, steps, self.has_jumps))
    }

    fn observation<'a>(&self, slot: usize, input: &Input, frame: &'a Frame) -> Result<Observation<'a>> {
        let AgentConfig { vector: width, model, .. } = self.config();
        ensure!(
            *width == 0 || input.vector.len() == *width,
            "the agent observes {width} numbers beside the picture, and the observation has {}",
            input.vector.len()
        );
        let action = self.last_actions.get(&slot).filter(|_| !input.is_first).cloned();
        let reward = if action.is_none() || model.reward_layers == 0 { Some(0.0) } else { input.reward };
        let reward = reward.context("this agent observes the last reward\nhint: pass `reward`")?;
        ensure!(
            input.vector.iter().chain([&reward]).all(|number| number.is_finite()),
            "the observation or the reward holds NaN or infinity"
        );
        Ok(Observation { slot, frame, vector: input.vector[..*width].to_vec(), reward, action })
    }
}
