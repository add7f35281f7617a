//! Mixed imagination: short steps by the actor, and jumps wherever the jump head fires.

use tch::{Kind, Tensor};

use super::{Figures, sum_between};
use crate::model::{Agent, Latent, Sampling};

/// Bounds a wild guess of the interval head early in training.
const LONGEST_INTERVAL: f64 = 1000.0;

/// At most one transition in this many jumps. The two jump heads run on that many, so that no shape
/// depends on the data.
const TRANSITIONS_FOR_A_JUMP: i64 = 5;

/// Imagined rollouts. Tensors without a shape here are `[time, rollout]`, and row `t` is the
/// transition out of state `t`.
pub struct Rollouts {
    /// `[time + 1, rollout, feature]`
    pub features: Tensor,
    /// `[time, rollout, output]`: the actor's outputs. Nothing else here has a gradient.
    pub logits: Tensor,
    /// `[time, rollout, part]`: what the actor chose. A jump overrides it.
    pub actions: Tensor,
    /// 1 for a jump, and 0 for a step.
    pub jumped: Tensor,
    /// The chance that state `t` ends the episode.
    pub end: Tensor,
    /// Paid on arrival, the intrinsic reward included.
    pub reward: Tensor,
    /// 1 and 0 for a step.
    pub interval: Tensor,
    pub between: Tensor,
    /// `[rollout]`: 0 for padding.
    pub weights: Tensor,
}

pub struct Imagination<'a> {
    pub agent: &'a Agent,
    /// States in a rollout.
    pub horizon: usize,
    /// Unset for an agent without jumps.
    pub jump_chance: Option<f64>,
    pub pays_intrinsic: bool,
    pub restarts: i64,
    pub gamma: f64,
}

/// One set of rollouts, a tensor for each time.
#[derive(Default)]
struct Trace {
    features: Vec<Tensor>,
    logits: Vec<Tensor>,
    actions: Vec<Tensor>,
    end: Vec<Tensor>,
    jumped: Vec<Tensor>,
    /// The chance that a state is flagged and does not end the episode.
    flag: Vec<Tensor>,
}

