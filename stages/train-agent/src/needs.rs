//! Estimates of what training takes, so that a run that cannot fit is refused before it starts.

use lsi_artifacts::spaces::ActionSpace;
use lsi_engine::Needs;
use lsi_nn::Weights;
use lsi_vision::Size;

use crate::Params;
use crate::model::{Agent, AgentConfig};

const FLOAT: u64 = 4;

pub(crate) struct Estimate<'a> {
    params: &'a Params,
    side: u64,
    frame: Size,
    weights: u64,
}

impl<'a> Estimate<'a> {
    /// `frame` is the environment's size, and `side` the agent's.
    pub fn new(params: &'a Params, side: usize, frame: Size) -> Self {
        // The number of actions hardly changes the size.
        let config = AgentConfig {
            model: params.model.clone(),
            actions: ActionSpace::Discrete(12),
            vector: 0,
            side,
            sees_map: true,
        };
        Self { params, side: side as u64, frame, weights: Weights::bytes(|scope| Agent::new(scope, &config)) }
    }

    /// A round's frames and maps are held at full size until they are labelled.
    pub fn acting(&self) -> Needs {
        let steps = self.params.round as u64;
        Needs {
            disk: steps * 3 * self.side.pow(2),
            memory: steps * 8 * self.frame.area() as u64,
            device_memory: self.weights,
        }
    }

    pub fn learning(&self, round: usize) -> Needs {
        let Params { model, learning, replay_mb, .. } = self.params;
        let replay = ((round + 1) * self.params.round) as u64 * 9 * self.side.pow(2) / 2;
        let rows = (learning.batch * learning.length + learning.jump_pairs) as u64;
        // Encoder and decoder each keep three tensors a layer, and each layer is half of the one before.
        let pictures = rows * 6 * self.side.pow(2) * model.depth as u64 / 2;
        let state = 3 * (model.deter + model.stoch * model.classes)
            + 3 * model.units * (model.actor_layers + model.critic_layers) as i64;
        let imagination = (rows + learning.restarts as u64) * learning.horizon as u64 * state as u64;
        Needs {
            disk: 3 * self.weights,
            memory: replay.min(*replay_mb as u64 * 1_000_000),
            // Weights, gradients and Adam's two moments.
            device_memory: 4 * self.weights + FLOAT * (pictures + imagination),
        }
    }
}

/// About how many floating-point operations one update takes.
pub fn update_operations(params: &Params, side: usize) -> f64 {
    let Params { model, learning, jumps, intrinsic, .. } = params;
    let [deter, hidden, units, bins] =
        [model.deter, model.hidden, model.units, model.bins].map(|size| size as f64);
    let stoch = (model.stoch * model.classes) as f64;
    let features = deter + stoch;

    // Multiplications for one row. Each convolution after the first has half the pixels' side and twice the depth.
    let first_side = (side as i64 / model.patch.unwrap_or(2)) as f64;
    let depth = model.depth as f64;
    let convolutions = first_side.powi(2) * depth * (64.0 + 8.0 * depth * (first_side / 4.0).log2());
    let embedding = 4.0 * first_side * depth;
    let head = |layers: usize| units * (features + (layers - 1) as f64 * units + bins);
    let heads = (2 + u8::from(*jumps) + u8::from(*intrinsic)) as f64 * head(model.head_layers);
    let step = hidden * (2.0 * stoch + deter) + 3.0 * deter * (hidden + deter);
    let observed = 2.0 * convolutions + step + embedding * (hidden + features) + heads;
    let imagined = step + heads + 3.0 * head(model.actor_layers) + 4.0 * head(model.critic_layers);

    let (landings, restarts) =
        if *jumps { (learning.jump_pairs, learning.restarts as usize) } else { (0, 0) };
    let rows = learning.batch * learning.length + landings;
    let states = (rows + restarts) * (learning.horizon - 1);
    // A backward pass takes twice the forward one.
    2.0 * (3.0 * observed * rows as f64 + imagined * states as f64)
}
