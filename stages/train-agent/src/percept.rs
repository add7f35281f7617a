//! One step as it reaches the agent.

use lsi_artifacts::pairs::Pairs;
use lsi_artifacts::spaces::Action;
use lsi_nn::tensors;
use tch::Tensor;

use crate::model::{Agent, Latent, Sampling};
use crate::replay::interleave;

pub(crate) struct Percept {
    pub picture: Vec<u8>,
    pub vector: Vec<f32>,
    pub reward: f32,
    /// The one that led here. Without one, the state starts afresh.
    pub action: Option<Action>,
}

impl Percept {
    pub fn stored(pairs: &Pairs, row: usize, sees_map: bool) -> Self {
        Self {
            picture: interleave(&pairs.views.frames[row], &pairs.views.maps[row], sees_map),
            vector: pairs.extras.vector(row),
            reward: pairs.steps[row].reward,
            action: pairs.extras.action(&pairs.steps[row], row),
        }
    }
}

impl Agent {
    /// The posterior of each row after its percept.
    pub(crate) fn observe(
        &self,
        before: &Latent,
        initial: &Latent,
        percepts: &[Percept],
        sampling: Sampling,
    ) -> Latent {
        let no_action = vec![0.0; self.config.actions.parts()];
        let actions: Vec<&Action> =
            percepts.iter().map(|percept| percept.action.as_ref().unwrap_or(&no_action)).collect();
        let actions = tensors::from_rows(&actions, no_action.len()).to(self.device());
        let is_first: Vec<bool> = percepts.iter().map(|percept| percept.action.is_none()).collect();
        let is_first = Tensor::from_slice(&is_first).to(self.device());
        let before = before.replaced(&is_first.unsqueeze(1), initial);
        let codes = self.world.dynamics.encode_actions(&actions, Some(&is_first));
        self.posterior(&before, &codes, percepts, sampling)
    }

    /// `codes` stand in for the percepts' actions.
    pub(crate) fn posterior(
        &self,
        before: &Latent,
        codes: &Tensor,
        percepts: &[Percept],
        sampling: Sampling,
    ) -> Latent {
        let side = self.config.side as i64;
        let device = self.device();
        let pictures: Vec<&[u8]> = percepts.iter().map(|percept| &percept.picture[..]).collect();
        let pictures = tensors::from_bytes(&pictures).view([-1, side, side, 4]).to(device);
        let vectors: Vec<&[f32]> = percepts.iter().map(|percept| &percept.vector[..]).collect();
        let vectors = tensors::from_rows(&vectors, self.config.vector).to(device);
        let rewards: Vec<f32> =
            percepts.iter().map(|percept| self.config.model.reward_scale * percept.reward).collect();
        let rewards = Tensor::from_slice(&rewards).to(device);

        let embeddings = self.world.encoder.forward(&pictures, &rewards, &vectors);
        let (evidence, observer) = self.world.dynamics.observer(&embeddings);
        observer.step(before, codes, &evidence, sampling).0
    }
}