impl Imagination<'_> {
    /// `is_terminal` and `weights` describe the real states that the rollouts start from.
    pub fn run(&self, starts: Latent, is_terminal: &Tensor, weights: &Tensor) -> Rollouts {
        let _no_grad = tch::no_grad_guard();
        let stoch_width = starts.stoch.size()[1];
        let rollouts = weights.size()[0];
        let transitions = rollouts * (self.horizon as i64 - 1);
        let most_jumps = self.jump_chance.map_or(0, |_| (transitions / TRANSITIONS_FOR_A_JUMP).max(1));
        let mut traces = vec![self.roll(starts, Some(is_terminal), most_jumps)];
        let mut weights = weights.shallow_clone();
        if self.jump_chance.is_some() && self.restarts > 0 {
            let (landed, is_flagged) = self.landings(&traces[0], &weights, stoch_width);
            traces.push(self.roll(landed, None, 0));
            weights = Tensor::cat(&[weights, is_flagged], 0);
        }
        let join = |field: fn(&Trace) -> &Vec<Tensor>| {
            let times = field(&traces[0]).len();
            let rows: Vec<&Tensor> =
                (0..times).flat_map(|time| traces.iter().map(move |trace| &field(trace)[time])).collect();
            Tensor::cat(&rows, 0).unflatten(0, [times as i64, -1])
        };
        let features = join(|trace| &trace.features);
        let jumped = join(|trace| &trace.jumped);

        let reward = self.agent.reward(&features.slice(0, 1, None, 1), self.pays_intrinsic);
        let (interval, between) = self.measure_transitions(&features, &jumped, most_jumps);
        Rollouts {
            logits: tch::with_grad(|| join(|trace| &trace.logits)),
            actions: join(|trace| &trace.actions),
            end: join(|trace| &trace.end),
            features,
            jumped,
            reward,
            interval,
            between,
            weights,
        }
    }

    fn roll(&self, mut state: Latent, known_end: Option<&Tensor>, most_jumps: i64) -> Trace {
        let mut jumps = Tensor::zeros([], (Kind::Int64, state.deter.device()));
        let world = &self.agent.world;
        let jump = world.dynamics.encode_jumps(1);
        let mut trace = Trace::default();
        for time in 0..self.horizon - 1 {
            let features = state.features();
            let end = known_end
                .filter(|_| time == 0)
                .map_or_else(|| world.end.logit(&features).sigmoid(), Tensor::shallow_clone);
            let flag = if most_jumps > 0 {
                world.jump.logit(&features).sigmoid() * (1.0 - &end)
            } else {
                end.zeros_like()
            };
            let wanted = flag.gt(0.5).logical_and(&flag.rand_like().lt(self.jump_chance.unwrap_or(0.0)));
            let counts = wanted.cumsum(0, Kind::Int64) + &jumps;
            let jumped = wanted.logical_and(&counts.le(most_jumps));
            jumps = counts.get(-1);
            let logits = tch::with_grad(|| self.agent.actor.forward(&features));
            let action = self.agent.actions.distribution(&logits.detach()).choose(Sampling::Random);
            let taken = jump.where_self(&jumped.unsqueeze(1), &world.dynamics.encode_actions(&action, None));
            state = world.dynamics.imagine(&state, &taken, Sampling::Random);
            trace.features.push(features);
            trace.logits.push(logits);
            trace.actions.push(action);
            trace.end.push(end);
            trace.jumped.push(jumped.to_kind(Kind::Float));
            trace.flag.push(flag);
        }
        trace.features.push(state.features());
        trace
    }

    /// Jumps from the most clearly flagged state of each of the most clearly flagged rollouts.
    /// Also says which of them were flagged at all.
    fn landings(&self, trace: &Trace, weights: &Tensor, stoch_width: i64) -> (Latent, Tensor) {
        let dynamics = &self.agent.world.dynamics;
        let rollouts = weights.size()[0];
        let (flags, times) = Tensor::stack(&trace.flag, 0).max_dim(0, false); // [rollout]
        let (flags, columns) = (flags * weights).topk(self.restarts.min(rollouts), 0, true, false); // [restart]
        let candidates: Vec<Tensor> =
            trace.features.iter().map(|features| features.index_select(0, &columns)).collect();
        let features = Tensor::stack(&candidates, 0)
            .take_along_dim(&times.index_select(0, &columns).view([1, -1, 1]), 0)
            .squeeze_dim(0); // [restart, feature]
        let sources = Latent {
            stoch: features.slice(1, 0, stoch_width, 1),
            deter: features.slice(1, stoch_width, None, 1),
        };
        (dynamics.jump(&sources, Sampling::Random), flags.gt(0.5).to_kind(Kind::Float))
    }

    /// The interval and the reward between. The heads see the transitions that jumped, padded to `most_jumps`.
    fn measure_transitions(&self, features: &Tensor, jumped: &Tensor, most_jumps: i64) -> (Tensor, Tensor) {
        let rollouts = jumped.size()[1];
        let states = features.flatten(0, 1); // [(time + 1) * rollout, feature]
        let (is_jump, sources) = jumped.view(-1).topk(most_jumps, 0, true, false); // [jump]
        let ends = Tensor::cat(
            &[states.index_select(0, &sources), states.index_select(0, &(&sources + rollouts))],
            1,
        );
        let (interval, between) = self.agent.measure_jumps(&ends, self.gamma);
        let place = |values: Tensor| {
            jumped.zeros_like().view(-1).index_copy(0, &sources, &(values * &is_jump)).view_as(jumped)
        };
        (place(interval - 1.0) + 1.0, place(between))
    }
}

impl Agent {
    /// The interval and the discounted reward between, from the features of both `ends` side by side.
    pub(crate) fn measure_jumps(&self, ends: &Tensor, gamma: f64) -> (Tensor, Tensor) {
        let interval = self.interval_bins.mean(&self.world.interval.forward(ends));
        let interval = interval.round().clamp(1.0, LONGEST_INTERVAL);
        let mean = self.reward_bins.mean(&self.world.reward_between.forward(ends));
        let between = sum_between(&mean, &interval, gamma);
        (interval, between)
    }
}

impl Rollouts {
    pub(super) fn figures(&self) -> Figures {
        let jumps = &self.jumped * &self.weights;
        let count = jumps.sum(Kind::Float);
        vec![
            ("imagined_interval", (jumps * &self.interval).sum(Kind::Float) / count.clamp_min(1.0)),
            ("imagined_jumps", count),
        ]
    }
}
